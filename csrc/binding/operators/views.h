// Views that are both attributes and functions.
#pragma once

#include "binding/basics/tensor.h"

// These take a Tensor.
PyObject *tcpy_real(PyObject *object);
PyObject *tcpy_imag(PyObject *object);
PyObject *tcpy_matrix_transpose(PyObject *object);

// The view with its axes in reverse order.
TC_CHECKED tcpy_reverse_axes(const tc_tensor *x, tc_tensor *out);
