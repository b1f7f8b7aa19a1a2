// Stands in for csrc/gpu/jit/user_kernel.c. This build compiles nothing, so it has no libraries.
#include "gpu/api/user_kernel.h"

#include "gpu/api/devices.h"

static tc_status absent(void) {
    int count = 0;
    return tc_gpu_count(&count);
}

tc_status tc_user_library_new(const char *cubin, size_t nbytes, int architecture, bool starts_early,
                              tc_user_library **out) {
    (void)cubin, (void)nbytes, (void)architecture, (void)starts_early, (void)out;
    return absent();
}

void tc_user_library_release(tc_user_library *library) { (void)library; }

tc_status tc_user_library_add(tc_user_library *library, const char *name, const char *symbol,
                              tc_user_kernel **out) {
    (void)library, (void)name, (void)symbol, (void)out;
    return absent();
}

tc_status tc_user_fault_flag(tc_device *device, int **out) {
    (void)device, (void)out;
    return absent();
}

tc_status tc_user_check_fault(tc_device *device) {
    (void)device;
    return absent();
}

tc_status tc_user_kernel_launch(tc_user_kernel *kernel, tc_device *device,
                                const tc_launch_shape *shape, void **args, int64_t nbytes) {
    (void)kernel, (void)device, (void)shape, (void)args, (void)nbytes;
    return absent();
}
