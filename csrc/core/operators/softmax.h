// softmax, log_softmax and logsumexp. Half types work in float32 and round once.
#pragma once

#include "core/operators/reduce.h"

// `keepdims` matters to TC_LOGSUMEXP only.
TC_CHECKED tc_softmax(tc_softmax_kind kind, const tc_tensor *x, uint32_t axes, bool keepdims,
                      tc_tensor *out);
