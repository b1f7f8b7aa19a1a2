// What stands between the brackets, as the core takes it.
#pragma once

#include "binding/basics/python.h"
#include "core/tensor/view.h"

// An integer for every axis, as many new axes, and an ellipsis.
enum { TCPY_MAX_ENTRIES = 2 * TC_MAX_DIMS + 1 };

typedef struct {
    int count, nintegers, narrays;
    bool copies; // a 0-d array on the host counts as an integer, but makes NumPy copy
    tc_index entries[TCPY_MAX_ENTRIES];
    const tc_tensor *arrays[TCPY_MAX_ENTRIES]; // for each entry, or NULL
    PyObject *owners[TCPY_MAX_ENTRIES];        // of those that are not NULL
} tcpy_subscript;

// Reads a subscript of x. It needs clearing only if it has arrays.
bool tcpy_subscript_init(tcpy_subscript *key, const tc_tensor *x, PyObject *object);
void tcpy_subscript_clear(tcpy_subscript *key);

// NumPy gives a view where all indices are integers, so `x[i][j] = v` writes to x. If scalars on
// the GPU are all that stands in the way of one, this waits for them and makes them integers,
// unless waits are forbidden. On failure it clears the key.
bool tcpy_subscript_prefer_view(tcpy_subscript *key, const tc_tensor *x);
