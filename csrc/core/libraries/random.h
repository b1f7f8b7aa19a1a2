// Random numbers, as ops/random.h defines them.
#pragma once

#include "core/tensor/tensor.h"

// A value or, where `tensor` is not NULL, that: dense, with 8 bytes for each element.
typedef struct {
    const tc_tensor *tensor;
    tc_random_word value;
} tc_draw_argument;

typedef struct {
    tc_distribution distribution;
    uint64_t key, stream;
    tc_draw_argument position;                         // a tensor is a whole tc_counter
    tc_draw_argument parameters[TC_RANDOM_PARAMETERS]; // of one for each result
} tc_draw_request;

// Fills a new, dense `result` of the distribution's dtype, and tells how many positions that takes.
TC_CHECKED tc_draw_random(const tc_draw_request *request, const tc_tensor *result, int64_t *used);
