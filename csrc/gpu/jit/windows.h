// Finds the shifted slices of one array whose packs overlap, as in a filter or a difference. A
// reduction loads those together, as a Window of cuda/skeletons/fused.cuh.
#pragma once

#include "gpu/jit/variant.h"

static inline bool tc_may_use_window(const tc_step *step) {
    return step->kind == TC_STEP_LOAD && step->guard == TC_UNGUARDED && !step->per_row;
}

// For packs of neighbours along dimension `dim`. The variant must have its stride classes.
void tc_find_windows(const tc_program *program, const tc_loop *loop, int dim,
                     tc_gpu_variant *variant);

// In elements.
int tc_window_length(const tc_gpu_variant *variant, int window);
