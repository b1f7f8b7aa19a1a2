// Checks Python values against the parameters of a user's kernel, and lays them out for a launch.
#pragma once

#include "binding/basics/tensor.h"

// CUDA bounds the bytes. Each value starts at a multiple of 8 here, which takes a little more.
enum { TCPY_MAX_KERNEL_PARAMETERS = 256, TCPY_MAX_KERNEL_WORDS = 4096 + 256 };

// As cuda/language/signature.cuh counts.
typedef enum { TCPY_VALUE, TCPY_POINTER, TCPY_ARRAY, TCPY_FAULTS, TCPY_REFERENCE } tcpy_passing;

// The fields up to `nbytes` come from cuda/language/signature.cuh, in this order. All but the first
// and the last are about the element, for a pointer or an array.
typedef struct {
    int passing, ndim, writable;
    int dtype, other_dtype; // of a lane, or of a tensor that also fits; TC_DTYPE_COUNT for none
    int lanes, alignment, nbytes;
    int word; // where its value starts
} tcpy_kernel_parameter;

enum { TCPY_PARAMETER_FIELDS = offsetof(tcpy_kernel_parameter, word) / sizeof(int) };

typedef struct {
    const char *name;
    int nparameters, nargs; // tc::Faults takes no argument
    tcpy_kernel_parameter *parameters;
} tcpy_kernel_signature;

typedef struct {
    tc_device *device;
    int64_t nbytes; // of the tensors
    void *addresses[TCPY_MAX_KERNEL_PARAMETERS];
    int64_t words[TCPY_MAX_KERNEL_WORDS];
} tcpy_kernel_arguments;

// From a tuple of tuples of those fields. The caller frees the parameters, even after a failure.
bool tcpy_read_kernel_signature(const char *name, PyObject *description,
                                tcpy_kernel_signature *out);

// Checks every argument, converts the numbers and finds the device. Touches no tensor's bytes.
bool tcpy_check_kernel_arguments(const tcpy_kernel_signature *signature, PyObject *const *args,
                                 Py_ssize_t nargs, tcpy_kernel_arguments *out);

// Then fills in the addresses, which launches pending work. No Python may run before the launch.
bool tcpy_address_kernel_arguments(const tcpy_kernel_signature *signature, PyObject *const *args,
                                   tcpy_kernel_arguments *out);
