// Small helpers over shapes and strides. For so few entries a plain loop beats a call to memcpy.
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline void tc_dims_copy(int64_t *to, const int64_t *from, int ndim) {
    for (int axis = 0; axis < ndim; axis++) {
        int64_t value = from[axis];
        __asm__("" : "+r"(value)); // keeps the compiler from turning the loop into that call
        to[axis] = value;
    }
}

static inline bool tc_dims_equal(const int64_t *a, const int64_t *b, int ndim) {
    for (int axis = 0; axis < ndim; axis++)
        if (a[axis] != b[axis]) return false;
    return true;
}

static inline int64_t tc_dims_product(const int64_t *extents, int ndim) {
    int64_t product = 1;
    for (int axis = 0; axis < ndim; axis++)
        product *= extents[axis];
    return product;
}

static inline int64_t tc_magnitude(int64_t value) { return value < 0 ? -value : value; }
static inline int64_t tc_least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t tc_greatest(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t tc_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
