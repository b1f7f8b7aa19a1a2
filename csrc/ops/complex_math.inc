// The elementary functions of a complex type: the second half of complex.inc. Branch cuts, signed
// zeros and infinities are those of C99's Annex G.

#define LN2 ((R)0.693147180559945309417)
#define HALF_PI ((R)1.57079632679489661923)
#define HALF ((R)0.5)
#define QUARTER ((R)0.25)

// i conj(z). For an odd f, swap(f(swap(z))) is -i f(i z), with the signs of zeros intact.
TC_FN T OP(swap)(T z) { return OP(make)(z.im, z.re); }

TC_FN bool OP(exceeds)(T z, R bound) { return RE(abs)(z.re) > bound || RE(abs)(z.im) > bound; }

// The number whose square scales z so that abs(z) neither overflows nor is subnormal.
TC_FN R OP(safe_root)(T z) {
    if (OP(exceeds)(z, 1 / MIN_NORMAL)) return HALF;
    return OP(exceeds)(z, 4 * MIN_NORMAL) ? 1 : 1 / EPSILON;
}

TC_FN_OUTLINE T OP(sign)(T z) {
    if (OP(isnan)(z) || (RE(isinf)(z.re) && RE(isinf)(z.im))) return OP(make)(TC_NAN, TC_NAN);
    if (RE(isinf)(z.re)) return OP(make)(RE(sign)(z.re), 0);
    if (RE(isinf)(z.im)) return OP(make)(0, RE(sign)(z.im));
    if (z.re == 0 && z.im == 0) return OP(make)(0, 0);
    z = OP(scale)(z, RE(square)(OP(safe_root)(z)));
    R length = OP(abs)(z);
    return OP(make)(z.re / length, z.im / length);
}

TC_FN_OUTLINE T OP(sqrt)(T z) {
    if (RE(isinf)(z.im)) return OP(make)(TC_INFINITY, z.im);
    if (z.re == 0 && z.im == 0) return OP(make)(0, z.im);
    R root = OP(safe_root)(z);
    T scaled = OP(scale)(z, RE(square)(root));
    R larger = RE(sqrt)(MUL(HALF, ADD(RE(abs)(scaled.re), OP(abs)(scaled)))) / root;
    R smaller = RE(abs)(z.im) / ADD(larger, larger);
    if (z.re < 0) return OP(make)(smaller, RE(copysign)(larger, z.im));
    return OP(make)(larger, RE(copysign)(smaller, z.im));
}

TC_FN_OUTLINE T OP(cis)(R angle) { return OP(make)(RE(cos)(angle), RE(sin)(angle)); }

// z factor exp(x), which may be finite although exp(x) is not.
TC_FN_OUTLINE T OP(scale_by_exp)(T z, R factor, R x) {
    for (int i = 0; i < 2 && x > MAX_EXP_ARGUMENT; i++) {
        z = OP(scale)(z, MUL(factor, RE(exp)(MAX_EXP_ARGUMENT)));
        factor = 1;
        x = SUB(x, MAX_EXP_ARGUMENT);
    }
    return OP(scale)(z, MUL(factor, RE(exp)(x)));
}

TC_FN_OUTLINE T OP(exp)(T z) {
    if (z.im == 0) return OP(make)(RE(exp)(z.re), z.im);
    if (RE(isinf)(z.re) && !RE(isfinite)(z.im))
        return z.re > 0 ? OP(make)(z.re, TC_NAN) : OP(make)(0, RE(copysign)(0, z.im));
    return OP(scale_by_exp)(OP(cis)(z.im), 1, z.re);
}

// The whole part of the exponent scales exactly, in two halves that cannot overflow early.
TC_FN_OUTLINE T OP(exp2)(T z) {
    const R ln2 = (R)0.693147180559945309417;
    if (z.im == 0) return OP(make)(RE(exp2)(z.re), z.im);
    R half = RE(abs)(z.re) < MUL(2, MAX_EXP_ARGUMENT) ? RE(trunc)(MUL(HALF, z.re)) : 0;
    T rest = OP(exp)(OP(scale)(OP(make)(SUB(z.re, ADD(half, half)), z.im), ln2));
    return OP(scale)(OP(scale)(rest, RE(exp2)(half)), RE(exp2)(half));
}

TC_FN_OUTLINE T OP(expm1)(T z) {
    if (z.im == 0) return OP(make)(ADD(RE(expm1)(z.re), 0), z.im); // never -0
    if (RE(abs)(z.re) > 1) {
        T power = OP(exp)(z);
        return OP(make)(SUB(power.re, 1), power.im);
    }
    T unit = OP(cis)(z.im);
    R versine = unit.re > 0 ? RE(square)(unit.im) / ADD(1, unit.re) : SUB(1, unit.re);
    return OP(make)(SUB(MUL(RE(expm1)(z.re), unit.re), versine), MUL(RE(exp)(z.re), unit.im));
}

TC_FN_OUTLINE R OP(log_abs)(T z) {
    R factor = RE(square)(OP(safe_root)(z));
    R length = OP(abs)(OP(scale)(z, factor));
    if (factor != 1) return SUB(RE(log)(length), RE(log)(factor));
    if (!(length > (R)0.75 && length < (R)1.5)) return RE(log)(length);
    R x = RE(abs)(z.re), y = RE(abs)(z.im);
    R larger = x > y ? x : y, smaller = x > y ? y : x;
    return MUL(HALF, RE(log1p)(ADD(MUL(SUB(larger, 1), ADD(larger, 1)), RE(square)(smaller))));
}

TC_FN_OUTLINE R OP(angle)(R re, R im) { return RE(atan2)(im, re); }

TC_FN T OP(log)(T z) { return OP(make)(OP(log_abs)(z), OP(angle)(z.re, z.im)); }
TC_FN T OP(log2)(T z) { return OP(scale)(OP(log)(z), (R)1.44269504088896340736); }
TC_FN T OP(log10)(T z) { return OP(scale)(OP(log)(z), (R)0.434294481903251827651); }

TC_FN_OUTLINE T OP(log1p)(T z) {
    R shifted = ADD(1, z.re);
    if (OP(exceeds)(z, HALF)) return OP(log)(OP(make)(shifted, z.im));
    R excess = ADD(MUL(z.re, ADD(2, z.re)), RE(square)(z.im));
    return OP(make)(MUL(HALF, RE(log1p)(excess)), OP(angle)(shifted, z.im));
}

TC_FN T OP(whole_power)(T base, int exponent) {
    for (; exponent % 2 == 0; exponent /= 2)
        base = OP(product)(base, base);
    T power = base;
    while ((exponent /= 2) != 0) {
        base = OP(product)(base, base);
        if (exponent % 2 != 0) power = OP(product)(power, base);
    }
    return power;
}

// Small whole exponents multiply, as in NumPy, which keeps Gaussian integers exact. The others go
// through complex128, since exp magnifies the error of its argument.
TC_FN_OUTLINE T OP(pow)(T a, T b) {
    if (b.re == 0 && b.im == 0) return OP(make)(1, 0);
    if (a.re == 0 && a.im == 0) return b.re > 0 ? OP(make)(0, 0) : OP(make)(TC_NAN, TC_NAN);
    if (b.im == 0 && RE(abs)(b.re) < 100 && b.re == RE(trunc)(b.re)) {
        T power = OP(whole_power)(a, (int)RE(abs)(b.re));
        return b.re < 0 ? OP(divide)(OP(make)(1, 0), power) : power;
    }
    tc_c128 power = tc_exp_c128(tc_product_c128(OP(c128_from)(b), tc_log_c128(OP(c128_from)(a))));
    return OP(make)((R)power.re, (R)power.im);
}

TC_FN_OUTLINE T OP(cosh)(T z) {
    R sign = RE(copysign)(1, z.re);
    if (z.im == 0) return OP(make)(RE(cosh)(z.re), MUL(sign, z.im));
    if (!RE(isfinite)(z.im))
        return OP(make)(RE(isinf)(z.re) ? TC_INFINITY : TC_NAN, z.re == 0 ? 0 : TC_NAN);
    T unit = OP(cis)(z.im);
    if (RE(abs)(z.re) > MAX_EXP_ARGUMENT)
        return OP(scale_by_exp)(OP(make)(unit.re, MUL(sign, unit.im)), HALF, RE(abs)(z.re));
    return OP(make)(MUL(RE(cosh)(z.re), unit.re), MUL(RE(sinh)(z.re), unit.im));
}

TC_FN_OUTLINE T OP(sinh)(T z) {
    if (z.im == 0) return OP(make)(RE(sinh)(z.re), z.im);
    if (!RE(isfinite)(z.im))
        return OP(make)(z.re == 0 ? z.re : RE(isinf)(z.re) ? TC_INFINITY : TC_NAN, TC_NAN);
    T unit = OP(cis)(z.im);
    if (RE(abs)(z.re) > MAX_EXP_ARGUMENT) {
        unit.re = z.re < 0 ? -unit.re : unit.re;
        return OP(scale_by_exp)(unit, HALF, RE(abs)(z.re));
    }
    return OP(make)(MUL(RE(sinh)(z.re), unit.re), MUL(RE(cosh)(z.re), unit.im));
}

TC_FN_OUTLINE T OP(tanh)(T z) {
    if (z.im == 0) return OP(make)(RE(tanh)(z.re), z.im);
    if (RE(isinf)(z.re)) return OP(make)(RE(sign)(z.re), RE(copysign)(0, z.im));
    if (!RE(isfinite)(z.im)) return OP(make)(z.re == 0 ? z.re : TC_NAN, TC_NAN);
    T unit = OP(cis)(z.im);
    R wave = MUL(unit.re, unit.im);
    if (RE(abs)(z.re) > 20) { // the real part has reached 1, and the squares below may overflow
        R decay = MUL(2, RE(exp)(-RE(abs)(z.re)));
        return OP(make)(RE(sign)(z.re), MUL(MUL(wave, decay), decay));
    }
    R odd = RE(sinh)(z.re);
    R divisor = ADD(RE(square)(odd), RE(square)(unit.re));
    return OP(make)(MUL(odd, RE(sqrt)(ADD(1, RE(square)(odd)))) / divisor, wave / divisor);
}

TC_FN T OP(cos)(T z) { return OP(cosh)(OP(make)(-z.im, z.re)); }
TC_FN T OP(sin)(T z) { return OP(swap)(OP(sinh)(OP(swap)(z))); }
TC_FN T OP(tan)(T z) { return OP(swap)(OP(tanh)(OP(swap)(z))); }

// Kahan's formulas, from the roots of 1 - z and 1 + z, in which nothing cancels. Far from the
// origin, where their products could overflow, the 1 no longer counts.
TC_FN_OUTLINE T OP(asin)(T z) {
    if (OP(exceeds)(z, 1 / EPSILON)) {
        R height = ADD(OP(log_abs)(z), LN2);
        R angle = z.re == 0 ? z.re : OP(angle)(RE(abs)(z.im), z.re);
        return OP(make)(angle, RE(copysign)(height, z.im));
    }
    T below = OP(sqrt)(OP(make)(SUB(1, z.re), -z.im));
    T above = OP(sqrt)(OP(make)(ADD(1, z.re), z.im));
    R angle = z.re == 0 ? z.re : OP(angle)(OP(product)(below, above).re, z.re);
    return OP(make)(angle, RE(asinh)(OP(product)(OP(conj)(below), above).im));
}

TC_FN_OUTLINE T OP(acos)(T z) {
    if (OP(exceeds)(z, 1 / EPSILON)) {
        R height = ADD(OP(log_abs)(z), LN2);
        return OP(make)(OP(angle)(z.re, RE(abs)(z.im)), -RE(copysign)(height, z.im));
    }
    T below = OP(sqrt)(OP(make)(SUB(1, z.re), -z.im));
    T above = OP(sqrt)(OP(make)(ADD(1, z.re), z.im));
    R angle = z.re == 0 ? HALF_PI : MUL(2, OP(angle)(above.re, below.re));
    return OP(make)(angle, RE(asinh)(OP(product)(OP(conj)(above), below).im));
}

TC_FN_OUTLINE T OP(atanh)(T z) {
    if (RE(isnan)(z.re) && !RE(isinf)(z.im)) return OP(make)(z.re, z.re);
    if (OP(exceeds)(z, 1 / EPSILON)) {
        R length = OP(abs)(z);
        R re = RE(isinf)(length) ? RE(copysign)(0, z.re) : z.re / length / length;
        return OP(make)(re, RE(isnan)(z.im) ? z.im : RE(copysign)(HALF_PI, z.im));
    }
    R x = RE(abs)(z.re), y = RE(abs)(z.im);
    R gap = SUB(1, x), re = 0;
    if (gap == 0 && y < EPSILON) { // beside the pole, where the square of y may underflow
        re = MUL(HALF, SUB(LN2, RE(log)(y)));
    } else if (x != 0) {
        re = MUL(QUARTER, RE(log1p)(MUL(4, x) / ADD(RE(square)(gap), RE(square)(y))));
    }
    R angle = OP(angle)(SUB(MUL(gap, ADD(1, x)), RE(square)(y)), MUL(2, z.im));
    return OP(make)(RE(copysign)(re, z.re), MUL(HALF, angle));
}

TC_FN T OP(asinh)(T z) { return OP(swap)(OP(asin)(OP(swap)(z))); }
TC_FN T OP(atan)(T z) { return OP(swap)(OP(atanh)(OP(swap)(z))); }

TC_FN T OP(acosh)(T z) {
    T w = OP(acos)(z);
    return OP(make)(RE(abs)(w.im), RE(copysign)(w.re, z.im));
}

#undef LN2
#undef HALF_PI
#undef HALF
#undef QUARTER
