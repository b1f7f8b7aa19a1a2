// The scalar functions of the integer type S. SIGNED is 0 or 1. WRAPPING is an unsigned type that
// holds it and does not promote to int, so that overflow wraps.

TC_FN T OP(wrap)(WRAPPING x) { return sizeof(T) == 2 ? (T)tc_low_half((uint32_t)x) : (T)x; }

TC_FN T OP(add)(T a, T b) { return OP(wrap)((WRAPPING)a + (WRAPPING)b); }
TC_FN T OP(subtract)(T a, T b) { return OP(wrap)((WRAPPING)a - (WRAPPING)b); }
TC_FN T OP(multiply)(T a, T b) { return OP(wrap)((WRAPPING)a * (WRAPPING)b); }
TC_FN T OP(negative)(T x) { return OP(subtract)(0, x); }

TC_FN T OP(where)(tc_b8 condition, T a, T b) {
    T chosen = condition ? a : b;
    return SIGNED && sizeof(T) <= 4 ? (T)tc_chosen((int32_t)chosen) : chosen;
}

TC_FN T OP(maximum)(T a, T b) { return OP(where)(a > b, a, b); }
TC_FN T OP(minimum)(T a, T b) { return OP(where)(a < b, a, b); }

TC_FN T OP(bitwise_invert)(T x) { return (T)~x; }
TC_FN T OP(bitwise_and)(T a, T b) { return a & b; }
TC_FN T OP(bitwise_or)(T a, T b) { return a | b; }
TC_FN T OP(bitwise_xor)(T a, T b) { return a ^ b; }

// A negative count shifts everything out, as one beyond the width does.
TC_FN T OP(bitwise_left_shift)(T x, T count) {
    return (WRAPPING)count < 8 * sizeof(T) ? (T)((WRAPPING)x << count) : 0;
}

#if SIGNED

TC_FN T OP(bitwise_right_shift)(T x, T count) {
    const WRAPPING widest = 8 * sizeof(T) - 1;
    return (T)(x >> ((WRAPPING)count < widest ? (WRAPPING)count : widest));
}

TC_FN T OP(abs)(T x) { return x < 0 ? OP(negative)(x) : x; }
TC_FN T OP(sign)(T x) { return (T)((x > 0) - (x < 0)); }

TC_FN T OP(floor_divide)(T a, T b) {
    if (b == 0 || b == -1) return OP(multiply)(a, b);
    return (T)(a / b - (a % b != 0 && (a ^ b) < 0));
}

TC_FN T OP(remainder)(T a, T b) {
    if (b == 0 || b == -1) return 0;
    T rest = (T)(a % b);
    return rest != 0 && (rest ^ b) < 0 ? (T)(rest + b) : rest;
}

TC_FN T OP(fmod)(T a, T b) { return b == 0 || b == -1 ? 0 : (T)(a % b); }

#else

TC_FN T OP(bitwise_right_shift)(T x, T count) {
    return count < 8 * sizeof(T) ? (T)(x >> count) : 0;
}

TC_FN T OP(abs)(T x) { return x; }
TC_FN T OP(sign)(T x) { return x != 0; }
TC_FN T OP(floor_divide)(T a, T b) { return b == 0 ? 0 : (T)(a / b); }
TC_FN T OP(remainder)(T a, T b) { return b == 0 ? 0 : (T)(a % b); }
TC_FN T OP(fmod)(T a, T b) { return OP(remainder)(a, b); }

#endif

// Of the lowest value too, which `abs` leaves negative.
TC_FN WRAPPING OP(magnitude)(T x) { return x > 0 ? (WRAPPING)x : 0 - (WRAPPING)x; }

TC_FN T OP(gcd)(T a, T b) {
    WRAPPING larger = OP(magnitude)(a), smaller = OP(magnitude)(b);
    while (smaller != 0) {
        WRAPPING rest = larger % smaller;
        larger = smaller;
        smaller = rest;
    }
    return OP(wrap)(larger);
}

TC_FN T OP(reciprocal)(T x) { return OP(abs)(x) == 1 ? x : 0; }

// A negative exponent counts as a large one; the core raises for it.
TC_FN T OP(pow)(T base, T exponent) {
    WRAPPING power = 1, factor = (WRAPPING)base;
    for (WRAPPING rest = (WRAPPING)exponent; rest != 0; rest >>= 1) {
        if (rest & 1) power *= factor;
        factor *= factor;
    }
    return (T)power;
}

TC_FN T OP(ceil)(T x) { return x; }
TC_FN T OP(floor)(T x) { return x; }
TC_FN T OP(round)(T x) { return x; }
TC_FN T OP(trunc)(T x) { return x; }

TC_FN tc_b8 OP(isfinite)(T x) { return (void)x, 1; }
TC_FN tc_b8 OP(isinf)(T x) { return (void)x, 0; }
TC_FN tc_b8 OP(isnan)(T x) { return (void)x, 0; }

#include "ops/ordered.inc"

#undef S
#undef SIGNED
#undef WRAPPING
