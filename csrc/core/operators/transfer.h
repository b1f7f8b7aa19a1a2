// Copies between devices, and to plain host memory.
#pragma once

#include "core/tensor/tensor.h"

// A new tensor on `device`, which may be the one that x is on, in the memory order of x. A copy
// from pinned memory that no other library shares does not wait.
TC_CHECKED tc_transfer(const tc_tensor *x, tc_device *device, tc_tensor *out);

// A copy of x, which is on the CPU or on `gpu`, in pinned memory. It does not wait for the GPU.
TC_CHECKED tc_transfer_pinned(const tc_tensor *x, tc_device *gpu, tc_tensor *out);

// Writes the elements of x to `host` in C order, waiting for the device. `name` is for messages.
TC_CHECKED tc_read(const char *name, const tc_tensor *x, void *host);
// The reverse, for a contiguous x.
TC_CHECKED tc_write(const tc_tensor *x, const void *host);
