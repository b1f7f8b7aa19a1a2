// Random numbers, as ops/random.h defines them.
#pragma once

#include "core/tensor/tensor.h"

// Fills a new, dense `result` of the distribution's dtype. `draw` has the distribution, the key and
// the values of the parameters. `state` holds a tc_random_state. Each of the TC_RANDOM_PARAMETERS
// `arrays` is NULL, or stands in for that value: dense, with 8 bytes for each result.
TC_CHECKED tc_draw_random(tc_draw draw, const tc_tensor *state, const tc_tensor *const *arrays,
                          const tc_tensor *result);
