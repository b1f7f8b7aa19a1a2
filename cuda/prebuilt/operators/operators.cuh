// The prebuilt kernels of single operators: each skeleton around the simplest body.
#pragma once

#include "cuda/skeletons/columns.cuh"
#include "cuda/skeletons/map.cuh"
#include "cuda/skeletons/rows.cuh"

namespace tc {

// Each operand is a class of its own, and operand 0 is the result. The host cuts a map into pieces
// that 32 bits can index.
template <int Operands>
using MapSpace = Space<int32_t, Operands, 0>;

// A reduction is `Plain` if it has one reduced and one kept dimension, 32-bit offsets, and whole
// packs that load as vectors. Most are, and the index arithmetic of the rest would slow them.
template <bool Plain>
struct ReduceLayout : Space<int64_t, 2> {};
template <>
struct ReduceLayout<true> : Space<int32_t, 2, 1, 1> {};

template <class T, int Lanes, class Place>
TC_DEVICE Pack<T, Lanes> load_argument(const tc_slot &slot, const Place &place, int operand) {
    if (slot.mode == TC_MODE_SCALAR) return repeated<T, Lanes>(scalar_of<T>(slot));
    return load<T, Lanes>(slot, slot.mode, place, operand);
}

// The first argument is a First, and any others are Ts.
template <class Op, int Arity, class Out, class First, class T>
struct Operator {
    static constexpr int widest = sizeof(Out) > sizeof(T) ? sizeof(Out) : sizeof(T);
    static constexpr int arity = Arity, lanes = 16 / widest, packs = lanes == 16 ? 1 : 2;

    struct Inputs {
        Pack<First, lanes> a;
        Pack<T, lanes> b, c;
    };

    const Slots<1 + Arity> &slots;

    template <class Place>
    TC_DEVICE Inputs load(const Place &place) const {
        Inputs in;
        in.a = load_argument<First, lanes>(slots[1], place, 1);
        if constexpr (Arity > 1) in.b = load_argument<T, lanes>(slots[2], place, 2);
        if constexpr (Arity > 2) in.c = load_argument<T, lanes>(slots[3], place, 3);
        return in;
    }

    template <class Place>
    TC_DEVICE void evaluate(const Place &place, const Inputs &in) const {
        Pack<Out, lanes> out = {};
        TC_UNROLL for (int i = 0; i < lanes; i++) {
            if constexpr (Arity == 1) out.set(i, Op::apply(in.a[i]));
            if constexpr (Arity == 2) out.set(i, Op::apply(in.a[i], in.b[i]));
            if constexpr (Arity == 3) out.set(i, Op::apply(in.a[i], in.b[i], in.c[i]));
        }
        store(slots[0], slots[0].mode, place, 0, out);
    }
};

template <class Body>
__global__ void __launch_bounds__(TC_BLOCK)
    map_kernel(const tc_map_plan plan, const __grid_constant__ MapSpace<1 + Body::arity> space,
               const __grid_constant__ Slots<1 + Body::arity> slots) {
    map<Body::lanes, Body::packs, false>(plan, space, Body{slots});
}

template <class R, bool Plain>
struct Reduction {
    using Inputs = Pack<typename R::In, TC_REDUCE_LANES>;

    const Slots<2> &slots;

    template <class Place>
    TC_DEVICE Inputs load(const Place &place) const {
        int mode = Plain ? TC_MODE_VECTOR : slots[1].mode;
        return tc::load<typename R::In, TC_REDUCE_LANES>(slots[1], mode, place, 1);
    }

    template <class Place>
    TC_DEVICE Inputs evaluate(const Place &, const Inputs &in) const {
        return in;
    }

    template <class Position>
    TC_DEVICE void write(Position at, typename R::Out result) const {
        ((typename R::Out *)slots[0].data)[at.of[0]] = result;
    }
};

template <class R, bool Plain>
__global__ void __launch_bounds__(TC_MAX_ROW_BLOCK)
    rows_kernel(const tc_reduce_plan plan, const __grid_constant__ ReduceLayout<Plain> space,
                const __grid_constant__ Slots<2> slots) {
    reduce_rows<R, TC_REDUCE_BATCH, TC_REDUCE_BATCH, Plain>(
        plan, space, plan.shift, plan.splits > 1, Reduction<R, Plain>{slots});
}

template <class R, bool Plain>
__global__ void __launch_bounds__(TC_BLOCK)
    columns_kernel(const tc_reduce_plan plan, const __grid_constant__ ReduceLayout<Plain> space,
                   const __grid_constant__ Slots<2> slots) {
    reduce_columns<R, Plain>(plan, space, Reduction<R, Plain>{slots});
}

// Joins the chunks of a split reduction, fused or not. 1 << shift threads share each result.
template <class R>
__global__ void __launch_bounds__(TC_MAX_FINISH_BLOCK)
    finish_kernel(const tc_reduce_plan plan, const __grid_constant__ Space<int64_t, 1> space,
                  const Slots<1> slots) {
    using Across = typename R::Across;
    int width = blockDim.x >> plan.shift, level = threadIdx.x / width;
    int64_t result = (int64_t)blockIdx.x * width + (threadIdx.x & (width - 1));
    int splits = result < plan.kept_count ? plan.splits : 0;
    const auto *partials = (const typename R::State *)plan.partials + result;
    typename Across::State state[1] = {Across::identity()};
    await_predecessor();
#pragma unroll 4
    for (int split = level; split < splits; split += 1 << plan.shift) {
        auto next = R::resume(partials[split * plan.kept_count], split * plan.chunk);
        state[0] = Across::append(state[0], next);
    }
    fold_stack<Across, 1, TC_MAX_FINISH_BLOCK>(state, width);
    if (level == 0 && splits > 0)
        ((typename R::Out *)slots[0].data)[space.locate_kept(result).of[0]] =
            Across::finish(state[0], plan.divisor);
}

} // namespace tc
