// Between NumPy's arrays and tensors.
#pragma once

#include "binding/basics/python.h"
#include "core/tensor/view.h"

// A CPU tensor over the array's own memory. Where its byte order or alignment forbids that, the
// tensor is over a copy, unless `copy` is TC_COPY_NEVER.
PyObject *tcpy_tensor_from_ndarray(const char *name, PyArrayObject *array, tc_copy_mode copy);

// A new, writable array in C order. Waits for the device.
PyObject *tcpy_ndarray_copy(const char *name, const tc_tensor *x);

// An array over a CPU tensor's own memory, which stays exported while the array lives.
PyObject *tcpy_ndarray_share(const tc_tensor *x);

// An array over memory that the caller keeps alive. Strides are in elements.
PyObject *tcpy_ndarray_wrap(char *data, tc_dtype dtype, int ndim, const int64_t *shape,
                            const int64_t *strides, bool writable);
