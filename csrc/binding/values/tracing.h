// The hook through which Python takes gradients.
#pragma once

#include "binding/basics/tensor.h"
#include "core/tensor/trace.h"

// tinycuda._gradients.hook, from the first gradient on. An operator that is not made of nodes, or
// that has a better rule than its nodes would give, leaves its call on a traced tensor to this.
extern PyObject *tcpy_hook;

// Zero for a constant, and for what is not a Tensor.
static inline uint64_t tcpy_variable_in(PyObject *object) {
    const tc_tensor *x = tcpy_is_tensor(object) ? tcpy_tensor_get(object) : NULL;
    return x ? tc_variable_of(x->variable, x->storage) : 0;
}

// A view of a Tensor, with that number.
PyObject *tcpy_alias(PyObject *x, uint64_t variable, bool writable);

// Takes a Tensor.
static inline bool tcpy_may_be_traced(PyObject *x) { return tc_may_be_traced(tcpy_tensor_get(x)); }

// A 0-d CPU tensor joins a GPU's tensors as a plain number, unless that would lose its gradient.
static inline bool tcpy_is_traced_scalar(PyObject *object) {
    const tc_tensor *x = tcpy_tensor_get(object);
    return tc_may_be_traced(x) && x->ndim == 0 && tc_tensor_device(x) == tc_cpu;
}
