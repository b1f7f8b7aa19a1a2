// A callee gets a copy of any list or dict that holds Arrays. What it does to that copy, as
// `shuffle` does, must happen to the original too.
#pragma once

#include "binding/basics/python.h"

// Records what a copy, or an item in one, stands for. *originals starts as NULL.
bool tcpy_note_original(PyObject **originals, PyObject *stand_in, PyObject *original);

// After the call. Keeps a pending exception.
bool tcpy_update_originals_steal(PyObject *originals);
