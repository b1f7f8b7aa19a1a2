// Loops over elements and small pieces cannot afford a whole call's bookkeeping. These serve the
// plain cases that binding/numpy/placement.h would leave on the host anyway, with nothing to move.
#pragma once

#include "binding/numpy/call.h"

// Each is false, having done nothing, if the case is not plain. Otherwise *out is the result, or
// NULL with an exception.
bool tcpy_shortcut_read(PyObject *array, PyObject *key, PyObject **out);
bool tcpy_shortcut_item(PyObject *array, Py_ssize_t position, PyObject **out);
bool tcpy_shortcut_write(PyObject *array, PyObject *key, PyObject *value, int *out);
bool tcpy_shortcut_operator(const tcpy_function *function, PyObject *a, PyObject *b,
                            PyObject **out);
