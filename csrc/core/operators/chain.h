// For operators composed of others: each step replaces a tensor by a function of it, so that no
// temporary outlives its use. On failure the tensor is unchanged.
#pragma once

#include "core/operators/elementwise.h"
#include "core/operators/reduce.h"

TC_CHECKED tc_then1(tc_tensor *x, tc_op op);
TC_CHECKED tc_then2(tc_tensor *x, tc_op op, tc_arg x2);
TC_CHECKED tc_then_cast(tc_tensor *x, tc_dtype dtype);
TC_CHECKED tc_then_reduce(tc_tensor *x, tc_reduction reduction, uint32_t axes, bool keepdims);

// Ends a chain: moves x to `out` on success, clears it otherwise, and returns `status`.
TC_CHECKED tc_chain_end(tc_status status, tc_tensor *x, tc_tensor *out);
