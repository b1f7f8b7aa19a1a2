// NumPy's ufuncs on tensors, which also serve `ndarray + tensor` and `ndarray += tensor`.
#pragma once

#include "binding/basics/python.h"

// Pairs NumPy's ufuncs with the module's functions of the same names.
bool tcpy_pair_ufuncs(PyObject *module);
