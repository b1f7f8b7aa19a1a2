// Vectorcall joined the stable ABI in Python 3.12, with the values that it has in 3.11.
#pragma once

#include "binding/basics/python.h"

#define TCPY_HAVE_VECTORCALL (1UL << 11)

typedef PyObject *(*tcpy_vectorcall)(PyObject *, PyObject *const *, size_t, PyObject *);

static inline Py_ssize_t tcpy_argument_count(size_t flagged_count) {
    return (Py_ssize_t)(flagged_count & SIZE_MAX >> 1);
}
