// The iteration space that a backend is handed: dimensions in memory order, merged where possible.
#pragma once

#include "ops/table.h"

enum { TC_MAX_OPERANDS = 192, TC_MAX_LOOP_DIMS = TC_MAX_DIMS + 1 };

enum {
    TC_FEW = 4,                // elements along an axis that holds components, such as xyz or RGBA
    TC_MAX_ROW_LENGTH = 16384, // that a block holds in its registers
    // Every backend reduces up to so many elements in one order, so that fusion can spell it out:
    // each four as (a + b) + (c + d), without those that are missing, and the fours in turn.
    TC_SHORT_REDUCTION = 12,
};

// An array that the loop reads or writes, a constant, or an index. An index has no memory: its
// value is its offset plus what its strides add, and its dtype is uint8, so that both count alike.
typedef struct {
    tc_dtype dtype;
    bool is_scalar, is_index;
    union {
        tc_scalar scalar;
        int64_t words[2]; // as core/backend/program.h says
    };
    const void *array; // in a program, equal for views of one storage. It may have been freed.
    char *base;        // NULL until allocated; allocations are 256-byte aligned
    int64_t offset;    // in bytes
    int64_t
        stride[TC_MAX_LOOP_DIMS]; // in elements; may be negative or zero, and is zero for a scalar
} tc_operand;

// Dimension 0 varies fastest. No extent is zero.
//
// A map has reduced_ndim == 0 and ndim >= 1. In a reduction, dimensions [0, reduced_ndim) are
// reduced and the rest are kept. Each of the two sets has at least one dimension (of extent 1 if
// need be), and an element's position is its flat index over the reduced set. Results per row have
// stride 0 over that set.
//
// A backend's order of accumulation may depend on reduced_count, kept_count, `columns` and the
// dtype, and on nothing else: not on how dimensions merged, on alignment, or on what feeds it.
// That is why fused and unfused reductions give the same bits.
//
// An operand that is written is either identical to one that is read or disjoint from it. Where
// its guard is false, an operand may point anywhere.
typedef struct {
    int ndim, reduced_ndim, noperands;
    bool columns; // the reduction's input varies fastest along a kept dimension
    int64_t reduced_count, kept_count; // a map has reduced_count == 1
    int64_t extent[TC_MAX_LOOP_DIMS];
    tc_operand operands[TC_MAX_OPERANDS];
} tc_loop;

static inline char *tc_operand_data(const tc_operand *operand) {
    return operand->base + operand->offset;
}

// How much its operands hold, each repeated element counted once.
int64_t tc_loop_bytes(const tc_loop *loop);

// For a copy of operand 1 to operand 0: the dimension along which the source is contiguous, if that
// is another than the target's and both are long enough for tiles. Else 0.
int tc_loop_transposed_dimension(const tc_loop *loop);

// The axis that a loop led by these strides has innermost, given no extent of 1; -1 if ndim is 0.
int tc_fastest_axis(int ndim, const int64_t *strides);

// The axis along which a reduction of an input with these strides goes by rows, or -1. That is the
// fastest one or, behind a few components, the next: then a thread can do the rows of all of them.
int tc_row_axis(int ndim, const int64_t *shape, const int64_t *strides, uint32_t axes);

// Each takes a loop whose ndim, extents and operands are in a tensor's own axis order, and sorts
// and merges them. `leader` holds the strides that decide the order; it may point into the loop, or
// be NULL for C order.
void tc_loop_arrange_map(tc_loop *loop, const int64_t *leader);
void tc_loop_arrange_reduction(tc_loop *loop, const int64_t *leader, uint32_t axes,
                               bool positional);
