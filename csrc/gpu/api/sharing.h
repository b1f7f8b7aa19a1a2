// Orders our work with that of other libraries.
#pragma once

#include "core/runtime/device.h"

// Streams as DLPack and the CUDA Array Interface number them, which is also CUDA's own way: any
// larger number is a handle.
enum { TC_STREAM_LEGACY = 1, TC_STREAM_PER_THREAD = 2 };

// Later work on the stream `waiter` waits for the work so far on `awaited`. The host does not.
TC_CHECKED tc_gpu_order_streams(tc_device *device, intptr_t awaited, intptr_t waiter);

// The index of the GPU that holds an address. TC_ERROR_BUFFER if kernels cannot use it.
TC_CHECKED tc_gpu_locate(const void *address, int *out);

// Hands back the foreign memory that our kernels are done with. If the host has run so far ahead
// that too much remains, waits for the oldest, unless that is forbidden. Needs the host's lock.
void tc_gpu_limit_held_memory(tc_device *device);
