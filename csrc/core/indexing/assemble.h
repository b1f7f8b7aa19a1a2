// New tensors built from parts or from nothing.
#pragma once

#include "core/tensor/tensor.h"

// 0, 1, ..., count - 1 as int64.
TC_CHECKED tc_iota(tc_device *device, int64_t count, tc_tensor *out);

TC_CHECKED tc_concat(int64_t count, const tc_tensor *const *parts, int64_t axis, tc_tensor *out);

// NumPy's roll along one axis, which is in range.
TC_CHECKED tc_roll(const tc_tensor *x, int axis, int64_t shift, tc_tensor *out);
