// Hands tensors to the entries of core/backend/routines.h. The package has checked their shapes and
// dtypes, and none is empty. Results are new, dense tensors.
#pragma once

#include "core/tensor/tensor.h"

// `operands` are dense, with the batch axes of `info` and then columns and rows; any but the first
// may be NULL. May wait for the device.
TC_CHECKED tc_factorize(tc_routine routine, const tc_tensor *info,
                        const tc_tensor *const operands[TC_MAX_ROUTINE_OPERANDS]);

// A complex x with a real result must be a copy to spare.
TC_CHECKED tc_transform(const tc_tensor *x, int rank, bool inverse, const tc_tensor *result);

// x is a vector or a matrix. It and the entries are converted to the result's dtype.
TC_CHECKED tc_multiply_sparse(const tc_tensor *entries, const tc_tensor *indices,
                              const tc_tensor *starts, const tc_tensor *x, const tc_tensor *result);

// a @ b.T, as tc_scaled_gemm has it. The scales are both NULL or both 0-d.
TC_CHECKED tc_multiply_scaled(const tc_tensor *a, const tc_tensor *b, const tc_tensor *a_scale,
                              const tc_tensor *b_scale, const tc_tensor *result);
