// Casts, copies and fills.
#pragma once

#include "core/tensor/tensor.h"

// A new tensor of `dtype`, in the memory order of x or in C order.
TC_CHECKED tc_cast(const tc_tensor *x, tc_dtype dtype, tc_tensor *out);
TC_CHECKED tc_cast_contiguous(const tc_tensor *x, tc_dtype dtype, tc_tensor *out);
// x itself if it has that dtype already.
TC_CHECKED tc_as_dtype(const tc_tensor *x, tc_dtype dtype, tc_tensor *out);
// The same in C order.
TC_CHECKED tc_as_contiguous(const tc_tensor *x, tc_dtype dtype, tc_tensor *out);

// These check nothing. The source broadcasts to the target, and does not overlap it.
TC_CHECKED tc_copy_into(const tc_tensor *target, const tc_tensor *source);
TC_CHECKED tc_fill(const tc_tensor *target, tc_scalar value);
