// The functions of two operands, which carry NumPy's ufunc methods as a built-in function cannot.
#pragma once

#include "binding/basics/python.h"
#include "ops/table.h"

// Plain calls go straight to `op`, and all others to the built-in function `general`.
PyObject *tcpy_binary_function_new(tc_op op, PyObject *general);
