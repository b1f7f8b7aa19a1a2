// The steps that all reduction skeletons share. Together with gpu/launchers/reduce_plan.c they fix
// the order of accumulation. An element that is absent is skipped, never replaced by the identity,
// so the order does not depend on how many packs a kernel was compiled for.
#pragma once

#include "cuda/skeletons/pack.cuh"
#include "cuda/skeletons/reducers.cuh"

namespace tc {

// Four flat indices, `step` apart, of the reduced dimensions or, with `Columns`, the kept ones.
// Unless `Whole` promises that the first of those is a multiple of four long, a pack may be short,
// or run on into the next line.
template <class Space, bool Whole, bool Columns = false>
struct ReducePlace {
    using Index = typename Space::Index;
    using Position = typename Space::Position;
    static constexpr bool whole = Whole, fixed = Space::fixed;

    const Space *space;
    Position base, first;
    Index index;
    int count, step; // `count` indices are left

    // No members, or the compiler would learn their values only after it had unrolled for any.
    TC_DEVICE static int begin(const Space &space) { return Columns ? space.reduced_ndim() : 0; }
    TC_DEVICE static int end(const Space &space) {
        return Columns ? space.ndim() : space.reduced_ndim();
    }

    TC_DEVICE static ReducePlace at(const Space &space, Position base, Index index, int count,
                                    int step = 1) {
        return {&space, base,  space.locate(base, begin(space), end(space), index),
                index,  count, step};
    }

    TC_DEVICE bool has(int lane) const { return (Whole ? 0 : lane * step) < count; }
    TC_DEVICE bool is_full() const { return has(TC_REDUCE_LANES - 1); }
    TC_DEVICE Index offset(int c, int lane) const {
        if (Whole || lane == 0 || end(*space) - begin(*space) == 1)
            return first.of[c] + lane * step * space->dim[begin(*space)].stride[c];
        // Apart from the base, so that a loop over rows computes it once.
        return base.of[c] +
               space->locate({}, begin(*space), end(*space), index + lane * step).of[c];
    }
};

// (0 + 1) + (2 + 3), of those that are present. Absent ones come last, and the first is present.
template <class R>
TC_DEVICE typename R::State fold_four(const typename R::State (&x)[4], const bool (&present)[4]) {
    typename R::State low = x[0], high = x[2];
    if (present[1]) low = R::append(low, x[1]);
    if (present[3]) high = R::append(high, x[3]);
    if (present[2]) low = R::append(low, high);
    return low;
}

template <class R, class Place, class Lanes>
TC_DEVICE typename R::State fold_pack(const Place &place, const Lanes &x, int position) {
    typename R::State states[TC_REDUCE_LANES];
    bool present[TC_REDUCE_LANES];
    TC_UNROLL for (int lane = 0; lane < TC_REDUCE_LANES; lane++) {
        states[lane] = R::lift(x[lane], position + lane * place.step);
        present[lane] = Place::whole || place.has(lane);
    }
    return fold_four<R>(states, present);
}

template <class T, class Move>
TC_DEVICE T shuffle(T value, Move move) {
    struct Words {
        uint32_t word[(sizeof(T) + 3) / 4];
    } words = {};
    memcpy(&words, &value, sizeof value);
    TC_UNROLL for (uint32_t &word : words.word) word = move(word);
    return reinterpret<T>(words);
}

// Joins each run of 1 << shift lanes into its first one.
template <class R>
TC_DEVICE typename R::State fold_lanes(typename R::State state, int shift) {
    TC_UNROLL for (int level = 0; level < 5; level++) {
        if (level >= shift) break;
        auto next = [=](uint32_t word) { return __shfl_down_sync(~0u, word, 1 << level); };
        state = R::combine(state, shuffle(state, next));
    }
    return state;
}

// Joins each run of 1 << shift threads into its first one or, with `ToAll`, into all of them. The
// whole block must call it, and a kernel's calls need distinct values of `Call`.
template <class R, bool ToAll, int Call = 0>
TC_DEVICE typename R::State fold_group(typename R::State state, int shift) {
    __shared__ typename R::State of_warp[TC_MAX_ROW_BLOCK / 32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    state = fold_lanes<R>(state, shift);
    if (shift > 5) {
        int warps = 1 << (shift - 5);
        if (lane == 0) of_warp[warp] = state;
        __syncthreads();
        if (ToAll || (warp & (warps - 1)) == 0)
            state = fold_lanes<R>(of_warp[(warp & -warps) + (lane & (warps - 1))], shift - 5);
    }
    if (!ToAll) return state;
    int leader = lane & -(1 << shift);
    return shuffle(state, [=](uint32_t word) { return __shfl_sync(~0u, word, leader); });
}

// Joins the states of threads that are `width` apart into those of the first `width` threads.
template <class R, int Lanes, int MaxThreads>
TC_DEVICE void fold_stack(typename R::State (&states)[Lanes], int width) {
    __shared__ typename R::State of_thread[Lanes][MaxThreads];
    int half = blockDim.x / 2, thread = threadIdx.x;
    for (; half >= width && half >= 32; half /= 2) {
        if (thread >= half && thread < 2 * half) {
            TC_UNROLL for (int lane = 0; lane < Lanes; lane++) of_thread[lane][thread] =
                states[lane];
        }
        __syncthreads();
        if (thread >= half) continue;
        TC_UNROLL for (int lane = 0; lane < Lanes; lane++) {
            states[lane] = R::combine(states[lane], of_thread[lane][thread + half]);
        }
    }
    unsigned warp = blockDim.x < 32 ? (1u << blockDim.x) - 1 : ~0u;
    for (; half >= width && thread < 32; half /= 2) {
        auto above = [=](uint32_t word) { return __shfl_down_sync(warp, word, half); };
        TC_UNROLL for (int lane = 0; lane < Lanes; lane++) {
            states[lane] = R::combine(states[lane], shuffle(states[lane], above));
        }
    }
}

} // namespace tc
