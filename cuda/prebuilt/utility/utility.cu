// Kernels too small for a skeleton.
#include "cuda/prebuilt/utility/utility.h"
#include "cuda/skeletons/space.cuh"
#include "ops/table.h"

namespace tc {

__global__ void iota_kernel(int64_t *data, int64_t count, int64_t first, int64_t step) {
    await_predecessor();
    int64_t threads = (int64_t)gridDim.x * blockDim.x;
    for (int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads)
        data[i] = first + i * step;
}

// The flag is in host memory. A trap would report the fault too, but leave the GPU unusable.
__global__ void fault_kernel(const tc_b8 *condition, int *flag, int fault) {
    await_predecessor();
    if (*condition) *flag = fault;
}

} // namespace tc

const void *tc_iota_kernel(void) { return (const void *)tc::iota_kernel; }
const void *tc_fault_kernel(void) { return (const void *)tc::fault_kernel; }
