// Random numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Each 16 bytes of a
// result are a function of the key, the stream and their position, and of nothing else. The
// distributions of ops/rejection.h take a position for each element instead.
#pragma once

#include "ops/prelude.h"

typedef enum {
    TC_UNIFORM_F32, // in [0, 1)
    TC_UNIFORM_F64,
    TC_NORMAL_F32,
    TC_NORMAL_F64,
    TC_EXPONENTIAL_F32,
    TC_EXPONENTIAL_F64,
    TC_INTEGERS, // uint64, from 0 to a limit
    // Those of ops/rejection.h. Parameters are float64, but for counts, which are int64.
    TC_GAMMA_F32, // shape, scale
    TC_GAMMA_F64,
    TC_VON_MISES,      // kappa; float64 in [-pi, pi]
    TC_POISSON,        // mean; int64, like the rest
    TC_BINOMIAL,       // trials, probability
    TC_HYPERGEOMETRIC, // good, bad, sample
    TC_ZIPF,           // exponent
    TC_DISTRIBUTION_COUNT,
} tc_distribution;

enum { TC_FIRST_REJECTION = TC_GAMMA_F32, TC_RANDOM_PARAMETERS = 3 };

typedef struct {
    uint64_t position, stream;
} tc_counter;

typedef union {
    uint64_t u64;
    int64_t i64;
    double f64;
} tc_random_word;

typedef struct {
    tc_distribution distribution;
    uint64_t key;
    tc_counter start;
    const tc_counter *resident; // NULL, or stands in for `start`, so that a graph draws afresh
    struct {
        tc_random_word value;
        const tc_random_word *values; // NULL, or one for each result
    } parameters[TC_RANDOM_PARAMETERS];
    char *results; // 16-byte aligned
    int64_t nbytes;
    int64_t positions; // that the draw uses up
} tc_draw;

TC_FN tc_counter tc_draw_start(const tc_draw *draw) {
    return draw->resident ? *draw->resident : draw->start;
}

TC_FN tc_random_word tc_random_parameter(const tc_draw *draw, int which, int64_t element) {
    const tc_random_word *values = draw->parameters[which].values;
    return values ? values[element] : draw->parameters[which].value;
}

typedef union __attribute__((aligned(16))) {
    uint32_t u32[4];
    uint64_t u64[2];
    float f32[4];
    double f64[2];
} tc_random_block;

TC_FN tc_random_block tc_philox(uint64_t key, uint64_t stream, uint64_t position) {
    uint32_t k0 = (uint32_t)key, k1 = (uint32_t)(key >> 32);
    uint32_t a = (uint32_t)position, b = (uint32_t)(position >> 32);
    uint32_t c = (uint32_t)stream, d = (uint32_t)(stream >> 32);
    for (int round = 0; round < 10; round++) {
        const uint32_t left = 0xd2511f53u, right = 0xcd9e8d57u, old_a = a;
        a = tc_multiply_high(right, c) ^ b ^ k0;
        b = right * c;
        c = tc_multiply_high(left, old_a) ^ d ^ k1;
        d = left * old_a;
        k0 += 0x9e3779b9u;
        k1 += 0xbb67ae85u;
    }
    tc_random_block block = {{a, b, c, d}};
    return block;
}

TC_FN float tc_fraction_f32(uint32_t bits) { return (float)(bits >> 8) * 0x1p-24f; }
TC_FN double tc_fraction_f64(uint64_t bits) { return (double)(bits >> 11) * 0x1p-53; }

// Minus the logarithm of a fraction in (0, 1]. That has all the bits, so the tail goes as far as
// they allow.
TC_FN float tc_decay_f32(uint32_t bits) { return 0 - logf((float)(bits | 1) * 0x1p-32f); }
TC_FN double tc_decay_f64(uint64_t bits) { return 0 - log((double)(bits | 1) * 0x1p-64); }

// The point tc_fraction_f32(bits) turns round the unit circle. The nearest quarter turn comes off
// exactly, in integers, and leaves so little that a few terms of Taylor's series reach every digit.
TC_FN tc_c64 tc_direction_f32(uint32_t bits) {
    uint32_t quarters = bits + (1u << 29); // in its top two bits
    float x = (float)(int32_t)(bits >> 8 << 10) * (float)(6.283185307179586 * 0x1p-34), y = x * x;
    float sine = x + x * y * (-1.f / 6 + y * (1.f / 120 + y * (-1.f / 5040 + y * (1.f / 362880))));
    float cosine = 1 + y * (-1.f / 2 + y * (1.f / 24 + y * (-1.f / 720 + y * (1.f / 40320))));
    bool is_odd = quarters & 1u << 30;
    uint32_t sign = quarters & 1u << 31;
    tc_c64 point = {tc_f32_of_bits(tc_bits_of_f32(is_odd ? -sine : cosine) ^ sign),
                    tc_f32_of_bits(tc_bits_of_f32(is_odd ? cosine : sine) ^ sign)};
    return point;
}

// Lemire's method: the high half of a product, unless the low half shows it to be one of the few
// that would bias it. Those try again in the next streams, at the same position.
TC_FN uint64_t tc_bounded(uint64_t key, tc_counter at, int lane, uint64_t bits, uint64_t limit) {
    uint64_t span = limit + 1;
    if (span == 0) return bits;
    if (bits * span < span) {
        uint64_t surplus = (0 - span) % span;
        for (uint64_t stream = at.stream + 1; bits * span < surplus; stream++)
            bits = tc_philox(key, stream, at.position).u64[lane];
    }
    return (uint64_t)(((unsigned __int128)bits * span) >> 64);
}

// The block at one position. `limits` are those of its two integers.
TC_FN tc_random_block tc_random_values(tc_distribution distribution, uint64_t key, tc_counter at,
                                       const uint64_t *limits) {
    tc_random_block bits = tc_philox(key, at.stream, at.position), out;
    switch (distribution) {
    case TC_UNIFORM_F32:
        for (int i = 0; i < 4; i++)
            out.f32[i] = tc_fraction_f32(bits.u32[i]);
        break;
    case TC_UNIFORM_F64:
        for (int i = 0; i < 2; i++)
            out.f64[i] = tc_fraction_f64(bits.u64[i]);
        break;
    case TC_NORMAL_F32: // Box and Muller's transform
        for (int i = 0; i < 4; i += 2) {
            float radius = sqrtf(2 * tc_decay_f32(bits.u32[i]));
            tc_c64 direction = tc_direction_f32(bits.u32[i + 1]);
            out.f32[i] = radius * direction.re;
            out.f32[i + 1] = radius * direction.im;
        }
        break;
    case TC_NORMAL_F64: {
        double radius = sqrt(2 * tc_decay_f64(bits.u64[0]));
        tc_c128 direction = tc_turn_f64(tc_fraction_f64(bits.u64[1]));
        out.f64[0] = radius * direction.re;
        out.f64[1] = radius * direction.im;
        break;
    }
    case TC_EXPONENTIAL_F32:
        for (int i = 0; i < 4; i++)
            out.f32[i] = tc_decay_f32(bits.u32[i]);
        break;
    case TC_EXPONENTIAL_F64:
        for (int i = 0; i < 2; i++)
            out.f64[i] = tc_decay_f64(bits.u64[i]);
        break;
    default:
        for (int i = 0; i < 2; i++)
            out.u64[i] = tc_bounded(key, at, i, bits.u64[i], limits[i]);
    }
    return out;
}

// Computes and stores block `index` of a draw. The last one may be cut short.
TC_FN void tc_random_fill(tc_distribution distribution, const tc_draw *draw, tc_counter start,
                          int64_t index) {
    int64_t left = draw->nbytes - 16 * index;
    uint64_t limits[2] = {0, 0};
    for (int i = 0; i < 2 && distribution == TC_INTEGERS; i++)
        limits[i] = tc_random_parameter(draw, 0, 8 * i < left ? 2 * index + i : 0).u64;
    tc_counter at = {start.position + index, start.stream};
    tc_random_block block = tc_random_values(distribution, draw->key, at, limits);
    tc_random_block *target = (tc_random_block *)draw->results + index;
    if (left >= 16) {
        *target = block;
        return;
    }
    for (int i = 0; i < 3; i++)
        if (4 * i < left) target->u32[i] = block.u32[i];
}
