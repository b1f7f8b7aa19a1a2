#include "cuda/prebuilt/scan/choice.cuh"
#include "cuda/prebuilt/scan/segments.h"
#include "ops/segments.h"

namespace tc {

// A total that may have no terms yet. An identity in its place would lose the sign of a zero.
template <class R>
struct Partial {
    using T = typename R::State;
    T total;
    int has_terms;

    TC_DEVICE void add(T x) {
        total = has_terms ? R::append(total, x) : x;
        has_terms = true;
    }

    // Every `lanes`-th element from `first` on.
    TC_DEVICE void add(const T *line, int64_t step, int64_t first, int64_t end, int lanes) {
        constexpr int batch = 4;
        for (; first < end; first += batch * lanes) {
            T x[batch];
            TC_UNROLL for (int i = 0; i < batch; i++) {
                if (first + i * lanes < end) x[i] = line[(first + i * lanes) * step];
            }
            TC_UNROLL for (int i = 0; i < batch; i++) {
                if (first + i * lanes < end) add(x[i]);
            }
        }
    }
};

template <class R>
__global__ void __launch_bounds__(TC_BLOCK)
    segments_kernel(const __grid_constant__ tc_segment_plan plan) {
    using T = typename R::State;
    constexpr int64_t block = TC_SEGMENT_BLOCK;
    int lanes = 1 << plan.lane_bits, lane = threadIdx.x & (lanes - 1);
    int64_t result = ((int64_t)blockIdx.x * TC_BLOCK + threadIdx.x) >> plan.lane_bits;
    int64_t row = plan.inner == 1 ? result : result / plan.inner,
            column = result - row * plan.inner;
    int64_t outer = row < plan.count ? 0 : row / plan.count, index = row - outer * plan.count;
    Partial<R> partial = {};

    await_predecessor();
    if (outer < plan.outer) {
        tc_segment rest = plan.starts ? tc_segment_at(plan.starts, plan.count, plan.length, index)
                                      : tc_segment{index * block, (index + 1) * block};
        int64_t length = plan.length;
        for (int level = 0;; level++, length /= block) {
            const T *line = (const T *)plan.levels[level] + outer * length * plan.inner + column;
            tc_segment whole = {(rest.start + block - 1) / block, rest.end / block};
            bool is_last = level + 1 == plan.nlevels || whole.start >= whole.end;
            partial.add(line, plan.inner, rest.start + lane,
                        is_last ? rest.end : whole.start * block, lanes);
            if (is_last) break;
            partial.add(line, plan.inner, whole.end * block + lane, rest.end, lanes);
            rest = whole;
        }
    }
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        Partial<R> other =
            shuffle(partial, [=](uint32_t word) { return __shfl_xor_sync(~0u, word, distance); });
        if (other.has_terms) partial.add(other.total);
    }
    if (outer < plan.outer && lane == 0) ((T *)plan.results)[result] = partial.total;
}

} // namespace tc

const void *tc_segment_kernel_for(tc_op op, tc_dtype dtype) {
    return tc::with_reducer(op, dtype, [](auto reducer) {
        return (const void *)tc::segments_kernel<decltype(reducer)>;
    });
}
