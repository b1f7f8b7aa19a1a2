// Fills an array with random numbers.
#include "cpu/entries.h"
#include "ops/rejection.h"

static void fill_by_rejection(const tc_draw *draw, tc_counter start) {
    const tc_distribution distribution = draw->distribution;
    const bool varies = tc_parameters_vary(draw);
    tc_sampler sampler = {0};
    for (int64_t i = 0; i < draw->positions; i++) {
        if (varies || i == 0) tc_sampler_prepare(distribution, draw, i, &sampler);
        tc_random_word value = {0};
        for (int attempt = 0;; attempt++)
            if (tc_sampler_try(distribution, &sampler, draw->key, start, i, attempt, &value)) break;
        tc_sampler_store(distribution, draw, i, value);
    }
}

tc_status tc_cpu_random(tc_device *device, const tc_draw *draw) {
    tc_counter start = tc_draw_start(draw);
    tc_cpu_begin_locked(device, draw->positions);
    if ((int)draw->distribution >= TC_FIRST_REJECTION)
        fill_by_rejection(draw, start);
    else
        for (int64_t i = 0; i < draw->positions; i++)
            tc_random_fill(draw->distribution, draw, start, i);
    return TC_OK;
}
