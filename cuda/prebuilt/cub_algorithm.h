// The algorithms of CUB that we use, in the one form that tc_gpu_launch_cub runs.
#pragma once

#include <stddef.h>

#include "ops/table.h"

#ifdef __cplusplus
// CUB's stream is optional, and defaults to the wrong one. Include this file last, so that an
// algorithm that does not pass its stream on fails to compile.
#pragma GCC diagnostic error "-Wunused-parameter"
extern "C" {
#endif

struct CUstream_st;

// Without a workspace it only writes the size of one. Returns a cudaError_t.
typedef int tc_cub_algorithm(const void *arguments, void *workspace, size_t *nbytes,
                             struct CUstream_st *stream);

// Writes the positions of the first `count` true elements.
typedef struct {
    const tc_b8 *mask;
    int64_t length, count, *positions;
} tc_select_true_arguments;

tc_cub_algorithm tc_select_true;

// Sorts unsigned keys, with their positions unless `sorted_positions` is NULL.
typedef struct {
    int itemsize;
    int64_t length;
    char *keys, *sorted_keys;
    int64_t *positions, *sorted_positions;
} tc_radix_sort_arguments;

tc_cub_algorithm tc_radix_sort;

#ifdef __cplusplus
}
#endif
