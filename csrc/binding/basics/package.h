// What C knows of the Python package.
#pragma once

#include "binding/basics/python.h"

// tinycuda._host, which has the steps that are best written in Python. The package installs it.
extern PyObject *tcpy_host;

// The type of `x.flat`, from that module.
extern PyTypeObject *tcpy_flatiter_type;
