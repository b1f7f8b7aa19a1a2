// The variance, composed from reductions. Half types work in float32 and round once.
#pragma once

#include "core/operators/reduce.h"

// The variance or, with `root`, the standard deviation. `dtype` may be TC_DTYPE_NONE.
TC_CHECKED tc_variance(const tc_tensor *x, uint32_t axes, bool keepdims, double correction,
                       bool root, tc_dtype dtype, tc_tensor *out);
