// Shapes and axes, apart from any tensor.
#pragma once

#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "core/basics/status.h"

// Sorts the axes slowest first, by the strides of several arrays of one shape, as NumPy's order "K"
// does: where the arrays disagree or say nothing, C order stands.
void tc_axes_by_stride(int ndim, const int64_t *shape, int narrays, const int64_t *const *strides,
                       int *order);

// Checks that a shape is one that a tensor can have, and gives its size in bytes.
TC_CHECKED tc_shape_check(int ndim, const int64_t *shape, tc_dtype dtype, int64_t *nbytes);
// Widens (*ndim, shape) to broadcast with `other`. On false they are unchanged.
bool tc_shape_broadcast(int *ndim, int64_t *shape, int other_ndim, const int64_t *other);
// Turns an axis that may count from the end into one in [0, ndim). `name` is the operator's.
TC_CHECKED tc_axis_normalize(const char *name, int64_t axis, int ndim, int *out);
// The same for several distinct axes, as a bit mask.
TC_CHECKED tc_axes_normalize(const char *name, int naxes, const int64_t *axes, int ndim,
                             uint32_t *out);
