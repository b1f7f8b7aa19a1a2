// What the host tells the kernel skeletons. Read by gcc as well as by nvcc and NVRTC.
//
// A skeleton's kernel takes a plan, a Space (space.cuh) and an array of slots.
#pragma once

#include "ops/prelude.h"

enum {
    TC_BLOCK_SHIFT = 8,
    TC_BLOCK = 1 << TC_BLOCK_SHIFT, // threads, unless a row needs more
    TC_MAX_ROW_BLOCK = 512,
    TC_MAX_FINISH_BLOCK = 1024,
    TC_REDUCE_LANES = 4, // elements in a reduction's pack, whatever the dtype or alignment
    TC_REDUCE_BATCH = 4, // packs that a thread loads at once, and sums as a tree
    TC_SPACE_DIMS = 17,  // room in the Space of a prebuilt kernel
    TC_MATMUL_TILE = 64,
    TC_SMALL_MATMUL_TILE = 16,
    TC_SMALL_MATMUL_BYTES = 1024, // of each row of a, that a block takes at a time
};

// How a pack of an operand's elements lies in memory.
typedef enum {
    TC_MODE_SCALAR,  // not at all: the slot holds the value
    TC_MODE_VECTOR,  // side by side and aligned, for one access
    TC_MODE_REPEAT,  // all at one address
    TC_MODE_STRIDED, // anyhow
    TC_MODE_ACROSS,  // transposed, in a kernel that has tiles for that
} tc_mode;

typedef struct {
    union {
        char *data;
        uint64_t scalar[2];
    };
    int mode;
} tc_slot;

// Dimension 0 is cut into packs, one for a thread. Pack p holds the elements
// p * pack_step + lane * lane_step that are below `length`: neighbours if they can be loaded as a
// vector, else far apart, so that neighbouring threads touch neighbouring addresses.
typedef struct {
    int64_t packs, length, pack_step, lane_step;
    int64_t line_packs; // the extent of dimension 0 in the Space
} tc_map_plan;

// A block takes a square tile of dimension 0 and another, which have these extents. The Space
// counts tiles along both.
typedef struct {
    int64_t columns, rows;
} tc_tile_plan;

// 1 << shift threads share each result. A long reduction is cut into `splits` chunks, whose
// partial results go to partials[split][result] for a second kernel to finish.
typedef struct {
    int64_t reduced_count, kept_count, chunk;
    int64_t divisor; // makes a sum a mean, unless it is 0
    void *partials;
    int splits, shift;
    int interleaves; // a pack's lanes lie 1 << shift apart in the row, and not side by side
} tc_reduce_plan;

// target[row][column] = source[column][row], for each entry of a batch.
typedef struct {
    int64_t rows, columns, target_stride, source_stride;
    int row_tiles, column_tiles;
} tc_transpose_plan;

typedef struct {
    char *data;
    int64_t row_stride, column_stride, batch_stride;
} tc_matmul_operand;

typedef struct {
    int64_t m, n, k;
    int row_tiles, column_tiles;
    tc_matmul_operand a, b, c;
} tc_matmul_plan;
