// The ufunc type. Plain calls stay in C; _functions/ufuncs adds the keywords and the methods.
#pragma once

#include "binding/basics/python.h"
#include "ops/table.h"

// Adds the type to the module, as `ufunc`.
bool tcpy_add_ufunc_type(PyObject *module);

// For a row of the operator table. `home` is the module in which pickle will look for it.
PyObject *tcpy_ufunc_of_row(tc_op op, const char *home);
// For a built-in function of two operands that takes `out` after them.
PyObject *tcpy_ufunc_of_function(PyObject *function);
