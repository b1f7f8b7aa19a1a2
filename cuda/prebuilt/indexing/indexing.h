// The kernels of gathers and scatters, as the host finds them.
//
// Each takes this plan, a Space<int64_t, 3, 0> over the operands of tc_indexing, and their
// Slots<2>.
#pragma once

#include "ops/table.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TC_INDEXED_ITEMS = 4,           // for a thread
    TC_HISTOGRAM_BYTES = 32 * 1024, // of sums that a block can keep to itself
};

// The latest position so far that writes to each place. Zero bytes are an empty table.
typedef struct {
    unsigned long long key, position;
} tc_claim;

typedef struct {
    int64_t items;
    int *fault_flag, fault, narrays;
    struct {
        const int64_t *data;
        int64_t extent, stride;
    } arrays[TC_MAX_DIMS];

    int64_t lowest, span;  // of the offsets that can be written
    tc_b8 *is_overwritten; // for each position in the index arrays, or NULL
    tc_claim *claims;
    int claim_bits;

    // The same as a dense table, for `range` places from `first_place` on: 1 + the latest position.
    // Places lie `spacing` apart from `lowest` on, which is an odd number << `spacing_shift`.
    uint32_t *latest;
    int64_t first_place, range, spacing;
    uint64_t odd_inverse; // modulo 2^64, so that a product divides exactly
    int spacing_shift;
} tc_index_plan;

// They move items of `size` bytes at addresses that are multiples of `alignment`.
const void *tc_gather_kernel_for(int size, int alignment);
const void *tc_scatter_kernel_for(int size, int alignment);
// Fills in `claims` and is_overwritten.
const void *tc_claim_kernel(void);
// Fills in `latest` and, if there is one, is_overwritten. The indices are `flat` if they are one
// array of one dimension, whose values are the places.
const void *tc_claim_range_kernel_for(bool flat);
// Gives each place of the range the item that `latest` names. The loop has one dimension, and the
// plan's items are places.
const void *tc_collect_kernel_for(int size, int alignment);

// `op` is add, maximum or minimum.
const void *tc_update_kernel_for(tc_op op, tc_dtype dtype);
// Adds within shared memory first, and takes any number of blocks. NULL if the dtype has none.
const void *tc_histogram_kernel_for(tc_dtype dtype);

#ifdef __cplusplus
}
#endif
