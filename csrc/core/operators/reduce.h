// Reductions. `axes` is a mask from tc_axes_normalize.
#pragma once

#include "core/tensor/tensor.h"

// NumPy's sum, mean, prod, min, max, argmin and argmax. `dtype` is TC_DTYPE_NONE but for the first
// three. Positions count in C order over the reduced axes.
TC_CHECKED tc_reduce(tc_reduction reduction, const tc_tensor *x, uint32_t axes, bool keepdims,
                     tc_dtype dtype, tc_tensor *out);

TC_CHECKED tc_any(const tc_tensor *x, uint32_t axes, bool keepdims, tc_tensor *out);
TC_CHECKED tc_all(const tc_tensor *x, uint32_t axes, bool keepdims, tc_tensor *out);
// Raises `fault` if any element is true: at once, or on a GPU at the next wait.
TC_CHECKED tc_fault_if_any_steal(tc_tensor *x, tc_fault fault);

// The number of elements that make up one result.
int64_t tc_reduced_count(const tc_tensor *x, uint32_t axes);
// A new dense tensor in the memory order of x, with extent 1 along `axes`.
TC_CHECKED tc_reduced_new(const tc_tensor *x, uint32_t axes, tc_dtype dtype, tc_tensor *out);
// Removes `axes`, whose extents are 1, in place.
void tc_drop_axes(tc_tensor *x, uint32_t axes);
