// While a gradient is being taken, the values that it passes through carry the number of a
// variable. The host hears of every node that touches one, and of every other use of its bytes,
// which it may refuse. What the numbers stand for, and which of them still count, is up to the
// host.
#pragma once

#include "core/tensor/tensor.h"

// For a view that no gradient passes through, whatever its storage holds.
#define TC_CONSTANT UINT64_MAX

// Whether any thread is taking a gradient.
extern atomic_bool tc_is_tracing;

// Numbers only grow, so of a view's and its storage's the later one holds. Zero is none.
static inline uint64_t tc_variable_of(uint64_t own, const tc_storage *storage) {
    uint64_t variable = own > storage->variable ? own : storage->variable;
    return variable == TC_CONSTANT ? 0 : variable;
}

static inline bool tc_may_be_traced(const tc_tensor *x) {
    return tc_is_tracing && tc_variable_of(x->variable, x->storage);
}

// The same view, borrowed, for work whose results are integers.
static inline tc_tensor tc_as_constant(const tc_tensor *x) {
    tc_tensor constant = *x;
    constant.variable = TC_CONSTANT;
    return constant;
}

// Fails if the operator `name`, which may be NULL, would lose a gradient by using x.
TC_CHECKED tc_check_untraced(const char *name, const tc_tensor *x);
