// The facts about a loop that a fused kernel is compiled for. Sizes only decide between a few
// classes, so a program has a bounded number of variants.
#pragma once

#include "core/backend/program.h"

typedef struct {
    uint8_t wide; // indices have 64 bits
    uint8_t reduced_ndim, kept_ndim, noperands, nclasses;
    uint8_t lanes, packs, whole; // as the skeletons have them
    uint8_t neighbours;          // of a map
    uint8_t columns, shift, is_split, interleaves;
    uint8_t length;       // of a short row, or 0
    uint8_t across, side; // of a map in tiles: the transposed inputs' dimension, or 0
    uint8_t has_edges;    // of a map, for cuda/skeletons/edges.cuh
    struct {
        uint8_t mode;
        uint8_t stride_class; // operands with equal strides share their offsets
        uint8_t is_streamed;  // not broadcast, so not likely to be in a cache
        uint8_t mostly_holds; // of a guard's index, in a map that has edges
        uint8_t window;       // 1 + the operand that starts its window (windows.h), or 0
        uint8_t shift;        // from that operand, in elements
    } operands[TC_MAX_OPERANDS];
} tc_gpu_variant;

// Returns how many of the variant's bytes count.
int tc_gpu_classify(const tc_program *program, const tc_loop *loop, tc_gpu_variant *variant);

// Whether the prebuilt kernel of this one operator would take a slow path.
bool tc_gpu_improves(const tc_program *program, const tc_loop *loop);

// For each guard of a map that has edges, its outcome for the inner elements.
void tc_inner_outcomes(const tc_program *program, const tc_gpu_variant *variant, bool *holds);
