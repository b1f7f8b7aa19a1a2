// Vectorcall joined the stable ABI in Python 3.12, with the values that it has in 3.11.
#pragma once

#include "binding/basics/python.h"

#define TCPY_HAVE_VECTORCALL (1UL << 11)

typedef PyObject *(*tcpy_vectorcall)(PyObject *, PyObject *const *, size_t, PyObject *);

PyAPI_FUNC(PyObject *) PyObject_Vectorcall(PyObject *, PyObject *const *, size_t, PyObject *);
PyAPI_FUNC(PyObject *) PyVectorcall_Call(PyObject *, PyObject *, PyObject *);

static inline Py_ssize_t tcpy_argument_count(size_t flagged_count) {
    return (Py_ssize_t)(flagged_count & SIZE_MAX >> 1);
}

// A call's arguments as a tuple and a dict. The caller releases both, on failure too.
static inline bool tcpy_pack_arguments(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                                       PyObject **positional, PyObject **keywords) {
    *positional = PyTuple_New(nargs);
    *keywords = *positional ? PyDict_New() : NULL;
    bool ok = *keywords != NULL;
    for (Py_ssize_t i = 0; ok && i < nargs; i++)
        ok = PyTuple_SetItem(*positional, i, Py_NewRef(args[i])) == 0;
    for (Py_ssize_t i = 0; ok && kwnames && i < Py_SIZE(kwnames); i++)
        ok = PyDict_SetItem(*keywords, PyTuple_GetItem(kwnames, i), args[nargs + i]) == 0;
    return ok;
}
