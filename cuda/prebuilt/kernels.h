// The prebuilt kernels, as the host finds them. Each is an address that the runtime can launch.
#pragma once

#include "ops/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const void *function;
    int lanes, packs; // elements in a pack, and packs for a thread
} tc_map_kernel;

typedef struct {
    const void *rows[2],
        *columns[2]; // general, and plain as cuda/prebuilt/operators/operators.cuh has it
    const void *finish;
    int partial_bytes;
} tc_reduce_kernels;

enum { TC_SOFTMAX_SIZES = 3 }; // for up to 2, 4 and 8 packs a thread

// Those of one dtype. Entries that it does not have are null.
typedef struct {
    tc_map_kernel apply[TC_OP_COUNT];
    tc_map_kernel cast_from[TC_DTYPE_COUNT];
    tc_reduce_kernels reduce[TC_REDUCE_COUNT];
    const void *softmax[TC_SOFTMAX_SIZES];
} tc_kernel_set;

#define TC_DTYPE(id, suffix, kind, name) void tc_list_kernels_##suffix(tc_kernel_set *set);
#include "ops/dtypes.def"
#undef TC_DTYPE

typedef struct {
    const void *function;
    int tile;
} tc_transpose_kernel;

tc_transpose_kernel tc_transpose_kernel_for(int itemsize);
// For bool and the integers.
const void *tc_matmul_kernel_for(tc_dtype dtype, int itemsize);
// For float32 and float64.
const void *tc_small_matmul_kernel_for(tc_dtype dtype);
// The same, with `size` threads for each matrix: 4, 8, 16 or 32.
// (const T *a, T *b, int *info, int64_t batch, int n, int sides)
const void *tc_small_solve_kernel_for(tc_dtype dtype, int size);
// The row from which LAPACK's pivots bring each one. (const int *pivots, int n, int *sources)
const void *tc_trace_rows_kernel(void);
// (const uint32_t *from, uint32_t *to, int count, const int *sources, int n, int words)
const void *tc_take_rows_kernel(void);

#ifdef __cplusplus
}
#endif
