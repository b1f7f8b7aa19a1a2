// A callee gets the very list or dict that it was given, since it may change it or keep it. The
// stand-ins take the Arrays' places there for the call, and for good if the callee keeps it.
#pragma once

#include "binding/basics/python.h"

// Records what a copy, or an item in one, stands for. *originals starts as NULL.
bool tcpy_note_original(PyObject **originals, PyObject *stand_in, PyObject *original);

static inline bool tcpy_is_mutable(PyObject *object) {
    return PyList_CheckExact(object) || PyDict_CheckExact(object);
}

// As PyObject_Vectorcall, while the noted lists and dicts have the items of their copies.
PyObject *tcpy_call_with_swapped_items(PyObject *originals, PyObject *callable,
                                       PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames);
