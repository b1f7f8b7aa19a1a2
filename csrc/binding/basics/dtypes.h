// Between the core's dtypes and NumPy's. `name` is the operator's, for messages.
#pragma once

#include "binding/basics/python.h"
#include "core/basics/dtype.h"

static inline bool tcpy_is_ml_dtype(tc_dtype dtype) {
    return dtype == TC_BF16 || tc_dtype_is(dtype, TC_KIND_FLOAT8);
}

// The first use of one of those imports ml_dtypes, which is too slow to import for everybody.
PyArray_Descr *tcpy_descr_get(tc_dtype dtype);

// Ignores byte order. Gives TC_DTYPE_NONE for a type that tensors cannot hold.
bool tcpy_find_dtype(PyArray_Descr *descr, tc_dtype *out);
// The same, but such a type is an error.
bool tcpy_require_dtype(const char *name, PyArray_Descr *descr, tc_dtype *out);

// Takes whatever np.dtype takes. Leaves *out as it is for None, or if `object` is NULL.
bool tcpy_read_dtype(const char *name, PyObject *object, tc_dtype *out);
// Refuses a byte-swapped dtype, for a caller that takes bytes as they are.
bool tcpy_require_native(const char *name, PyObject *dtype);

// Runs once in a process.
bool tcpy_dtypes_init(void);
