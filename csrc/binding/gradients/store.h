// The base of tinycuda._gradients.places.Store: what one level keeps for a variable.
#pragma once

#include "binding/basics/tensor.h"

typedef struct {
    PyObject base;
    tc_dtype dtype;
    tc_device *device;
    long long start, size; // in bytes, and in elements
    PyObject *whole;       // None, or a place that covers the variable, and the values there
    PyObject *buffer;      // None, or the values in the order of memory
    PyObject *pieces;      // a tuple of places and values that have yet to be added
} tcpy_store;

extern PyTypeObject *tcpy_store_type;

// An empty one, of a subclass.
PyObject *tcpy_store_new(PyObject *type, const tc_tensor *like, int64_t start, int64_t size);

// Runs once in a process.
bool tcpy_store_type_init(void);
