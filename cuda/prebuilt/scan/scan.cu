#include "cuda/prebuilt/scan/choice.cuh"
#include "cuda/prebuilt/scan/scan.h"
#include "cuda/skeletons/running.cuh"

namespace tc {

template <class R>
__global__ void __launch_bounds__(TC_MAX_ROW_BLOCK)
    scan_rows_kernel(const tc_reduce_plan plan,
                     const __grid_constant__ Space<int64_t, 1, 1, 1> space,
                     const __grid_constant__ Slots<2> slots) {
    using T = typename R::State;
    constexpr int lanes = TC_REDUCE_LANES, batch = 2;
    const Row<Space<int64_t, 1, 1, 1>, false> row(plan, space, plan.shift, false);
    RunningTotal<R> total;
    await_predecessor();
    for (int first = 0; first * lanes << plan.shift < plan.reduced_count; first += batch) {
        Pack<T, lanes> packs[batch];
        TC_UNROLL for (int i = 0; i < batch; i++) {
            packs[i] = load<T, lanes>(slots[1], slots[1].mode, row.place(first + i), 0);
        }
        TC_UNROLL for (int i = 0; i < batch; i++) {
            total.add(row, packs[i].lanes);
            store(slots[0], slots[0].mode, row.place(first + i), 0, packs[i]);
        }
    }
}

template <class R>
__global__ void __launch_bounds__(TC_BLOCK) scan_chunks_kernel(const tc_scan_plan plan) {
    using T = typename R::State;
    constexpr int size = TC_SCAN_TILE_BYTES / sizeof(T), each = size / TC_BLOCK;
    __shared__ T tile[size + TC_BLOCK]; // each thread's elements, and a gap across the banks

    // The totals go backwards, which leaves in the cache what the second launch reads first.
    unsigned block = plan.results ? blockIdx.x : gridDim.x - 1 - blockIdx.x;
    unsigned chunk = block % (unsigned)plan.chunks;
    int64_t start = block / (unsigned)plan.chunks * plan.length + chunk * plan.chunk;
    int count = min(plan.chunk, plan.length - chunk * plan.chunk);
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

    TC_UNROLL for (int i = 0; i < each; i++) x[i] =
        i ? R::append(x[i ? i - 1 : 0], mine[i]) : mine[0];
    T total, before = scan_group<R>(x[each - 1], TC_BLOCK_SHIFT, total);
    TC_UNROLL for (int i = 0; i < each; i++) mine[i] = threadIdx.x ? R::append(before, x[i]) : x[i];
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

const void *tc_scan_kernel_for(tc_op op, tc_dtype dtype, tc_scan_layout layout) {
    return tc::with_reducer(op, dtype, [=](auto reducer) {
        using R = decltype(reducer);
        return layout == TC_SCAN_ROWS     ? (const void *)tc::scan_rows_kernel<R>
               : layout == TC_SCAN_CHUNKS ? (const void *)tc::scan_chunks_kernel<R>
                                          : (const void *)tc::scan_columns_kernel<R>;
    });
}
