// The limits and names of C that the package needs too.
#pragma once

#include "binding/basics/python.h"

bool tcpy_add_constants(PyObject *module);
