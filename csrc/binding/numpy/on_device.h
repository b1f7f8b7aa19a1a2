// Runs a call by its function's twin, on the device's views of its Arrays.
#pragma once

#include "binding/numpy/call.h"

// `nbytes` is what the call may allocate there. If the twin refuses the call before it has written
// anything, or there is no room, this sets *refusal to why and returns NULL with no exception.
PyObject *tcpy_run_on_device(tcpy_call *call, int64_t nbytes, PyObject **refusal);
