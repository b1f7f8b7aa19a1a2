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
    uint8_t length; // of a short row, or 0
    uint8_t mode[TC_MAX_OPERANDS];
    uint8_t stride_class[TC_MAX_OPERANDS]; // operands with equal strides share their offsets
    uint8_t is_streamed[TC_MAX_OPERANDS];  // not broadcast, so not likely to be in a cache
} tc_gpu_variant;

tc_gpu_variant tc_gpu_classify(const tc_program *program, const tc_loop *loop);

// Whether the prebuilt kernel of this one operator would take a slow path.
bool tc_gpu_improves(const tc_program *program, const tc_loop *loop);
