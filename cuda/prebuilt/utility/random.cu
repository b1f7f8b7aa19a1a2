// Fills an array with random numbers.
#include "cuda/prebuilt/utility/utility.h"
#include "cuda/skeletons/space.cuh"
#include "ops/rejection.h"

namespace tc {

template <tc_distribution Distribution>
__global__ void __launch_bounds__(TC_BLOCK) random_kernel(const __grid_constant__ tc_draw draw) {
    await_predecessor();
    tc_counter start = tc_draw_start(&draw);
    int64_t step = (int64_t)gridDim.x * TC_BLOCK;
    for (int64_t i = (int64_t)blockIdx.x * TC_BLOCK + threadIdx.x; i < draw.positions; i += step)
        tc_random_fill(Distribution, &draw, start, i);
}

// If a warp retried until all its lanes had a value, it would nearly always run twice or more. So a
// lane that has one goes on to its next element. The lanes drift apart, and keep a batch of results
// in shared memory, to store them side by side at the end.
template <tc_distribution Distribution>
__global__ void __launch_bounds__(TC_BLOCK) rejection_kernel(const __grid_constant__ tc_draw draw) {
    const int batch = 16;
    __shared__ tc_random_word results[batch][TC_BLOCK];
    await_predecessor();
    tc_counter start = tc_draw_start(&draw);
    const uint32_t step = gridDim.x * TC_BLOCK;
    const bool varies = tc_parameters_vary(&draw);
    bool is_prepared = false;
    tc_sampler sampler;
    for (int64_t base = blockIdx.x * TC_BLOCK; base < draw.positions; base += batch * step) {
        int64_t first = base + threadIdx.x, element = first;
        int done = 0, attempt = 0;
        for (bool is_busy = element < draw.positions; __any_sync(~0u, is_busy);) {
            if (!is_busy) continue;
            if (!is_prepared) tc_sampler_prepare(Distribution, &draw, element, &sampler);
            bool accepted = tc_sampler_try(Distribution, &sampler, draw.key, start, element,
                                           attempt, &results[done][threadIdx.x]);
            is_prepared = !(varies && accepted);
            attempt = accepted ? 0 : attempt + 1;
            done += accepted;
            element += accepted ? step : 0;
            is_busy = done < batch && element < draw.positions;
        }
        for (int i = 0; i < done; i++)
            tc_sampler_store(Distribution, &draw, first + i * step, results[i][threadIdx.x]);
    }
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
    case TC_GAMMA_F32: return (const void *)tc::rejection_kernel<TC_GAMMA_F32>;
    case TC_GAMMA_F64: return (const void *)tc::rejection_kernel<TC_GAMMA_F64>;
    case TC_VON_MISES: return (const void *)tc::rejection_kernel<TC_VON_MISES>;
    case TC_POISSON: return (const void *)tc::rejection_kernel<TC_POISSON>;
    case TC_BINOMIAL: return (const void *)tc::rejection_kernel<TC_BINOMIAL>;
    case TC_HYPERGEOMETRIC: return (const void *)tc::rejection_kernel<TC_HYPERGEOMETRIC>;
    case TC_ZIPF: return (const void *)tc::rejection_kernel<TC_ZIPF>;
    default: return (const void *)tc::random_kernel<TC_INTEGERS>;
    }
}
