// The launch of a reduction, whether its first kernel is prebuilt or fused.
#pragma once

#include "gpu/launchers/geometry.h"
#include "gpu/launchers/reduce_plan.h"
#include "gpu/runtime/launch.h"

// A kernel around reduce_rows or reduce_columns, with its arguments.
typedef struct {
    cudaFunction_t function;
    tc_space *space;
    tc_slot *slots;
    tc_reduction reduction;
    tc_dtype dtype; // of the elements that it reduces
    uint8_t result; // the operand that takes the results
} tc_reduce_call;

// Writes the Space and the two slots of a prebuilt kernel.
void tc_reduce_describe(const tc_reduce_launch *launch, const tc_loop *loop, bool wide,
                        tc_space *space, tc_slot *slots);

// Launches the call and, if the plan splits the work, the kernel that joins the partial results.
TC_CHECKED tc_gpu_launch_reduction(tc_gpu *gpu, const tc_reduce_call *call,
                                   const tc_reduce_launch *launch, const tc_loop *loop);
