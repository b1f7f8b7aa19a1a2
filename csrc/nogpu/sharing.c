// Stands in for csrc/gpu/runtime/sharing.c. No device of this build is a GPU.
#include "gpu/api/sharing.h"
#include "gpu/api/devices.h"

tc_status tc_gpu_order_streams(tc_device *device, intptr_t awaited, intptr_t waiter) {
    (void)awaited, (void)waiter;
    return tc_gpu_get(device->index, &device);
}

tc_status tc_gpu_locate(const void *address, int *out) {
    (void)address;
    return tc_gpu_count(out);
}

void tc_gpu_limit_held_memory(tc_device *device) { (void)device; }
