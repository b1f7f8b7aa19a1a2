// Running totals along the rows of rows.cuh, in an order that depends on the row's plan alone.
// Absent elements come last in a row, so whatever they hold reaches no result.
#pragma once

#include "cuda/skeletons/rows.cuh"

namespace tc {

template <class T>
TC_DEVICE T from_lane(T value, int lane) {
    return shuffle(value, [=](uint32_t word) { return __shfl_sync(~0u, word, lane); });
}

template <class T>
TC_DEVICE T from_below(T value, int distance) {
    return shuffle(value, [=](uint32_t word) { return __shfl_up_sync(~0u, word, distance); });
}

// The running total within each run of 1 << shift lanes.
template <class R>
TC_DEVICE typename R::State scan_lanes(typename R::State x, int shift) {
    int member = threadIdx.x % 32 & ((1 << shift) - 1);
    TC_UNROLL for (int level = 0; level < 5; level++) {
        if (level >= shift) break;
        typename R::State below = from_below(x, 1 << level);
        if (member >= 1 << level) x = R::append(below, x);
    }
    return x;
}

// Gives each of a run of 1 << shift threads the total of those before it, which is of no use to the
// first, and sets `total` to that of them all. The whole block must call it.
template <class R>
TC_DEVICE typename R::State scan_group(typename R::State x, int shift, typename R::State &total) {
    __shared__ typename R::State of_warp[TC_MAX_ROW_BLOCK / 32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    x = scan_lanes<R>(x, shift);
    typename R::State before = from_below(x, 1);
    if (shift <= 5) {
        total = from_lane(x, lane | ((1 << shift) - 1));
        return before;
    }
    int warps = 1 << (shift - 5), place = warp & (warps - 1);
    __syncthreads();
    if (lane == 31) of_warp[warp] = x;
    __syncthreads();
    x = scan_lanes<R>(of_warp[warp - place + (lane & (warps - 1))], shift - 5);
    total = from_lane(x, warps - 1);
    x = from_lane(x, (place + 31) % 32);
    return place == 0 ? before : lane == 0 ? x : R::append(x, before);
}

// Hand it a row's packs in order. The whole block must do so.
template <class R>
struct RunningTotal {
    using State = typename R::State;
    State carried = {};
    bool has_begun = false;

    // Each thread has the next `Count` neighbours.
    template <int Count, class Row>
    TC_DEVICE void add_round(const Row &row, State *x) {
        TC_UNROLL for (int i = 1; i < Count; i++) x[i] = R::append(x[i - 1], x[i]);
        State total, before = scan_group<R>(x[Count - 1], row.shift, total);
        if (has_begun) before = row.member ? R::append(carried, before) : carried;
        TC_UNROLL for (int i = 0; i < Count; i++) {
            if (has_begun || row.member) x[i] = R::append(before, x[i]);
        }
        carried = has_begun ? R::append(carried, total) : total;
        has_begun = true;
    }

    template <class Row>
    TC_DEVICE void add(const Row &row, State (&pack)[TC_REDUCE_LANES]) {
        if (!row.interleaves) return add_round<TC_REDUCE_LANES>(row, pack);
        TC_UNROLL for (State &x : pack) add_round<1>(row, &x);
    }
};

} // namespace tc
