// Reductions to one integer that decide what happens next, and so are waited for. Recent ones are
// remembered while their tensors are unchanged, so that `x[m] = f(x[m], y[m])` waits once.
#pragma once

#include "core/tensor/tensor.h"

// The result must be int64. `doing` is for messages. Call with the host's lock.
TC_CHECKED tc_summarize(const char *doing, tc_reduction reduction, const tc_tensor *x,
                        int64_t *out);
