// Views with strides of the caller's choosing, such as diagonals and sliding windows.
#pragma once

#include "core/tensor/tensor.h"

// A view that starts at x's first element. Refuses one that would reach beyond the bytes that x
// spans. A `writable` one may hold an element twice: tc_check_target refuses such windows as a
// whole.
TC_CHECKED tc_view_strided(const tc_tensor *x, int ndim, const int64_t *shape,
                           const int64_t *byte_strides, bool writable, tc_tensor *out);
