#include "cuda/prebuilt/scan/choice.cuh"
#include "cuda/prebuilt/scan/scan.h"

namespace tc {

// The total of some elements since the last start of a row among them.
template <class R>
struct Run {
    typename R::State total;
    int has_start;

    TC_DEVICE Run after(const Run &earlier) const {
        return {has_start ? total : R::append(earlier.total, total), has_start | earlier.has_start};
    }
    TC_DEVICE Run from_lane_below(int distance) const {
        return shuffle(*this, [=](uint32_t word) { return __shfl_up_sync(~0u, word, distance); });
    }
};

// What all earlier threads of the block have run up to. Thread 0 gets nothing of use.
template <class R>
TC_DEVICE typename R::State run_before(Run<R> run) {
    __shared__ Run<R> of_warp[TC_BLOCK / 32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    TC_UNROLL for (int distance = 1; distance < 32; distance *= 2) {
        Run<R> below = run.from_lane_below(distance);
        if (lane >= distance) run = run.after(below);
    }
    if (lane == 31) of_warp[warp] = run;
    run = run.from_lane_below(1);
    __syncthreads();
    Run<R> earlier = of_warp[0];
    for (int other = 1; other < warp; other++)
        earlier = of_warp[other].after(earlier);
    return warp == 0 ? run.total : lane == 0 ? earlier.total : run.after(earlier).total;
}

template <class R>
__global__ void __launch_bounds__(TC_BLOCK) scan_rows_kernel(const tc_scan_plan plan) {
    using T = typename R::State;
    constexpr int size = TC_SCAN_TILE_BYTES / sizeof(T), each = size / TC_BLOCK;
    __shared__ T tile[size + TC_BLOCK]; // each thread's elements, and a gap across the banks

    // The totals go backwards, which leaves in the cache what the second launch reads first.
    unsigned block = plan.results ? blockIdx.x : gridDim.x - 1 - blockIdx.x;
    unsigned chunk = block % (unsigned)plan.chunks;
    int period = plan.chunks > 1 ? size : (int)plan.length, most = size / period * period;
    int64_t start = plan.chunks > 1
                        ? block / (unsigned)plan.chunks * plan.length + chunk * plan.chunk
                        : (int64_t)block * most;
    int count = min((int64_t)most, plan.chunks > 1 ? plan.length - chunk * plan.chunk
                                                   : plan.outer * plan.length - start);
    const T *values = (const T *)plan.values + start;
    T *totals = (T *)plan.totals, *mine = tile + threadIdx.x * (each + 1), x[each] = {};
    T *across = tile + threadIdx.x + threadIdx.x / each;
    constexpr int pitch = TC_BLOCK + TC_BLOCK / each;

    await_predecessor();
    TC_UNROLL for (int i = 0; i < each; i++) {
        if (i * TC_BLOCK + (int)threadIdx.x < count) x[i] = values[i * TC_BLOCK + threadIdx.x];
    }
    if (threadIdx.x == 0 && plan.results && chunk > 0) x[0] = R::append(totals[block - 1], x[0]);
    TC_UNROLL for (int i = 0; i < each; i++) across[i * pitch] = x[i];
    __syncthreads();

    int in_row = threadIdx.x * each % period, first_start = in_row == 0 ? 0 : period - in_row;
    TC_UNROLL for (int i = 0; i < each; i++) {
        x[i] = i == 0 || in_row == 0 ? mine[i] : R::append(x[i > 0 ? i - 1 : 0], mine[i]);
        in_row = in_row + 1 == period ? 0 : in_row + 1;
    }
    T before = run_before<R>({x[each - 1], first_start < each});
    TC_UNROLL for (int i = 0; i < each; i++) mine[i] =
        i < first_start ? R::append(before, x[i]) : x[i];
    __syncthreads();

    if (!plan.results) {
        if (threadIdx.x == 0) totals[block] = tile[count - 1 + (count - 1) / each];
        return;
    }
    T *results = (T *)plan.results + start;
    TC_UNROLL for (int i = 0; i < each; i++) {
        if (i * TC_BLOCK + (int)threadIdx.x < count)
            results[i * TC_BLOCK + threadIdx.x] = across[i * pitch];
    }
}

template <class R>
__global__ void __launch_bounds__(TC_BLOCK) scan_columns_kernel(const tc_scan_plan plan) {
    using T = typename R::State;
    constexpr int batch = 8;
    int64_t thread = (int64_t)blockIdx.x * TC_BLOCK + threadIdx.x;
    int64_t line = thread < plan.inner ? 0 : thread / plan.inner;
    int64_t outer = plan.chunks == 1 ? line : line / plan.chunks,
            first = (line - outer * plan.chunks) * plan.chunk;
    int64_t start = (outer * plan.length + first) * plan.inner + thread - line * plan.inner;
    int64_t count = min(plan.chunk, plan.length - first);
    T *totals = (T *)plan.totals, total = {};

    await_predecessor();
    if (outer >= plan.outer) return;
    bool resumes = plan.results && first > 0;
    if (resumes) total = totals[thread - plan.inner];
    for (int64_t done = 0; done < count; done += batch) {
        T x[batch];
        TC_UNROLL for (int i = 0; i < batch; i++) {
            if (done + i < count) x[i] = ((const T *)plan.values)[start + (done + i) * plan.inner];
        }
        TC_UNROLL for (int i = 0; i < batch; i++) {
            if (done + i >= count) break;
            total = resumes || done + i > 0 ? R::append(total, x[i]) : x[i];
            if (plan.results) ((T *)plan.results)[start + (done + i) * plan.inner] = total;
        }
    }
    if (!plan.results) totals[thread] = total;
}

} // namespace tc

const void *tc_scan_kernel_for(tc_op op, tc_dtype dtype, bool along_rows) {
    return tc::with_reducer(op, dtype, [=](auto reducer) {
        using R = decltype(reducer);
        return along_rows ? (const void *)tc::scan_rows_kernel<R>
                          : (const void *)tc::scan_columns_kernel<R>;
    });
}
