// From the core's statuses to Python's exceptions.
#pragma once

#include "binding/basics/python.h"
#include "core/basics/status.h"

extern PyObject *tcpy_cuda_error, *tcpy_compile_error, *tcpy_out_of_memory_error,
    *tcpy_not_supported_error;

// Raises the recorded message as the exception that `status` stands for, and returns NULL.
__attribute__((cold)) PyObject *tcpy_raise(tc_status status);

static inline bool tcpy_ok(tc_status status) {
    if (status == TC_OK) return true;
    tcpy_raise(status);
    return false;
}

// Raises TypeError "<name>: expected <wanted>, got <the type of object>", and returns NULL.
__attribute__((cold)) PyObject *tcpy_wrong_type(const char *name, const char *wanted,
                                                PyObject *object);

// Raises with PyErr_Format's arguments, and is false.
#define tcpy_fail(...) (PyErr_Format(__VA_ARGS__), false)

// Runs once in a process.
bool tcpy_errors_init(void);
