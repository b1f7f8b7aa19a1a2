// When a kernel computes each step of a program. A row kernel passes over its elements once for
// each reduction or scan that waits for another; every other kernel has one phase.
#pragma once

#include "core/backend/program.h"

enum { TC_NO_PHASE = 255 };

typedef struct {
    int count;
    // Constants and values per row are ready when their phase begins. Others are computed as late
    // as they can be, which saves registers; TC_NO_PHASE if nothing uses them. For a REDUCE or a
    // SCAN, the phase that hands it its elements. Each phase works out the guards anew.
    uint8_t of[TC_MAX_STEPS];
    uint64_t used_in[TC_MAX_STEPS]; // one bit for each phase
} tc_phases;

void tc_phases_init(tc_phases *phases, const tc_program *program);

// Its value is ready only when its phase has ended.
static inline bool tc_step_spans_row(const tc_step *step) {
    return step->kind == TC_STEP_REDUCE || step->kind == TC_STEP_SCAN;
}

bool tc_operand_is_loaded(const tc_program *program, int operand);

static inline bool tc_step_is_per_element(const tc_step *step) {
    return !step->per_row && step->kind != TC_STEP_SCALAR && !tc_step_is_guard(step);
}
