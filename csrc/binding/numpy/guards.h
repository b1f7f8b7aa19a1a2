// The border between the user's code and other packages, which must get NumPy's own arrays.
#pragma once

#include "binding/numpy/call.h"

// NumPy's own arrays and scalars come here with their operators, and so do other packages.
PyObject *tcpy_array_ufunc(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                           PyObject *kwnames);
