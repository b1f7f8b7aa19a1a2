// The kernels of running sums, products and extremes, as the host finds them.
//
// Rows that fit a block go as in fused kernels. Any other axis is cut into chunks. If there are
// several, a first launch writes only each one's total; the host scans those in the same way, and a
// second launch starts each chunk from them. Nothing depends on timing, so the order of
// accumulation is fixed.
#pragma once

#include "ops/table.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TC_SCAN_TILE_BYTES = 16 * 1024 };

typedef struct {
    const char *values; // [outer][length][inner]
    char *results;      // the same, or NULL to write the totals
    char *totals;       // [outer][chunks][inner]
    int64_t outer, length, inner, chunk, chunks;
} tc_scan_plan;

typedef enum {
    TC_SCAN_ROWS,    // takes a tc_reduce_plan, a Space<int64_t, 1, 1, 1>, and Slots<2>
    TC_SCAN_CHUNKS,  // of longer rows: a block takes one
    TC_SCAN_COLUMNS, // a thread takes one column of a chunk
} tc_scan_layout;

const void *tc_scan_kernel_for(tc_op op, tc_dtype dtype, tc_scan_layout layout);

#ifdef __cplusplus
}
#endif
