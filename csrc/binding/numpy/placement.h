// Where a call runs: where its arrays are, until the time lost there would have paid for moving
// them. So a program loses at most about one move for each move that it makes. Starting the device
// and opening a library are costs of the same kind.
#pragma once

#include "binding/numpy/work.h"

typedef struct {
    bool is_on_device;
    int64_t nbytes;     // that it may allocate there
    const char *reason; // for the host
} tcpy_placement;

// It may start the device.
bool tcpy_place(tcpy_call *call, tcpy_placement *out);

// Whether the device can have the operand only as a copy for one call.
static inline bool tcpy_needs_copy(const tcpy_operand *x) {
    return !x->buffer || (x->buffer->valid != TCPY_ON_DEVICE && tcpy_buffer_is_lent(x->buffer));
}

// What a result inherits, so that `u = f(u)` in a loop comes to move too.
double tcpy_paid_by_operands(const tcpy_call *call, tcpy_side side);
