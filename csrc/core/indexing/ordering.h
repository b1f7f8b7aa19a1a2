// Sorting and searching, for real dtypes. NaNs come last. `axis` is in range.
#pragma once

#include "core/tensor/tensor.h"

TC_CHECKED tc_sort(const tc_tensor *x, int axis, bool descending, tc_tensor *out);
// The first `count` positions of a stable sort; `count` is at most the axis's extent.
TC_CHECKED tc_argsort(const tc_tensor *x, int axis, bool descending, int64_t count, tc_tensor *out);

// Where each query would go in the ascending vector. The two have one dtype and device.
TC_CHECKED tc_searchsorted(const tc_tensor *sorted, const tc_tensor *queries, bool right,
                           tc_tensor *out);

// The positions in C order of the elements that are not zero. Waits for their number.
TC_CHECKED tc_flatnonzero(const tc_tensor *x, tc_tensor *out);
