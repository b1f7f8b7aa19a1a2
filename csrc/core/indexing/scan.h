// Running sums and products.
#pragma once

#include "core/tensor/tensor.h"

// `op` is add or multiply, and `axis` is in range. Without a `dtype`, the result has that of a sum.
TC_CHECKED tc_accumulate(tc_op op, const tc_tensor *x, int axis, tc_dtype dtype, tc_tensor *out);
