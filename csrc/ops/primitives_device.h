// The primitives of scalar.h on the GPU. Included by prelude.h.
#pragma once

TC_FN uint32_t tc_bits_of_f32(float x) { return __float_as_uint(x); }
TC_FN uint64_t tc_bits_of_f64(double x) { return (uint64_t)__double_as_longlong(x); }
TC_FN float tc_f32_of_bits(uint32_t bits) { return __uint_as_float(bits); }

// These intrinsics never contract, so fusing operators cannot change a result.
TC_FN float tc_add_f32(float a, float b) { return __fadd_rn(a, b); }
TC_FN float tc_subtract_f32(float a, float b) { return __fsub_rn(a, b); }
TC_FN float tc_multiply_f32(float a, float b) { return __fmul_rn(a, b); }
TC_FN double tc_add_f64(double a, double b) { return __dadd_rn(a, b); }
TC_FN double tc_subtract_f64(double a, double b) { return __dsub_rn(a, b); }
TC_FN double tc_multiply_f64(double a, double b) { return __dmul_rn(a, b); }

TC_FN float tc_exp_f32(float x) { return expf(x); }
TC_FN float tc_log_f32(float x) { return logf(x); }
TC_FN float tc_tanh_f32(float x) { return tanhf(x); }
TC_FN float tc_hypot_f32(float a, float b) { return hypotf(a, b); }

// The library's pow is slow enough that the shortcuts of power.inc pay.
#define TC_SHORTENS_POW 1

// 2^(b log2 a) within 2 ulp. Returns false unless a and the result are normal and positive, and b
// is so small that a logarithm of 26 bits will do.
TC_FN bool tc_short_pow_f32(float a, float b, float *power) {
    if (!(tc_bits_of_f32(a) - 0x800000 < 0x7f000000 && fabsf(b) <= 8)) return false;
    // a = 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    uint32_t scale = (tc_bits_of_f32(a) - 0x3f3504f3) & 0xff800000;
    float e = (float)((int32_t)scale >> 23);
    float f = tc_subtract_f32(tc_f32_of_bits(tc_bits_of_f32(a) - scale), 1);
    // log2(1 + f) = f (log2_e + series) = high + low. Both polynomials are minimax fits.
    const float log2_e = 1.44269502f;
    float series = fmaf(-0.109778069f, f, 0.188489765f);
    series = fmaf(series, f, -0.192396671f);
    series = fmaf(series, f, 0.204275832f);
    series = fmaf(series, f, -0.23938489f);
    series = fmaf(series, f, 0.288579673f);
    series = fmaf(series, f, -0.36070925f);
    series = fmaf(series, f, 0.480898142f);
    series = fmaf(series, f, -0.721347153f);
    series = fmaf(series, f, 1.92168521e-08f);
    float tail = tc_multiply_f32(f, series), high = fmaf(f, log2_e, tail);
    float low = tc_add_f32(fmaf(f, log2_e, -high), tail);
    // b log2 a = n + r, with n whole and r at most 1/2.
    const float rounder = 0x1.8p23f; // adding it leaves an integer in the low bits
    float shifted = fmaf(b, tc_add_f32(e, high), rounder), n = tc_subtract_f32(shifted, rounder);
    float r = fmaf(b, low, fmaf(b, high, fmaf(b, e, -n)));
    float slope = fmaf(0.000153289438f, r, 0.00133909762f);
    slope = fmaf(slope, r, 0.00961850025f);
    slope = fmaf(slope, r, 0.0555035956f);
    slope = fmaf(slope, r, 0.240226477f);
    slope = fmaf(slope, r, 0.693147182f);
    *power = tc_f32_of_bits(tc_bits_of_f32(fmaf(slope, r, 1)) + (tc_bits_of_f32(shifted) << 23));
    return fabsf(n) <= 125;
}

TC_FN bool tc_short_pow_f64(double, double, double *) { return false; }

// Both ways put -0 below 0, since Turing's PTX may run beside kernels fused for a newer card.
TC_FN float tc_maximum_f32(float a, float b) {
    TC_SINCE_SM80(asm("max.NaN.f32 %0, %0, %1;"
                      : "+f"(a)
                      : "f"(b)),
                  a = a != a || b != b ? a + b : fmaxf(a, b));
    return a;
}

TC_FN float tc_minimum_f32(float a, float b) {
    TC_SINCE_SM80(asm("min.NaN.f32 %0, %0, %1;"
                      : "+f"(a)
                      : "f"(b)),
                  a = a != a || b != b ? a + b : fminf(a, b));
    return a;
}

// Keeps the arithmetic before it in 32 bits. In 16, ptxas 13.0 negates -32768 to 32768.
TC_FN uint16_t tc_low_half(uint32_t x) {
    asm("" : "+r"(x));
    return (uint16_t)x;
}

// Keeps one choice apart from the next. For sm_90 and sm_100, ptxas 13.0 joins the two of
// min(min(a, -b), c) in one instruction, and loses the sign.
TC_FN int32_t tc_chosen(int32_t x) {
    asm("prmt.b32 %0, %0, 0, 0x3210;" : "+r"(x));
    return x;
}

// a b + c in a complex product. It rounds once, as NumPy's vector code does.
TC_FN float tc_add_product_f32(float a, float b, float c) { return __fmaf_rn(a, b, c); }
TC_FN double tc_add_product_f64(double a, double b, double c) { return __fma_rn(a, b, c); }

TC_FN float tc_widen_f16(tc_f16 x) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}

TC_FN tc_f16 tc_narrow_f16(float x) {
    tc_f16 half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(x));
    return half;
}

TC_FN float tc_round_to_odd(double x) {
    float truncated = __double2float_rz(x);
    uint32_t sign = (uint32_t)__double2hiint(x) & 0x80000000;
    return __uint_as_float((__float_as_uint(truncated) & 0x7fffffff) | sign |
                           ((double)truncated != x));
}

TC_FN tc_f16 tc_narrow_double_f16(double x) {
    tc_f16 half;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half.bits) : "d"(x));
    return half;
}

TC_FN float tc_widen_bf16(tc_bf16 x) { return __uint_as_float((uint32_t)x.bits << 16); }

TC_FN uint16_t tc_nearest_upper_half(uint32_t bits) {
    return (uint16_t)((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

TC_FN tc_bf16 tc_narrow_bf16(float x) {
    tc_bf16 half;
    // clang-format off
    TC_SINCE_SM80(asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half.bits) : "f"(x)),
                  half.bits = x != x ? 0x7fff : tc_nearest_upper_half(__float_as_uint(x)));
    // clang-format on
    return half;
}

// The point so many turns round the unit circle.
TC_FN tc_c128 tc_turn_f64(double turns) {
    tc_c128 point;
    sincospi(2 * turns, &point.im, &point.re);
    return point;
}

TC_FN uint32_t tc_multiply_high(uint32_t a, uint32_t b) { return __umulhi(a, b); }
