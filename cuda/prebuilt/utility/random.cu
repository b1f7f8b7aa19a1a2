// Fills an array with random numbers, and advances the generator.
#include "cuda/prebuilt/utility/utility.h"
#include "cuda/skeletons/space.cuh"
#include "ops/random.h"

namespace tc {

template <tc_distribution Distribution>
__global__ void __launch_bounds__(TC_BLOCK) random_kernel(const __grid_constant__ tc_draw draw) {
    __shared__ uint64_t shared_start;
    await_predecessor();
    volatile tc_random_state *state = draw.state;
    if (threadIdx.x == 0) shared_start = state->position;
    __syncthreads();
    uint64_t start = shared_start;
    int64_t count = tc_random_block_count(&draw), step = (int64_t)gridDim.x * TC_BLOCK;

    // The last block to have read the position moves it on.
    if (threadIdx.x == 0) {
        __threadfence();
        if (atomicAdd((unsigned long long *)&draw.state->readers, 1) == gridDim.x - 1) {
            state->position = start + count;
            state->readers = 0;
        }
    }
    for (int64_t i = (int64_t)blockIdx.x * TC_BLOCK + threadIdx.x; i < count; i += step)
        tc_random_fill(Distribution, &draw, start, i);
}

} // namespace tc

const void *tc_random_kernel_for(int distribution) {
    switch (distribution) {
    case TC_UNIFORM_F32: return (const void *)tc::random_kernel<TC_UNIFORM_F32>;
    case TC_UNIFORM_F64: return (const void *)tc::random_kernel<TC_UNIFORM_F64>;
    case TC_NORMAL_F32: return (const void *)tc::random_kernel<TC_NORMAL_F32>;
    case TC_NORMAL_F64: return (const void *)tc::random_kernel<TC_NORMAL_F64>;
    case TC_EXPONENTIAL_F32: return (const void *)tc::random_kernel<TC_EXPONENTIAL_F32>;
    case TC_EXPONENTIAL_F64: return (const void *)tc::random_kernel<TC_EXPONENTIAL_F64>;
    default: return (const void *)tc::random_kernel<TC_INTEGERS>;
    }
}
