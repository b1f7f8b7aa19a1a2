// The kernels of this folder, as the host finds them.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

const void *tc_random_kernel_for(int distribution); // (tc_draw draw)
const void *tc_iota_kernel(void);  // (int64_t *data, int64_t count, int64_t first, int64_t step)
const void *tc_fault_kernel(void); // (const tc_b8 *condition, int *flag, int fault)

#ifdef __cplusplus
}
#endif
