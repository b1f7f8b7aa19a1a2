// The scalar functions of float32 or float64, whose suffix is S. MATH(name) is the C library's
// function for the type. Sums and products go through add, subtract and multiply, which never
// contract. Half types get theirs from float32's.

TC_FN T OP(acos)(T x) { return MATH(acos)(x); }
TC_FN T OP(acosh)(T x) { return MATH(acosh)(x); }
TC_FN T OP(asin)(T x) { return MATH(asin)(x); }
TC_FN T OP(asinh)(T x) { return MATH(asinh)(x); }
TC_FN T OP(atan)(T x) { return MATH(atan)(x); }
TC_FN T OP(atanh)(T x) { return MATH(atanh)(x); }
TC_FN T OP(cbrt)(T x) { return MATH(cbrt)(x); }
TC_FN T OP(ceil)(T x) { return MATH(ceil)(x); }
TC_FN T OP(cos)(T x) { return MATH(cos)(x); }
TC_FN T OP(cosh)(T x) { return MATH(cosh)(x); }
TC_FN T OP(exp2)(T x) { return MATH(exp2)(x); }
TC_FN T OP(expm1)(T x) { return MATH(expm1)(x); }
TC_FN T OP(floor)(T x) { return MATH(floor)(x); }
TC_FN T OP(log10)(T x) { return MATH(log10)(x); }
TC_FN T OP(log1p)(T x) { return MATH(log1p)(x); }
TC_FN T OP(log2)(T x) { return MATH(log2)(x); }
TC_FN T OP(sin)(T x) { return MATH(sin)(x); }
TC_FN T OP(sinh)(T x) { return MATH(sinh)(x); }
TC_FN T OP(sqrt)(T x) { return MATH(sqrt)(x); }
TC_FN T OP(tan)(T x) { return MATH(tan)(x); }
TC_FN T OP(trunc)(T x) { return MATH(trunc)(x); }
TC_FN T OP(abs)(T x) { return MATH(fabs)(x); }
TC_FN T OP(round)(T x) { return MATH(rint)(x); }
TC_FN T OP(atan2)(T y, T x) { return MATH(atan2)(y, x); }
TC_FN T OP(copysign)(T a, T b) { return MATH(copysign)(a, b); }
TC_FN T OP(fmod)(T a, T b) { return MATH(fmod)(a, b); }
TC_FN T OP(nextafter)(T a, T b) { return MATH(nextafter)(a, b); }

TC_FN T OP(negative)(T x) { return -x; }
TC_FN T OP(where)(tc_b8 condition, T a, T b) { return condition ? a : b; }
TC_FN T OP(divide)(T a, T b) { return a / b; }
TC_FN T OP(reciprocal)(T x) { return 1 / x; }

TC_FN tc_b8 OP(isfinite)(T x) { return OP(abs)(x) < TC_INFINITY; }
TC_FN tc_b8 OP(isinf)(T x) { return OP(abs)(x) == TC_INFINITY; }
TC_FN tc_b8 OP(isnan)(T x) { return x != x; }
TC_FN tc_b8 OP(signbit)(T x) { return (tc_b8)(OP(bits_of)(x) >> (8 * sizeof(T) - 1)); }

TC_FN T OP(sign)(T x) {
    T unit = x == 0 ? 0 : OP(copysign)(1, x);
    return x != x ? x : unit;
}

// The exponential never overflows, so the lower tail keeps its digits down to the subnormals.
TC_FN T OP(sigmoid)(T x) {
    T decay = OP(exp)(-OP(abs)(x));
    return OP(multiply)(x < 0 ? decay : 1, OP(reciprocal)(OP(add)(1, decay)));
}

TC_FN T OP(logaddexp)(T a, T b) {
    T gap = a == b ? 0 : OP(abs)(OP(subtract)(a, b)); // equal infinities have no difference
    return OP(add)(a > b ? a : b, OP(log1p)(OP(exp)(-gap)));
}

TC_FN T OP(remainder)(T a, T b) {
    T rest = MATH(fmod)(a, b);
    if (rest == 0) return OP(copysign)(0, b);
    return (rest < 0) != (b < 0) ? OP(add)(rest, b) : rest;
}

// Derived from the exact remainder: floor(a / b) is one too high where the quotient rounds up.
TC_FN T OP(floor_divide)(T a, T b) {
    if (b == 0) return a / b;
    T rest = MATH(fmod)(a, b);
    T quotient = OP(subtract)(a, rest) / b;
    if (rest != 0 && (rest < 0) != (b < 0)) quotient = OP(subtract)(quotient, 1);
    if (quotient == 0) return OP(copysign)(0, a / b);
    T whole = OP(floor)(quotient);
    return OP(subtract)(quotient, whole) > (T)0.5 ? OP(add)(whole, 1) : whole;
}

// Casts to integers give what x86 gives: the lowest value for NaN and anything out of range, and
// narrower types wrap.
TC_FN int32_t OP(truncate_32)(T x) { return (int32_t)(OP(abs)(x) < (T)0x1p31 ? x : (T)-0x1p31); }
TC_FN int64_t OP(truncate_64)(T x) { return (int64_t)(OP(abs)(x) < (T)0x1p63 ? x : (T)-0x1p63); }

TC_FN uint64_t OP(truncate_u64)(T x) {
    bool upper = x >= (T)0x1p63;
    int64_t lower = OP(truncate_64)(upper ? OP(subtract)(x, (T)0x1p63) : x);
    return (uint64_t)lower ^ ((uint64_t)upper << 63);
}

TC_FN tc_f16 OP(nearest_f16)(T x) {
    return sizeof(T) == sizeof(float) ? tc_narrow_f16((float)x) : tc_narrow_double_f16(x);
}

#include "ops/power.inc"
#include "ops/special.inc"

#define VIA S
#define TO_F16 OP(nearest_f16)
#include "ops/ordered.inc"

#undef S
#undef MATH
