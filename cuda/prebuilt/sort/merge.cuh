// Merges neighbouring sorted runs. Each block, and then each thread, finds where its share of the
// result begins in the two (Green, McColl and Bader's merge path, 2012).
#pragma once

#include "cuda/prebuilt/sort/entries.cuh"

namespace tc {

// How many of the first `taken` entries of the result come from a. A warp tries 32 answers at once.
template <class E>
TC_DEVICE int split_by_warp(const E *a, int a_length, const E *b, int b_length, int taken) {
    int low = max(0, taken - b_length), high = min(taken, a_length);
    while (low < high) {
        int step = (high - low + 31) / 32, trial = low + (int)threadIdx.x % 32 * step;
        bool is_below = trial < high && !(b[taken - 1 - trial] < a[trial]);
        int count = __popc(__ballot_sync(~0u, is_below));
        high = min(high, low + count * step);
        if (count > 0) low += (count - 1) * step + 1;
    }
    return low;
}

template <class E>
__global__ void __launch_bounds__(TC_BLOCK)
    sort_merge_kernel(const __grid_constant__ tc_sort_plan plan) {
    constexpr int each = entries_each<E>, size = tile_entries<E>;
    __shared__ Tile<E> tile;
    __shared__ int splits[2];
    int length = plan.length, first = blockIdx.x % plan.parts * size,
        pair = first & -(2 * plan.run);
    int a_length = min(plan.run, length - pair), b_length = min(plan.run, length - pair - a_length);
    int count = min(size, length - first), warp = threadIdx.x / 32;
    int64_t start = (int64_t)(blockIdx.x / plan.parts) * length;
    const E *a = (const E *)plan.entries + start + pair, *b = a + a_length;

    await_predecessor();
    if (warp < 2) {
        int split = split_by_warp(a, a_length, b, b_length, first - pair + warp * count);
        if (threadIdx.x % 32 == 0) splits[warp] = split;
    }
    __syncthreads();
    int from_a = splits[1] - splits[0];
    a += splits[0];
    b += first - pair - splits[0] - from_a;
    E x[each];
    TC_UNROLL for (int i = 0; i < each; i++) {
        int at = i * TC_BLOCK + threadIdx.x;
        x[i] = at < count ? (at < from_a ? a : b)[at] : E::last();
    }
    TC_UNROLL for (int i = 0; i < each; i++) tile[i * TC_BLOCK + threadIdx.x] = x[i];
    __syncthreads();

    int taken = min((int)threadIdx.x * each, count);
    int in_a = max(0, taken - (count - from_a));
    for (int high = min(taken, from_a); in_a < high;) {
        int trial = (in_a + high) / 2;
        if (tile[from_a + taken - 1 - trial] < tile[trial])
            high = trial;
        else
            in_a = trial + 1;
    }
    int in_b = from_a + taken - in_a;
    E next_a = tile[min(in_a, size - 1)], next_b = tile[min(in_b, size - 1)];
    TC_UNROLL for (int i = 0; i < each; i++) {
        bool takes_b = in_b < count && (in_a >= from_a || next_b < next_a);
        x[i] = choose(takes_b, next_a, next_b);
        in_a += !takes_b, in_b += takes_b;
        E following = tile[min(takes_b ? in_b : in_a, size - 1)];
        next_a = choose(takes_b, following, next_a);
        next_b = choose(takes_b, next_b, following);
    }

    __syncthreads();
    TC_UNROLL for (int i = 0; i < each; i++) tile.entries[threadIdx.x * (each + 1) + i] = x[i];
    __syncthreads();
    TC_UNROLL for (int i = 0; i < each; i++) {
        int at = i * TC_BLOCK + threadIdx.x;
        if (at < count) write_entry(plan, start + first + at, tile[at]);
    }
}

} // namespace tc
