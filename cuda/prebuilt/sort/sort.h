// The kernels that sort, select and search, as the host finds them.
//
// They compare *entries*: an element's key (ops/order.h) and, where positions are wanted, its
// position behind that, which also makes the order stable.
#pragma once

#include "ops/order.h"

#ifdef __cplusplus
extern "C" {
#endif

// A launch reads elements unless `entries` is given, and writes `next` if that is, else the
// results.
typedef struct {
    tc_order order;
    int64_t rows, length;
    const char *values;
    const char *entries;
    char *next;
    char *sorted;
    int64_t *positions;
    // The tile kernel sorts runs of this many, a power of two; the merge kernel joins pairs of
    // them; the select kernel takes chunks of this many, and keeps `kept` of each.
    int run, kept;
    int parts; // tiles or chunks in a row
} tc_sort_plan;

typedef struct {
    const void *tiles, *merge, *select;
    const void *encode, *decode; // between one row of elements and its bare keys
    int tile, entry_bytes;
} tc_sort_kernels;

tc_sort_kernels tc_sort_kernels_for(int itemsize, bool with_positions);

// (tc_order, const char *sorted, int64_t length, const char *queries, int64_t count, int right,
// int64_t *positions), with a thread for each query.
const void *tc_search_kernel_for(int itemsize);

#ifdef __cplusplus
}
#endif
