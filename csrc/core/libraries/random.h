// Random numbers, as ops/random.h defines them.
#pragma once

#include "core/tensor/tensor.h"

// Fills a new, dense `result` of the distribution's dtype. `draw` has the distribution, the key,
// the stream and the limit. `state` holds a tc_random_state; `limits` is NULL, or like the result.
TC_CHECKED tc_draw_random(tc_draw draw, const tc_tensor *state, const tc_tensor *limits,
                          const tc_tensor *result);
