// The Tensor type.
#pragma once

#include "binding/basics/errors.h"
#include "core/tensor/tensor.h"

typedef struct {
    PyObject base;
    PyObject *weak_references;
    PyObject *owner;      // NumPy's `base`, or NULL
    bool is_locked;       // read-only by the user's wish alone
    bool is_scalar;       // see binding/values/scalars.h
    bool has_lent_buffer; // and so holds an export of its storage
    tc_tensor tensor;
} tcpy_tensor;

// It has no subclasses.
extern PyTypeObject *tcpy_tensor_type;

static inline bool tcpy_is_tensor(PyObject *object) { return Py_IS_TYPE(object, tcpy_tensor_type); }

static inline const tc_tensor *tcpy_tensor_get(PyObject *object) {
    return &((tcpy_tensor *)object)->tensor;
}

// Finishes a call of the core: raises `status`, or moves `*result` into a new Tensor.
PyObject *tcpy_wrap_steal(tc_status status, tc_tensor *result);

// Notes the base of `result`, a new Tensor, if it is a view of `source`. Passes NULL on.
static inline PyObject *tcpy_mark_view(PyObject *source, PyObject *result) {
    tcpy_tensor *view = (tcpy_tensor *)result, *viewed = (tcpy_tensor *)source;
    if (!result || result == source || view->owner ||
        view->tensor.storage != viewed->tensor.storage)
        return result;
    view->owner =
        Py_NewRef(viewed->owner && tcpy_is_tensor(viewed->owner) ? viewed->owner : source);
    return result;
}

// Reads an `out` argument as a borrowed Tensor, or NULL if there is none.
bool tcpy_read_out(const char *name, PyObject *object, PyObject **out);
