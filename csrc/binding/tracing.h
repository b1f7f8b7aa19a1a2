// The hook through which Python takes gradients.
#pragma once

#include "binding/tensor.h"
#include "core/trace.h"

// tinycuda._gradients.hook, from the first gradient on. An operator that is not made of nodes, or
// that has a better rule than its nodes would give, leaves its call on a traced tensor to this.
extern PyObject *tcpy_hook;

// Takes a Tensor.
static inline bool tcpy_may_be_traced(PyObject *x) { return tc_may_be_traced(tcpy_tensor_get(x)); }
