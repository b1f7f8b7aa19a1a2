// The primitives of scalar.h on the CPU, without branches or calls, so that loops over them
// vectorise. They need -ffp-contract=off. Included by prelude.h.
#pragma once

TC_FN uint32_t tc_bits_of_f32(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

TC_FN uint64_t tc_bits_of_f64(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

TC_FN float tc_f32_of_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

TC_FN float tc_add_f32(float a, float b) { return a + b; }
TC_FN float tc_subtract_f32(float a, float b) { return a - b; }
TC_FN float tc_multiply_f32(float a, float b) { return a * b; }
TC_FN double tc_add_f64(double a, double b) { return a + b; }
TC_FN double tc_subtract_f64(double a, double b) { return a - b; }
TC_FN double tc_multiply_f64(double a, double b) { return a * b; }

// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
#define TC_LN2_HEAD 0x1.62e4p-1f
#define TC_LN2_TAIL 0x1.7f7d1cp-20f

// Splits exp(x) into the result, which is near 1, and the factor 2^exponent.
TC_FN float tc_exp_mantissa(float x, int32_t *exponent) {
    const float rounder = 0x1.8p23f; // adding it leaves an integer in the low bits
    float shifted = x * 1.44269504f + rounder;
    float n = shifted - rounder;
    *exponent = (int32_t)(tc_bits_of_f32(shifted) - tc_bits_of_f32(rounder));
    float r = (x - n * TC_LN2_HEAD) - n * TC_LN2_TAIL;
    float r2 = r * r;
    float high = (1.0f / 24 + r * (1.0f / 120)) + r2 * (1.0f / 720 + r * (1.0f / 5040));
    return 1 + (r + r2 * ((0.5f + r * (1.0f / 6)) + r2 * high));
}

TC_FN float tc_power_of_two(int32_t exponent) {
    return tc_f32_of_bits(((uint32_t)exponent + 127) << 23);
}

TC_FN float tc_exp_f32(float x) {
    int32_t n;
    float mantissa = tc_exp_mantissa(x, &n);
    // Two factors reach the subnormals and the last binade, which one cannot.
    float y = mantissa * tc_power_of_two(n >> 1) * tc_power_of_two(n - (n >> 1));
    y = x < -104 ? 0 : y;
    return x > 89 ? INFINITY : y;
}

TC_FN float tc_log_f32(float x) {
    const uint32_t root_half = 0x3f3504f3;
    bool subnormal = x < 0x1p-126f;
    // x = 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    uint32_t offset = tc_bits_of_f32(x * (subnormal ? 0x1p23f : 1)) - root_half;
    float n = (float)((int32_t)offset >> 23) - (subnormal ? 23.0f : 0);
    float f = tc_f32_of_bits((offset & 0x7fffff) + root_half) - 1;
    // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
    float s = f / (2 + f);
    float z = s * s;
    float series = z * ((2.0f / 3 + z * (2.0f / 5)) + z * z * (2.0f / 7 + z * (2.0f / 9)));
    float y = n * TC_LN2_HEAD + (f - (s * (f - series) - n * TC_LN2_TAIL));
    float edge = x == 0 ? -INFINITY : NAN;
    y = x < INFINITY ? y : x;
    return x <= 0 ? edge : y;
}

// A Pade approximant near zero, and 1 - 2 / (exp(2 x) + 1) elsewhere, sharing one division.
TC_FN float tc_tanh_f32(float x) {
    float a = fabsf(x);
    float z = a * a;
    int32_t n;
    float mantissa = tc_exp_mantissa(a + a, &n);
    bool small = a < 0.7f;
    float numerator = small ? a * z * (315 + 14 * z) : 2;
    float denominator = small ? 945 + z * (420 + 15 * z) : mantissa * tc_power_of_two(n) + 1;
    float y = (small ? a : 1) - numerator / denominator;
    return copysignf(a > 10 ? 1 : y, x);
}

TC_FN float tc_hypot_f32(float a, float b) {
    float length = (float)sqrt((double)a * a + (double)b * b);
    length = fabsf(a) == INFINITY ? INFINITY : length;
    return fabsf(b) == INFINITY ? INFINITY : length;
}

// The library's pow is fast, and fma may be a call.
#define TC_SHORTENS_POW 0

TC_FN float tc_maximum_f32(float a, float b) {
    float greater = a > b ? a : b;
    return a != a ? a : greater;
}

TC_FN float tc_minimum_f32(float a, float b) {
    float lesser = a < b ? a : b;
    return a != a ? a : lesser;
}

TC_FN uint16_t tc_low_half(uint32_t x) { return (uint16_t)x; }

TC_FN int32_t tc_chosen(int32_t x) { return x; }

// Not every processor has a fused multiply-add.
TC_FN float tc_add_product_f32(float a, float b, float c) { return a * b + c; }
TC_FN double tc_add_product_f64(double a, double b, double c) { return a * b + c; }

TC_FN float tc_widen_f16(tc_f16 x) {
    int32_t magnitude = x.bits & 0x7fff;
    uint32_t bias = magnitude >= 0x7c00 ? 224 : 112;
    float normal = tc_f32_of_bits(((uint32_t)magnitude << 13) + (bias << 23));
    float wide = magnitude < 0x400 ? (float)magnitude * 0x1p-24f : normal;
    return tc_f32_of_bits(tc_bits_of_f32(wide) | (uint32_t)(x.bits & 0x8000) << 16);
}

TC_FN tc_f16 tc_narrow_f16(float x) {
    float a = fabsf(x);
    uint32_t bits = tc_bits_of_f32(a);
    uint32_t normal = (bits - (112u << 23) + 0xfff + ((bits >> 13) & 1)) >> 13;
    // The spacing of floats above one half is that of float16's subnormals, so the sum rounds.
    uint32_t subnormal = tc_bits_of_f32(a + 0.5f) - tc_bits_of_f32(0.5f);
    uint32_t half = a < 0x1p-14f ? subnormal : normal;
    half = a < 0x1p16f ? half : 0x7c00;
    half |= a != a ? 0x200 : 0;
    return (tc_f16){(uint16_t)(half | ((tc_bits_of_f32(x) >> 16) & 0x8000))};
}

// Folds the bits that float lacks into its last one, so that only the next step rounds.
TC_FN float tc_round_to_odd(double x) {
    const uint64_t lost = (1 << 29) - 1;
    uint64_t bits = tc_bits_of_f64(x);
    bits = (bits | ((bits & lost) + lost)) & ~lost;
    memcpy(&x, &bits, sizeof x);
    return (float)x;
}

TC_FN tc_f16 tc_narrow_double_f16(double x) { return tc_narrow_f16(tc_round_to_odd(x)); }

TC_FN float tc_widen_bf16(tc_bf16 x) { return tc_f32_of_bits((uint32_t)x.bits << 16); }

TC_FN tc_bf16 tc_narrow_bf16(float x) {
    uint32_t bits = tc_bits_of_f32(x);
    uint32_t rounded = x != x ? bits | 0x400000 : bits + 0x7fff + ((bits >> 16) & 1);
    return (tc_bf16){(uint16_t)(rounded >> 16)};
}

TC_FN tc_c128 tc_turn_f64(double turns) {
    double angle = 2 * M_PI * (turns - rint(turns));
    return (tc_c128){cos(angle), sin(angle)};
}

TC_FN uint32_t tc_multiply_high(uint32_t a, uint32_t b) {
    return (uint32_t)((uint64_t)a * b >> 32);
}
