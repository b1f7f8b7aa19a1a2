// The stable ABI of Python 3.11 and the C API of NumPy 2. Every file of the binding begins here.
//
// Functions of the binding need the GIL. They fail as Python's own do, with an exception set, by
// returning NULL or false. A returned object is a new reference unless the name ends in _get.
#pragma once

#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL tcpy_numpy_api
#ifndef TCPY_DEFINE_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The headers of Python 3.12 leave the count alone in these, which 3.11 does not survive.
#undef Py_RETURN_NONE
#undef Py_RETURN_NOTIMPLEMENTED
#define Py_RETURN_NONE return Py_NewRef(Py_None)
#define Py_RETURN_NOTIMPLEMENTED return Py_NewRef(Py_NotImplemented)
