// Running totals, and the totals of segments. `op` is add, multiply, maximum or minimum; for the
// last two, the dtype is not uint64.
#pragma once

#include "core/tensor/tensor.h"

// `axis` is in range. Without a `dtype`, the result has that of a sum.
TC_CHECKED tc_accumulate(tc_op op, const tc_tensor *x, int axis, tc_dtype dtype, tc_tensor *out);

// NumPy's reduceat, in the dtype of x, whose axis is not empty. `starts` is a vector.
TC_CHECKED tc_reduce_segments(tc_op op, const tc_tensor *x, int axis, const tc_tensor *starts,
                              tc_tensor *out);
