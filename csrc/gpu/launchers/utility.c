// Launches the kernels of cuda/prebuilt/utility: ranges, random numbers and fault flags.
#include "cuda/prebuilt/utility/utility.h"
#include "core/basics/dims.h"
#include "cuda/skeletons/plans.cuh"
#include "gpu/launchers/entries.h"

tc_status tc_gpu_iota(tc_device *device, int64_t *data, int64_t count) {
    const int per_thread = 4;
    int64_t first = 0, step = 1;
    return tc_gpu_launch(tc_gpu_of(device), tc_iota_kernel(),
                         tc_divide_up(count, (int64_t)per_thread * TC_BLOCK), TC_BLOCK,
                         (void *[]){&data, &count, &first, &step});
}

tc_status tc_gpu_random(tc_device *device, const tc_draw *draw) {
    const int max_blocks = 4096; // so that a rejection sampler has several elements for each thread
    int64_t blocks = tc_least(tc_divide_up(draw->positions, TC_BLOCK), max_blocks);
    return tc_gpu_launch(tc_gpu_of(device), tc_random_kernel_for(draw->distribution), blocks,
                         TC_BLOCK, (void *[]){(void *)draw});
}

tc_status tc_gpu_fault_if(tc_device *device, const tc_b8 *condition, tc_fault fault) {
    tc_gpu *gpu = tc_gpu_of(device);
    int *flag = NULL;
    tc_status status = tc_gpu_fault_flag(gpu, &flag);
    if (status != TC_OK) return status;
    int code = (int)fault;
    return tc_gpu_launch(gpu, tc_fault_kernel(), 1, 1, (void *[]){&condition, &flag, &code});
}
