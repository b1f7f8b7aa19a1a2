// Where NumPy gives a scalar, we give a 0-d tensor that is marked as one. It needs no wait, but
// acts as a value: in-place operators rebind it, it hashes, and its views are copies. Only `s[...]
// = v`, `fill` and `out=s` write to it.
//
// These pass NULL on, and leave alone a tensor that has axes.
#pragma once

#include "binding/basics/tensor.h"

static inline bool tcpy_is_scalar_tensor(PyObject *object) {
    return tcpy_is_tensor(object) && ((tcpy_tensor *)object)->is_scalar;
}

// For a new Tensor that nobody else has seen.
static inline PyObject *tcpy_mark_scalar(PyObject *result) {
    if (result) ((tcpy_tensor *)result)->is_scalar = tcpy_tensor_get(result)->ndim == 0;
    return result;
}

// Finishes a cast, copy or view of `source`. That of a scalar shares no writable memory with it,
// and is a scalar too if it is 0-d.
PyObject *tcpy_derive_steal(PyObject *source, PyObject *result);

// A scalar as a 0-d array, which is a copy if `copies`. Anything else is left as it is.
PyObject *tcpy_as_array_steal(PyObject *x, bool copies);
