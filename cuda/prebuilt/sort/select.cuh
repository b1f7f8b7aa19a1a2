// The first few entries of each chunk of a row, in order, without sorting the rest.
//
// Of the threads' own first entries, the one at place `kept` bounds the answer. Only `kept` threads
// have entries within that bound, so the host can choose chunks whose survivors fit a tile.
#pragma once

#include "cuda/prebuilt/sort/entries.cuh"

namespace tc {

template <class E, class Visit>
TC_DEVICE void visit_chunk(const tc_sort_plan &plan, int64_t start, int first, int count,
                           Visit visit) {
    constexpr int batch = 8;
    if (plan.entries) {
        for (int i = threadIdx.x; i < count; i += TC_BLOCK)
            visit(((const E *)plan.entries)[start + first + i]);
        return;
    }
    const auto *values = (const typename E::Key *)plan.values + start + first;
    for (int at = threadIdx.x; at < count; at += batch * TC_BLOCK) {
        typename E::Key elements[batch];
        TC_UNROLL for (int i = 0; i < batch; i++) {
            elements[i] = at + i * TC_BLOCK < count ? values[at + i * TC_BLOCK] : 0;
        }
        TC_UNROLL for (int i = 0; i < batch; i++) {
            if (at + i * TC_BLOCK < count)
                visit(entry_of<E>(plan, elements[i], first + at + i * TC_BLOCK));
        }
    }
}

template <class E>
TC_DEVICE int rank_among(const E *entries, int count, E entry) {
    int rank = 0;
#pragma unroll 8
    for (int i = 0; i < count; i++)
        rank += entries[i] < entry;
    return rank;
}

template <class E>
__global__ void __launch_bounds__(TC_BLOCK)
    select_kernel(const __grid_constant__ tc_sort_plan plan) {
    __shared__ E entries[tile_entries<E>], bound;
    __shared__ int survivors;
    int first = blockIdx.x % plan.parts * plan.run,
        count = min((int64_t)plan.run, plan.length - first);
    int64_t start = (int64_t)(blockIdx.x / plan.parts) * plan.length;

    await_predecessor();
    E best = E::last();
    visit_chunk<E>(plan, start, first, count,
                   [&](E entry) { best = choose(entry < best, best, entry); });
    entries[threadIdx.x] = best;
    if (threadIdx.x == 0) bound = E::last(), survivors = 0;
    __syncthreads();
    if (best < E::last() && rank_among(entries, TC_BLOCK, best) == plan.kept - 1) bound = best;
    __syncthreads();

    const E limit = bound;
    if (!(limit < best))
        visit_chunk<E>(plan, start, first, count, [&](E entry) {
            if (!(limit < entry) && entry < E::last()) entries[atomicAdd(&survivors, 1)] = entry;
        });
    __syncthreads();

    // A last chunk may be too short, and is then padded.
    for (int i = threadIdx.x; i < max(survivors, plan.kept); i += TC_BLOCK) {
        E entry = i < survivors ? entries[i] : E::last();
        int rank = i < survivors ? rank_among(entries, survivors, entry) : i;
        if (rank < plan.kept) write_entry(plan, (int64_t)blockIdx.x * plan.kept + rank, entry);
    }
}

} // namespace tc
