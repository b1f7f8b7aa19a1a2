// The scalar functions of the complex type S, whose parts have the suffix PART. EPSILON and
// MIN_NORMAL describe that type, and MAX_EXP_ARGUMENT is the last integer with a finite exp in it.

#define R TC_PASTE(tc_, PART)
#define RE(name) TC_PASTE(tc_##name##_, PART)
#define ADD RE(add)
#define SUB RE(subtract)
#define MUL RE(multiply)

TC_FN T OP(make)(R re, R im) {
    T z = {re, im};
    return z;
}

TC_FN tc_b8 OP(b8_from)(T z) { return (z.re != 0) | (z.im != 0); }

#define REAL(z) (z).re
#define IMAG(z) (z).im
#define VIA PART
#define TO_F16(z) RE(nearest_f16)((z).re)
#include "ops/cast.inc"

TC_FN tc_b8 OP(isfinite)(T z) { return RE(isfinite)(z.re) & RE(isfinite)(z.im); }
TC_FN tc_b8 OP(isinf)(T z) { return RE(isinf)(z.re) | RE(isinf)(z.im); }
TC_FN tc_b8 OP(isnan)(T z) { return RE(isnan)(z.re) | RE(isnan)(z.im); }

// The order is lexicographic, and a NaN in any part is unordered.
TC_FN tc_b8 OP(equal)(T a, T b) { return (a.re == b.re) & (a.im == b.im); }
TC_FN tc_b8 OP(not_equal)(T a, T b) { return !OP(equal)(a, b); }

TC_FN tc_b8 OP(less)(T a, T b) {
    return a.re == b.re ? a.im < b.im : a.re < b.re && a.im == a.im && b.im == b.im;
}

TC_FN tc_b8 OP(less_equal)(T a, T b) { return OP(less)(a, b) | OP(equal)(a, b); }
TC_FN tc_b8 OP(greater)(T a, T b) { return OP(less)(b, a); }
TC_FN tc_b8 OP(greater_equal)(T a, T b) { return OP(less_equal)(b, a); }

TC_FN T OP(where)(tc_b8 condition, T a, T b) {
    return OP(make)(condition ? a.re : b.re, condition ? a.im : b.im);
}

TC_FN T OP(maximum)(T a, T b) { return OP(where)(OP(isnan)(a) | OP(less_equal)(b, a), a, b); }
TC_FN T OP(minimum)(T a, T b) { return OP(where)(OP(isnan)(a) | OP(less_equal)(a, b), a, b); }
TC_FN T OP(fmax)(T a, T b) { return OP(where)(OP(isnan)(b) | OP(less_equal)(b, a), a, b); }
TC_FN T OP(fmin)(T a, T b) { return OP(where)(OP(isnan)(b) | OP(less_equal)(a, b), a, b); }
TC_FN T OP(clip)(T z, T low, T high) { return OP(minimum)(OP(maximum)(z, low), high); }

TC_FN T OP(positive)(T z) { return z; }
TC_FN T OP(negative)(T z) { return OP(make)(-z.re, -z.im); }
TC_FN T OP(conj)(T z) { return OP(make)(z.re, -z.im); }
TC_FN T OP(round)(T z) { return OP(make)(RE(round)(z.re), RE(round)(z.im)); }
TC_FN R OP(abs)(T z) { return RE(hypot)(z.re, z.im); }
TC_FN T OP(add)(T a, T b) { return OP(make)(ADD(a.re, b.re), ADD(a.im, b.im)); }
TC_FN T OP(subtract)(T a, T b) { return OP(make)(SUB(a.re, b.re), SUB(a.im, b.im)); }
TC_FN T OP(scale)(T z, R factor) { return OP(make)(MUL(z.re, factor), MUL(z.im, factor)); }

TC_FN T OP(multiply)(T a, T b) {
    return OP(make)(RE(add_product)(a.re, b.re, -MUL(a.im, b.im)),
                    RE(add_product)(a.re, b.im, MUL(a.im, b.re)));
}

// Rounds all four terms, so that those of conjugates cancel.
TC_FN T OP(product)(T a, T b) {
    return OP(make)(SUB(MUL(a.re, b.re), MUL(a.im, b.im)), ADD(MUL(a.re, b.im), MUL(a.im, b.re)));
}

TC_FN T OP(square)(T z) { return OP(multiply)(z, z); }

// Smith's method: dividing through by the larger part of b avoids squaring it.
TC_FN T OP(divide)(T a, T b) {
    if (b.re == 0 && b.im == 0) return OP(scale)(a, TC_INFINITY);
    bool wide = RE(abs)(b.re) >= RE(abs)(b.im);
    R larger = wide ? b.re : b.im, smaller = wide ? b.im : b.re;
    R ratio = smaller / larger;
    R divisor = ADD(larger, MUL(smaller, ratio));
    T scaled = OP(scale)(a, ratio);
    R re = wide ? ADD(a.re, scaled.im) : ADD(scaled.re, a.im);
    R im = wide ? SUB(a.im, scaled.re) : SUB(scaled.im, a.re);
    return OP(make)(re / divisor, im / divisor);
}

TC_FN T OP(reciprocal)(T z) {
    bool wide = RE(abs)(z.re) >= RE(abs)(z.im);
    R larger = wide ? z.re : z.im, smaller = wide ? z.im : z.re;
    R ratio = smaller / larger;
    R divisor = ADD(larger, MUL(smaller, ratio));
    return OP(make)((wide ? 1 : ratio) / divisor, -(wide ? ratio : 1) / divisor);
}

#include "ops/complex_math.inc"

TC_FN T OP(xlogy)(T x, T y) {
    return !OP(b8_from)(x) && !OP(isnan)(y) ? OP(make)(0, 0) : OP(product)(x, OP(log)(y));
}

#undef R
#undef RE
#undef ADD
#undef SUB
#undef MUL
#undef S
#undef PART
#undef EPSILON
#undef MIN_NORMAL
#undef MAX_EXP_ARGUMENT
