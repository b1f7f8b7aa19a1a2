// How much work a call is, from the shapes of its arguments.
#pragma once

#include "binding/numpy/call.h"

typedef struct {
    double elements; // of the result, or of the largest operand if that is more
    double units;    // each of which takes NumPy the function's weight, in float64
    bool waits;      // for the device, to give a scalar or a shape
    bool is_view;
    double lost; // by NumPy to the operands' layouts, in nanoseconds
} tcpy_work;

bool tcpy_estimate(const tcpy_call *call, tcpy_work *out);
