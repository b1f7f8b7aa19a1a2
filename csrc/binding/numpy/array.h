// The arrays of tinycuda.numpy: views of a buffer, as NumPy and as tinycuda have them.
#pragma once

#include "binding/basics/tensor.h"
#include "binding/numpy/buffer.h"

// It has at least one of the two views, and gets the other when that is first needed.
typedef struct {
    PyObject base;
    PyObject *weak_references;
    tcpy_buffer *buffer;
    PyObject *ndarray, *tensor;
    PyObject *owner; // NumPy's `base`, or NULL
} tcpy_array;

typedef struct {
    int ndim, itemsize;
    const int64_t *shape;
    int64_t size;
} tcpy_extents;

extern PyTypeObject *tcpy_array_type;

static inline bool tcpy_is_array(PyObject *object) { return Py_IS_TYPE(object, tcpy_array_type); }

// Of an Array or an ndarray.
tcpy_extents tcpy_extents_of(PyObject *object);

// Whether a tensor could stand for this ndarray: as a copy, or with `in_place` as the same view.
bool tcpy_suits_device(PyArrayObject *array, bool in_place);
bool tcpy_dtype_suits_device(PyArray_Descr *descr);

// An Array of a view of the buffer, which is an ndarray that suits the device, or a Tensor.
// `source` is NULL, or another Array of that buffer.
PyObject *tcpy_array_new(tcpy_buffer *buffer, PyObject *view, tcpy_array *source);
void tcpy_array_dealloc(PyObject *self);

// These say nothing of whether their side is valid. The second needs the engine's device.
PyObject *tcpy_array_ndarray_get(tcpy_array *array);
PyObject *tcpy_array_tensor_get(tcpy_array *array);

// After a call that may have given the ndarray other memory, as `__setstate__` does. The buffer
// knows nothing of that memory, and so stays on the host from then on.
void tcpy_array_check_memory(tcpy_array *array);

// After NumPy has had the ndarray: if somebody has kept it, that must count as a loan.
bool tcpy_array_settle(tcpy_array *array);

// An ndarray of its own over valid memory. Until it and its views are gone, the buffer is lent.
PyObject *tcpy_array_lend(tcpy_array *array);
