// Runs a call in NumPy, on the host's views of its Arrays.
#pragma once

#include "binding/numpy/call.h"

// With `adopts`, large new results become Arrays, and so do views of Arrays. Without, all results
// are NumPy's own.
PyObject *tcpy_run_on_host(tcpy_call *call, bool adopts);
