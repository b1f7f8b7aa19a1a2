// Changes to a Tensor's own description, which other views of its memory do not see.
#pragma once

#include "binding/basics/tensor.h"

// Makes the Tensor `target` what the Tensor `source` is. `doing` is for messages. Takes NULL.
bool tcpy_become_steal(const char *doing, PyObject *target, PyObject *source);
