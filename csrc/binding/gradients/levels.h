// What the levels of tinycuda._gradients.levels know of a tensor.
#pragma once

#include "binding/gradients/hook.h"

// The Part that `object` is of one of a level's stores, or None. `name` is for messages.
PyObject *tcpy_part_of(PyObject *stores, PyObject *exempt, PyObject *name, PyObject *object);

// Drops the variables that nobody holds. This frees the tangents of temporaries, in time to fuse.
bool tcpy_forget_abandoned(void);
