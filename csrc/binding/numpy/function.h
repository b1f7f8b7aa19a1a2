// The functions, methods and operators of tinycuda.numpy: NumPy's own, each with what it costs.
#pragma once

#include "binding/numpy/call.h"

PyObject *tcpy_dispatch(tcpy_function *function, PyObject *const *args, Py_ssize_t nargs,
                        PyObject *kwnames);

// Runs once in a process.
bool tcpy_function_type_init(void);
tcpy_function *tcpy_function_new(PyObject *host, tcpy_kind kind);
