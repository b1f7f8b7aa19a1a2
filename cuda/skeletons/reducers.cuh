// What each reduction does with its elements. A reducer has
//
//   identity(), lift(x, position)   a State of no element, and of one
//   append(a, b)                    joins two states, where all of b's elements come after a's
//   combine(a, b)                   joins any two
//   finish(state, divisor)          the result
//   Across, resume(state, start)    the reducer that joins chunks, and a chunk's state in its terms
#pragma once

#include "cuda/skeletons/space.cuh"
#include "ops/scalar.h"

// Gathers a dtype's scalar functions under fixed names. It sums in TOTAL, for a result in SUM, and
// is compared in KEY.
#define TC_DEFINE_ELEMENT(name, S, TOTAL, SUM, KEY)                                                \
    struct name {                                                                                  \
        using T = tc_##S;                                                                          \
        using Total = tc_##TOTAL;                                                                  \
        using Sum = tc_##SUM;                                                                      \
        using Key = tc_##KEY;                                                                      \
        TC_FN Total total(T x) { return tc_##TOTAL##_from_##S(x); }                                \
        TC_FN Sum sum(Total x) { return tc_##SUM##_from_##TOTAL(x); }                              \
        TC_FN Total add(Total a, Total b) { return tc_add_##TOTAL(a, b); }                         \
        TC_FN Total multiply(Total a, Total b) { return tc_multiply_##TOTAL(a, b); }               \
        TC_FN Key key(T x) { return tc_##KEY##_from_##S(x); }                                      \
        TC_FN T value(Key x) { return tc_##S##_from_##KEY(x); }                                    \
        TC_FN Key maximum(Key a, Key b) { return tc_maximum_##KEY(a, b); }                         \
        TC_FN Key minimum(Key a, Key b) { return tc_minimum_##KEY(a, b); }                         \
        TC_FN bool at_most(Key a, Key b) { return tc_less_equal_##KEY(a, b); }                     \
        TC_FN bool is_nan(Key x) { return tc_isnan_##KEY(x); }                                     \
    }

namespace tc {

template <class T>
struct Limits {
    TC_FN T extreme(bool high) {
        uint64_t sign = T(-1) < T(1) ? 1ull << (8 * sizeof(T) - 1) : 0;
        return T(high ? ~sign : sign);
    }
    TC_FN T divided(T x, int64_t) { return x; }
};

template <class T>
struct RealLimits {
    TC_FN T extreme(bool high) { return high ? TC_INFINITY : -TC_INFINITY; }
    TC_FN T divided(T x, int64_t count) { return x / T(count); }
};

template <class T, class Part>
struct ComplexLimits {
    TC_FN T extreme(bool high) {
        return {RealLimits<Part>::extreme(high), RealLimits<Part>::extreme(high)};
    }
    TC_FN T divided(T x, int64_t count) { return {x.re / Part(count), x.im / Part(count)}; }
};

template <>
struct Limits<float> : RealLimits<float> {};
template <>
struct Limits<double> : RealLimits<double> {};
template <>
struct Limits<tc_c64> : ComplexLimits<tc_c64, float> {};
template <>
struct Limits<tc_c128> : ComplexLimits<tc_c128, double> {};

template <class E, bool Multiplies>
struct Accumulate {
    using In = typename E::T;
    using State = typename E::Total;
    using Out = typename E::Sum;
    using Across = Accumulate;

    TC_FN State identity() { return State{Multiplies}; }
    TC_FN State lift(In x, int) { return E::total(x); }
    TC_FN State combine(State a, State b) { return Multiplies ? E::multiply(a, b) : E::add(a, b); }
    TC_FN State append(State a, State b) { return combine(a, b); }
    TC_FN State resume(State state, int64_t) { return state; }
    TC_FN Out finish(State state, int64_t divisor) {
        return E::sum(!Multiplies && divisor ? Limits<State>::divided(state, divisor) : state);
    }
};

template <class E, bool High>
struct Extreme {
    using In = typename E::T;
    using State = typename E::Key;
    using Out = In;
    using Across = Extreme;

    TC_FN State identity() { return Limits<State>::extreme(!High); }
    TC_FN State lift(In x, int) { return E::key(x); }
    TC_FN State combine(State a, State b) { return High ? E::maximum(a, b) : E::minimum(a, b); }
    TC_FN State append(State a, State b) { return combine(a, b); }
    TC_FN State resume(State state, int64_t) { return state; }
    TC_FN Out finish(State state, int64_t) { return E::value(state); }
};

// Positions count from the start of a chunk, so 32 bits do until chunks are joined.
template <class E, bool High, class Position = int>
struct FirstExtreme {
    using In = typename E::T;
    using Key = typename E::Key;
    struct State {
        Key key;
        Position position;
    };
    using Out = int64_t;
    using Across = FirstExtreme<E, High, int64_t>;

    // If no element beats the identity then all equal it, and position 0 is right.
    TC_FN State identity() { return {Limits<Key>::extreme(!High), 0}; }
    TC_FN State lift(In x, int position) { return {E::key(x), position}; }

    TC_FN bool beats(Key b, Key a) {
        bool no_better = High ? E::at_most(b, a) : E::at_most(a, b);
        // Complex numbers order by their real parts even if an imaginary one is NaN.
        return (!no_better | (sizeof(Key) > 4 && E::is_nan(b))) & !E::is_nan(a);
    }
    TC_FN State pick(bool second, State a, State b) {
        return {second ? b.key : a.key, second ? b.position : a.position};
    }
    TC_FN State append(State a, State b) { return pick(beats(b.key, a.key), a, b); }
    TC_FN State combine(State a, State b) {
        return pick(b.position < a.position ? !beats(a.key, b.key) : beats(b.key, a.key), a, b);
    }
    TC_FN typename Across::State resume(State state, int64_t start) {
        return {state.key, start + state.position};
    }
    TC_FN Out finish(State state, int64_t) { return state.position; }
};

// By the names in tc_reduction_names.
template <class E>
using reduce_sum = Accumulate<E, false>;
template <class E>
using reduce_mean = Accumulate<E, false>;
template <class E>
using reduce_prod = Accumulate<E, true>;
template <class E>
using reduce_min = Extreme<E, false>;
template <class E>
using reduce_max = Extreme<E, true>;
template <class E>
using reduce_argmin = FirstExtreme<E, false>;
template <class E>
using reduce_argmax = FirstExtreme<E, true>;

} // namespace tc
