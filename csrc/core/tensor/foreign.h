// Tensors over memory that another library owns.
#pragma once

#include "core/tensor/tensor.h"

// An array as its owner describes it. The shape and the strides are unchecked.
typedef struct {
    tc_device *device;
    char *data; // of the first element
    tc_dtype dtype;
    int ndim;
    bool readonly;
    int64_t shape[TC_MAX_DIMS];
    int64_t strides[TC_MAX_DIMS]; // in bytes
    void (*deleter)(void *owner);
    void *owner;
} tc_foreign;

// Gives the array the strides of C order.
void tc_foreign_set_contiguous(tc_foreign *array);

// Shares the memory. A misaligned array is copied if `may_copy`, and else refused. Whether this
// succeeds or not, the deleter runs exactly once, when the memory is no longer needed.
TC_CHECKED tc_foreign_import_steal(const tc_foreign *array, bool may_copy, tc_tensor *out);
