// How a reduction's elements are dealt out to threads, which fixes the order of accumulation.
#pragma once

#include "core/backend/loop.h"
#include "cuda/skeletons/plans.cuh"

typedef struct {
    tc_reduce_plan plan; // without its divisor and partials
    int64_t blocks;
    int threads;
    int packs;      // for each thread of a row: 1, 2, 4, 8, or more
    int packed_dim; // along which a pack's elements lie
    bool whole;     // that dimension is a whole number of packs
    bool straddles; // it is not, and packs run on into the next dimension
} tc_reduce_launch;

// The plan depends on the loop's two counts and on `columns`, and on nothing else.
tc_reduce_launch tc_plan_reduction(const tc_loop *loop);

// The launch that joins the partial results of a split reduction.
tc_reduce_launch tc_plan_finish(const tc_reduce_plan *split);

tc_mode tc_reduce_mode(const tc_reduce_launch *launch, const tc_loop *loop,
                       const tc_operand *operand);
