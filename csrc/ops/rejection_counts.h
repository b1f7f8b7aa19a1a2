// Poisson, binomial and hypergeometric numbers, for ops/rejection.h.
//
// Their probabilities are usually differences of log-gamma functions, which have no digits left at
// counts of 10^15. Here each is a product of Poisson probabilities in Loader's saddle-point form
// (2000), which needs only the distance from the mean. Candidates are drawn as that distance too,
// so counts beyond 2^53 keep their last bits.
#pragma once

#include "ops/random.h"

// In (-1/2, 1/2), and symmetric.
TC_FN double tc_centred_fraction(uint64_t bits) { return tc_fraction_f64(bits) - 0.5 + 0x1p-54; }

// log k! less Stirling's formula for it, for k > 0.
TC_FN double tc_stirling_error(double k) {
    static const double first[] = {
        0.08106146679532726,  0.0413406959554093,   0.02767792568499834,
        0.020790672103765093, 0.016644691189821193, 0.013876128823070748,
        0.01189670994589177,  0.010411265261972096, 0.009255462182712733};
    if (k < 10) return first[(int)k - 1];
    double r = 1 / k, s = r * r;
    return r *
           (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s * (1.0 / 1188)))));
}

// A probability, as exp(-exponent) / sqrt(square).
typedef struct {
    double exponent, square;
} tc_mass;

// Multiplies in the Poisson probability of k >= 0, which is `distance` above the mean.
TC_FN tc_mass tc_times_poisson(tc_mass mass, double k, double mean, double distance) {
    if (k == 0) {
        mass.exponent += mean;
        return mass;
    }
    double t = distance / mean, deviance = 0;
    if (fabs(t) < 0x1p-10)
        deviance = distance * t * (0.5 - t * (1.0 / 6 - t * (1.0 / 12 - t * (1.0 / 20))));
    else
        deviance = k * log(1 + t) - distance;
    mass.exponent += deviance + tc_stirling_error(k);
    mass.square *= 6.283185307179586 * k;
    return mass;
}

TC_FN bool tc_is_below_mass(double height, tc_mass mass) {
    return log(height * height * mass.square) <= -2 * mass.exponent;
}

// The same test for one Poisson probability, in float32: 1 if the height is clearly below it, -1 if
// clearly above, and 0 if it is too close to tell, as about one in a thousand is, or if k is 0.
TC_FN int tc_compare_roughly(float height, float k, float mean, float distance) {
    float t = distance / mean, r = 1 / k;
    float series = distance * t * (0.5f - t * (1.f / 6 - t * (1.f / 12 - t * (1.f / 20))));
    float deviance = fabsf(t) < 0.1f ? series : k * logf(1 + t) - distance;
    float level = 0.5f * logf(height * (6.2831853f * k) * height);
    float excess = level + deviance + r * (1.f / 12 - r * r * (1.f / 360));
    float margin = 2e-4f * (1 + deviance + fabsf(level));
    return (excess < -margin) - (excess > margin);
}

// A product that starts from this is relative to `mass`.
TC_FN tc_mass tc_inverse_mass(tc_mass mass) {
    tc_mass inverse = {-mass.exponent, 1 / mass.square};
    return inverse;
}

// Below a mean of 10, a search of the CDF. From there on, Hormann's transformed rejection (1993):
// BTRS, or for Poisson numbers PTRS, which differs in its constants.
typedef struct {
    double mean;
    int64_t trials, whole; // the second is the floor of the mean,
    double fraction;       // and this the rest
    bool is_mirrored;      // it counts failures
    // The search: the probability of k + 1 is that of k, times (rate - k odds) / (k + 1).
    double zero_mass, rate, odds;
    // The rejection.
    double a, b, alpha, squeeze;
    tc_mass unit;
} tc_binomial_sampler;

enum { TC_LEAST_MEAN_TO_REJECT = 10 };

TC_FN tc_binomial_sampler tc_binomial_centred(int64_t trials, double mean) {
    tc_binomial_sampler sampler = {
        mean, trials, (int64_t)mean, mean - floor(mean), false, 0, 0, 0, 0, 0, 0, 0, {0, 1}};
    return sampler;
}

TC_FN tc_binomial_sampler tc_poisson_prepare(double mean) {
    const double largest = 0x1.fffffffp62;
    tc_binomial_sampler s = tc_binomial_centred(INT64_MAX, fmin(fmax(mean, 0.0), largest));
    if (s.mean < TC_LEAST_MEAN_TO_REJECT) {
        s.zero_mass = exp(-s.mean);
        s.rate = s.mean;
        return s;
    }
    s.b = 0.931 + 2.53 * sqrt(s.mean);
    s.a = -0.059 + 0.02483 * s.b;
    s.alpha = 1.1239 + 1.1328 / (s.b - 3.4);
    s.squeeze = 0.9277 - 3.6224 / (s.b - 2);
    return s;
}

// Of the count `step` above the floor of the mean.
TC_FN tc_mass tc_binomial_mass(const tc_binomial_sampler *s, bool is_poisson, int64_t step) {
    double distance = (double)step - s->fraction;
    tc_mass mass = tc_times_poisson(s->unit, (double)(s->whole + step), s->mean, distance);
    if (is_poisson) return mass;
    int64_t rest = s->trials - s->whole;
    return tc_times_poisson(mass, (double)(rest - step), (double)rest - s->fraction, -distance);
}

TC_FN tc_binomial_sampler tc_binomial_prepare(int64_t trials, double probability) {
    double n = trials < 0 ? 0 : (double)trials, p = fmax(fmin(probability, 1 - probability), 0.0);
    tc_binomial_sampler s = tc_binomial_centred(trials < 0 ? 0 : trials, n * p);
    s.is_mirrored = probability > 0.5;
    if (s.mean < TC_LEAST_MEAN_TO_REJECT) {
        s.zero_mass = exp(n * log1p(-p));
        s.odds = p / (1 - p);
        s.rate = n * s.odds;
        return s;
    }
    double deviation = sqrt(s.mean * (1 - p));
    s.b = 1.15 + 2.53 * deviation;
    s.a = -0.0873 + 0.0248 * s.b + 0.01 * p;
    s.alpha = (2.83 + 5.1 / s.b) * deviation;
    s.squeeze = 0.92 - 4.2 / s.b;
    s.unit = tc_inverse_mass(tc_binomial_mass(&s, false, s.fraction + p >= 1)); // at the mode
    return s;
}

// Both sides are scaled by k!, which saves the divisions. Rounding may leave a sliver unclaimed.
TC_FN bool tc_binomial_search(const tc_binomial_sampler *s, bool is_poisson, double u,
                              int64_t *out) {
    const int most = 64; // beyond which lies less than 10^-29
    int last = is_poisson || s->trials > most ? most : (int)s->trials, count = 0;
    double mass = s->zero_mass;
    for (double k = 0; u >= mass && count < last; count++) {
        u -= mass;
        mass *= is_poisson ? s->rate : s->rate - k * s->odds;
        k += 1;
        u *= k;
    }
    *out = count;
    return u < mass;
}

TC_FN bool tc_binomial_transform(const tc_binomial_sampler *s, bool is_poisson, double u, double v,
                                 int64_t *out) {
    double edge = 0.5 - fabs(u), r = 1 / edge;
    double step = floor((2 * s->a * r + s->b) * u + s->fraction + (is_poisson ? 0.43 : 0.5));
    if (fabs(step) > 0x1p50) return false;
    int64_t whole_step = (int64_t)step;
    if (whole_step < -s->whole || whole_step > s->trials - s->whole) return false;
    *out = s->whole + whole_step;
    if (edge >= 0.07 && v <= s->squeeze) return true;
    double above = v * s->alpha, below = s->a * r * r + s->b;
    if (is_poisson) {
        int verdict = tc_compare_roughly((float)above / (float)below, (float)*out, (float)s->mean,
                                         (float)(step - s->fraction));
        if (verdict) return verdict > 0;
    }
    return tc_is_below_mass(above / below, tc_binomial_mass(s, is_poisson, whole_step));
}

TC_FN bool tc_binomial_try(const tc_binomial_sampler *s, bool is_poisson, tc_random_block bits,
                           int64_t *out) {
    double u = tc_centred_fraction(bits.u64[0]), v = tc_fraction_f64(bits.u64[1]) + 0x1p-64;
    bool accepted = s->mean < TC_LEAST_MEAN_TO_REJECT
                        ? tc_binomial_search(s, is_poisson, v, out)
                        : tc_binomial_transform(s, is_poisson, u, v, out);
    if (!is_poisson && s->is_mirrored) *out = s->trials - *out;
    return accepted;
}

// Stadlober's ratio of uniforms (1990). It draws the least cell of the table of good and bad
// against sampled and left, whose other cells follow.
typedef struct {
    int64_t whole;    // the floor of that cell's mean,
    double fraction;  // and the rest
    int64_t cells[3]; // the opposite one and the two neighbours, when it holds `whole`
    int64_t good;     // in the sample then
    bool is_mirrored; // those fall as it rises
    double mean, width;
    tc_mass unit;
} tc_hypergeometric_sampler;

TC_FN tc_mass tc_hypergeometric_mass(const tc_hypergeometric_sampler *s, int64_t step) {
    double distance = (double)step - s->fraction;
    tc_mass mass = tc_times_poisson(s->unit, (double)(s->whole + step), s->mean, distance);
    for (int i = 0; i < 3; i++) {
        int sign = i == 0 ? 1 : -1;
        mass = tc_times_poisson(mass, (double)(s->cells[i] + sign * step),
                                (double)s->cells[i] + sign * s->fraction, sign * distance);
    }
    return mass;
}

TC_FN tc_hypergeometric_sampler tc_hypergeometric_prepare(int64_t good, int64_t bad,
                                                          int64_t sample) {
    if (good < 0 || bad < 0 || good > INT64_MAX - bad || sample < 0 || sample > good + bad)
        good = bad = sample = 0;
    int64_t total = good + bad, left = total - sample;
    int64_t row = good <= bad ? good : bad, column = sample <= left ? sample : left;
    double size = fmax((double)total, 2.0), mean = (double)row * (double)column / size;
    double variance = mean * (1 - (double)row / size) * (size - (double)column) / (size - 1);
    int64_t whole = (int64_t)mean, good_there = good <= bad ? whole : column - whole;
    // The constants are 2 sqrt(2 / e) and 3 - 2 sqrt(3 / e).
    tc_hypergeometric_sampler s = {whole,
                                   mean - floor(mean),
                                   {total - row - column + whole, row - whole, column - whole},
                                   sample <= left ? good_there : good - good_there,
                                   (good <= bad) != (sample <= left),
                                   mean,
                                   1.7155277699214135 * sqrt(variance + 0.5) + 0.8989161620588986,
                                   {0, 1}};
    double to_mode = ((double)row + (double)column + 1 - 2 * mean) / ((double)total + 2);
    s.unit = tc_inverse_mass(tc_hypergeometric_mass(&s, s.fraction + to_mode >= 1));
    return s;
}

TC_FN bool tc_hypergeometric_try(const tc_hypergeometric_sampler *s, tc_random_block bits,
                                 int64_t *out) {
    double u = 1 - tc_fraction_f64(bits.u64[0]);
    double step = floor(s->fraction + 0.5 + s->width * tc_centred_fraction(bits.u64[1]) / u);
    if (fabs(step) > 0x1p50) return false;
    int64_t whole_step = (int64_t)step;
    if (whole_step < -s->whole || whole_step > s->cells[1] || whole_step > s->cells[2])
        return false;
    *out = s->good + (s->is_mirrored ? -whole_step : whole_step);
    return tc_is_below_mass(u * u, tc_hypergeometric_mass(s, whole_step));
}
