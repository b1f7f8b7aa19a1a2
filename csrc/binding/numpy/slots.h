// The Python type of Arrays. Its operators are functions, which the package installs.
#pragma once

#include "binding/basics/python.h"

// Runs once in a process.
bool tcpy_array_type_init(void);
