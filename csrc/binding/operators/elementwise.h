// The elementwise functions: one for each row of the operator table, and a few with more to them.
#pragma once

#include "binding/basics/python.h"
#include "ops/table.h"

// Applies an operator to Python values. `out` is a Tensor or NULL.
PyObject *tcpy_apply(const char *name, tc_op op, PyObject *const *operands, PyObject *out);

// Adds one function for each row of the operator table that has none yet, `_operators` and
// `_special`.
bool tcpy_add_operators(PyObject *module);
