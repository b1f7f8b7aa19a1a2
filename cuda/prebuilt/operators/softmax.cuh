// softmax, log_softmax and logsumexp of rows that fit a block's registers: one read, one write.
#pragma once

#include "cuda/prebuilt/operators/operators.cuh"

namespace tc {

enum { SOFTMAX, LOG_SOFTMAX, LOGSUMEXP }; // as tc_softmax_kind

// E is the dtype in memory, and Wide the float32 or float64 in which it computes.
template <class E, class Wide, int Packs>
__global__ void __launch_bounds__(TC_MAX_ROW_BLOCK)
    softmax_kernel(const tc_reduce_plan plan, const __grid_constant__ Space<int64_t, 2, 1> space,
                   const __grid_constant__ Slots<2> slots, int kind) {
    using T = typename E::T;
    using Real = typename Wide::T;
    constexpr int lanes = TC_REDUCE_LANES;
    Row<Space<int64_t, 2, 1>, false> row(plan, space, plan.shift, false);

    Pack<T, lanes> loaded[Packs];
    await_predecessor();
    TC_UNROLL for (int p = 0; p < Packs; p++) {
        loaded[p] = load<T, lanes>(slots[1], slots[1].mode, row.place(p), 1);
    }
    Real x[Packs][lanes];
    TC_UNROLL for (int i = 0; i < Packs * lanes; i++) {
        x[i / lanes][i % lanes] = E::total(loaded[i / lanes][i % lanes]);
    }

    Real maxima[Packs];
    TC_UNROLL for (int p = 0; p < Packs; p++) {
        maxima[p] = row.template fold<reduce_max<Wide>>(p, x[p]);
    }
    Real shift = row.template reduce<reduce_max<Wide>, 0>(maxima, 0);
    if (kind == LOGSUMEXP && !isfinite(shift)) shift = 0;
    typename reduce_sum<Wide>::State total = 0;
    TC_UNROLL for (int p = 0; p < Packs; p++) {
        Real powers[lanes];
        TC_UNROLL for (int i = 0; i < lanes; i++) {
            Real shifted = x[p][i] - shift;
            powers[i] = exp(shifted);
            x[p][i] = kind == SOFTMAX ? powers[i] : shifted;
        }
        if (row.has(p)) total += row.template fold<reduce_sum<Wide>>(p, powers);
    }
    total = fold_group<reduce_sum<Wide>, true, 1>(total, plan.shift);

    if (kind == LOGSUMEXP) {
        if (row.leads()) ((T *)slots[0].data)[row.base.of[0]] = E::sum(log(total) + shift);
        return;
    }
    // Either result is one multiply-add. A total is at least 1, so its reciprocal is safe.
    Real scale = kind == SOFTMAX ? 1 / total : 1, offset = kind == SOFTMAX ? 0 : -log(total);
    TC_UNROLL for (int p = 0; p < Packs; p++) {
        Pack<T, lanes> out = {};
        TC_UNROLL for (int i = 0; i < lanes; i++) out.set(i, E::sum(fma(x[p][i], scale, offset)));
        store(slots[0], slots[0].mode, row.place(p), 0, out);
    }
}

} // namespace tc
