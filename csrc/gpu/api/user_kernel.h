// Loads and launches the kernels that users compile. The host's lock guards their state.
#pragma once

#include <stddef.h>

#include "core/runtime/device.h"

// A cubin, which is loaded at its first launch. It is counted, and owns its kernels.
typedef struct tc_user_library tc_user_library;
typedef struct tc_user_kernel tc_user_kernel;

typedef struct {
    unsigned blocks[3], threads[3], shared_bytes;
} tc_launch_shape;

// Copies the cubin. Never touches the driver. `starts_early` promises that all of its kernels call
// await_predecessor.
TC_CHECKED tc_user_library_new(const char *cubin, size_t nbytes, int architecture,
                               bool starts_early, tc_user_library **out);
// Accepts NULL. The last release waits for each GPU that ran it, so call without the host's lock.
void tc_user_library_release(tc_user_library *library);

// Lends a kernel that lasts as long as its library. `name` is for messages. Never touches the
// driver.
TC_CHECKED tc_user_library_add(tc_user_library *library, const char *name, const char *symbol,
                               tc_user_kernel **out);

// Where kernels on this GPU report a tc_fault.
TC_CHECKED tc_user_fault_flag(tc_device *device, int **out);
// Under TINYCUDA_DEBUG=1, raises what the last launch wrote there.
TC_CHECKED tc_user_check_fault(tc_device *device);

// `args` points to each argument. The shape has at least one block, and is one that some kernel
// could have. `nbytes` is the size of its tensors, for profiles.
TC_CHECKED tc_user_kernel_launch(tc_user_kernel *kernel, tc_device *device,
                                 const tc_launch_shape *shape, void **args, int64_t nbytes);
