// NumPy's matmul, lowered to batches of matrices that BLAS can take.
#pragma once

#include "core/tensor/tensor.h"

// Whether this thread lets a GPU round the operands of float32 products to TensorFloat-32.
extern _Thread_local bool tc_tf32_is_allowed;

TC_CHECKED tc_matmul(const tc_tensor *a, const tc_tensor *b, tc_tensor *out);
// `target` must have the result's shape, and may overlap the inputs.
TC_CHECKED tc_matmul_into(const tc_tensor *a, const tc_tensor *b, const tc_tensor *target);
// x @ weight.T + bias as one product, which is rounded once. `bias` may be NULL.
TC_CHECKED tc_linear(const tc_tensor *x, const tc_tensor *weight, const tc_tensor *bias,
                     tc_tensor *out);
