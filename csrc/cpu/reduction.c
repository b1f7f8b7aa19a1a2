// A row is dealt out over lanes, position by position. One round of all lanes, for all rows of the
// tile, is a dense slab, so the elementwise kernels can combine slabs. A few slabs in a row make a
// leaf, leaves join in a balanced tree, and so do the lanes at the end. Rounding errors therefore
// grow with the logarithm of the length, along any axis.
#include "cpu/reduction.h"

#include "core/basics/dtype.h"
#include "cpu/kernels/table.h"

enum { SLABS_PER_LEAF = 8, MAX_TREE_DEPTH = 64 };
_Static_assert(TC_CPU_MAX_FOLD * sizeof(tc_c128) <= TC_CPU_MAX_ROWS_BYTES, "a slab must fit");

// The subtrees that wait for a sibling, largest first: one for each set bit of the number of
// finished leaves. The leaf in progress follows them. The padding keeps them in separate cache
// sets.
static _Alignas(64) char subtrees[MAX_TREE_DEPTH][TC_CPU_MAX_ROWS_BYTES + 1088];

typedef struct {
    tc_cpu_map_kernel *combine;
    int64_t lanes;
    int64_t rows, lane_bytes; // each lane holds one value for each row
} slab_layout;

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static void combine_lanes(const slab_layout *slab, char *into, const char *from, int64_t lanes) {
    slab->combine(into, into, from, NULL, lanes * slab->rows);
}

static void accumulate(const slab_layout *slab, const char *values, int64_t position,
                       int64_t length) {
    uint64_t round = position / slab->lanes;
    int64_t lane = position % slab->lanes;
    while (length > 0) {
        uint64_t leaves = round / SLABS_PER_LEAF;
        int depth = __builtin_popcountll(leaves);
        int64_t count = smaller(length, slab->lanes - lane);
        char *leaf = subtrees[depth] + lane * slab->lane_bytes;
        if (round % SLABS_PER_LEAF == 0) {
            memcpy(leaf, values, count * slab->lane_bytes);
        } else {
            combine_lanes(slab, leaf, values, count);
        }
        values += count * slab->lane_bytes;
        length -= count;
        if (lane + count < slab->lanes) return;
        lane = 0;
        if (++round % SLABS_PER_LEAF != 0) continue;
        for (; leaves & 1; leaves >>= 1, depth--)
            combine_lanes(slab, subtrees[depth - 1], subtrees[depth], slab->lanes);
    }
}

// Joins all subtrees of a row of `count` elements into the first. Returns its lanes in use.
static int64_t join_subtrees(const slab_layout *slab, int64_t count) {
    int64_t leaf_length = slab->lanes * SLABS_PER_LEAF;
    int depth = __builtin_popcountll(count / leaf_length);
    int64_t used = smaller(count % leaf_length, slab->lanes);
    for (; depth > 0; depth--, used = slab->lanes)
        combine_lanes(slab, subtrees[depth - 1], subtrees[depth], used);
    return used;
}

static tc_cpu_map_kernel *combining_kernel(tc_reduction reduction, tc_dtype dtype) {
    static const tc_op ops[TC_REDUCE_COUNT] = {
        [TC_REDUCE_SUM] = TC_OP_add,       [TC_REDUCE_MEAN] = TC_OP_add,
        [TC_REDUCE_PROD] = TC_OP_multiply, [TC_REDUCE_MIN] = TC_OP_minimum,
        [TC_REDUCE_MAX] = TC_OP_maximum,
    };
    return tc_cpu_kernels_get(dtype)->apply[ops[reduction]];
}

static void reduce_rows(tc_reduction reduction, tc_dtype dtype, const tc_cpu_tile *tile,
                        int64_t position, const char *values, char *results) {
    tc_cpu_fold_kernel *fold = tc_cpu_kernels_get(dtype)->fold[reduction];
    int64_t count = tile->loop->reduced_count, itemsize = tc_itemsize(dtype);
    if (tile->length == count && count <= TC_CPU_MAX_FOLD) { // the row is its own only slab
        fold(results, values, count, tile->rows);
        return;
    }
    slab_layout slab = {combining_kernel(reduction, dtype), TC_CPU_MAX_FOLD, 1, itemsize};
    for (int64_t row = 0; row < tile->rows; row++) {
        accumulate(&slab, values + row * tile->length * itemsize, position, tile->length);
        if (position + tile->length == count)
            fold(results + row * itemsize, subtrees[0], join_subtrees(&slab, count), 1);
    }
}

// In the order of TC_SHORT_REDUCTION, once the last of the values has come.
static void reduce_short_columns(tc_reduction reduction, tc_dtype dtype, const tc_cpu_tile *tile,
                                 int64_t position, const char *values, char *results) {
    tc_cpu_map_kernel *combine = combining_kernel(reduction, dtype);
    int64_t count = tile->loop->reduced_count, nbytes = tile->rows * tc_itemsize(dtype);
    for (int64_t i = 0; i < tile->length; i++)
        memcpy(subtrees[position + i], values + i * nbytes, nbytes);
    if (position + tile->length < count) return;
    for (int step = 1; step <= 4; step *= 2)
        for (int from = step; from < count; from += step == 4 ? 4 : 2 * step) {
            char *into = subtrees[step == 4 ? 0 : from - step];
            combine(into, into, subtrees[from], NULL, tile->rows);
        }
    memcpy(results, subtrees[0], nbytes);
}

static void reduce_columns(tc_reduction reduction, tc_dtype dtype, const tc_cpu_tile *tile,
                           int64_t position, const char *values, char *results) {
    const tc_loop *loop = tile->loop;
    if (loop->reduced_count <= TC_SHORT_REDUCTION) {
        reduce_short_columns(reduction, dtype, tile, position, values, results);
        return;
    }
    int64_t lanes = loop->kept_count < TC_CPU_MAX_FOLD ? TC_CPU_MAX_FOLD / loop->kept_count : 1;
    slab_layout slab = {combining_kernel(reduction, dtype), lanes, tile->rows,
                        tile->rows * tc_itemsize(dtype)};
    accumulate(&slab, values, position, tile->length);
    if (position + tile->length < loop->reduced_count) return;
    for (int64_t used = join_subtrees(&slab, loop->reduced_count); used > 1; used -= used / 2)
        combine_lanes(&slab, subtrees[0], subtrees[0] + (used - used / 2) * slab.lane_bytes,
                      used / 2);
    memcpy(results, subtrees[0], slab.lane_bytes);
}

static void search(tc_reduction reduction, tc_dtype dtype, const tc_cpu_tile *tile,
                   int64_t position, const char *values, char *results) {
    static _Alignas(64) int64_t positions[TC_CPU_MAX_ROWS_BYTES / sizeof(int64_t)];
    const tc_cpu_kernels *kernels = tc_cpu_kernels_get(dtype);
    tc_cpu_search_kernel *kernel =
        tile->loop->columns ? kernels->search_columns[reduction] : kernels->search_rows[reduction];
    kernel(subtrees[0], positions, values, tile->length, tile->rows, position);
    if (position + tile->length == tile->loop->reduced_count)
        memcpy(results, positions, tile->rows * sizeof *positions);
}

// Adds the +0 from which NumPy's sums start, so that none is -0, and divides.
TC_VECTORIZED static void finish_sums(tc_dtype dtype, void *sums, int64_t rows, double divisor) {
    int64_t count = tc_dtype_is(dtype, TC_KIND_COMPLEX) ? 2 * rows : rows;
    if (dtype == TC_F32 || dtype == TC_C64) {
        for (float *sum = sums; count > 0; count--, sum++)
            *sum = divisor == 1 ? *sum + 0 : (float)((*sum + 0) / divisor);
    } else {
        for (double *sum = sums; count > 0; count--, sum++)
            *sum = divisor == 1 ? *sum + 0 : (*sum + 0) / divisor;
    }
}

tc_dtype tc_cpu_accumulator_dtype(tc_reduction reduction, tc_dtype input) {
    if (tc_dtype_is_half(input)) return TC_F32;
    bool widens = reduction == TC_REDUCE_SUM || reduction == TC_REDUCE_PROD;
    return widens ? tc_dtype_reduced(reduction, input) : input;
}

void tc_cpu_reduce_tile(tc_reduction reduction, tc_dtype dtype, const tc_cpu_tile *tile,
                        int64_t position, const void *values, void *results) {
    if (reduction == TC_REDUCE_ARGMIN || reduction == TC_REDUCE_ARGMAX) {
        search(reduction, dtype, tile, position, values, results);
    } else if (tile->loop->columns) {
        reduce_columns(reduction, dtype, tile, position, values, results);
    } else {
        reduce_rows(reduction, dtype, tile, position, values, results);
    }
    int64_t count = tile->loop->reduced_count;
    bool sums = reduction == TC_REDUCE_SUM || reduction == TC_REDUCE_MEAN;
    if (sums && position + tile->length == count && tc_dtype_is(dtype, TC_CLASS_INEXACT))
        finish_sums(dtype, results, tile->rows, reduction == TC_REDUCE_MEAN ? (double)count : 1);
}
