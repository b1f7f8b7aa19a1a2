// Describes a loop to a kernel: its Space, and how each operand's packs lie.
#pragma once

#include "core/backend/loop.h"
#include "cuda/skeletons/plans.cuh"

// The bytes of a Space (cuda/skeletons/space.cuh) with any number of classes.
typedef union {
    int32_t narrow[2 + TC_SPACE_DIMS * (3 + TC_MAX_OPERANDS)];
    int64_t wide[2 + TC_SPACE_DIMS * (3 + TC_MAX_OPERANDS)];
} tc_space;

// Which operands' strides a Space holds, and in what width.
typedef struct {
    bool wide;
    int count;
    const uint8_t *operands; // one of each class; NULL if each of the first `count` is its own
} tc_space_classes;

// `first_extent` stands in for the extent of dimension 0.
void tc_space_write(tc_space *space, const tc_loop *loop, tc_space_classes classes,
                    int64_t first_extent);
// The same with other extents for all.
void tc_space_write_over(tc_space *space, const tc_loop *loop, tc_space_classes classes,
                         const int64_t *extents);

// Whether every index and offset of the loop fits 32 bits, with room for a block past the end.
bool tc_loop_is_narrow(const tc_loop *loop);

// The best mode for packs of `lanes` neighbours along dimension `dim`.
tc_mode tc_operand_mode(const tc_loop *loop, const tc_operand *operand, int dim, int lanes);

tc_slot tc_slot_of(const tc_operand *operand, tc_mode mode);

// Sets each operand's mode for a map. Returns whether a pack's elements are neighbours, which pays
// only if no operand then needs strided access.
bool tc_map_modes(const tc_loop *loop, int lanes, uint8_t *modes);
// The same, given the best mode that each operand could have.
bool tc_map_settle_modes(const tc_loop *loop, uint8_t *modes);
tc_map_plan tc_map_plan_of(const tc_loop *loop, int lanes, bool neighbours);
