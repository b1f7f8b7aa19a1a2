#include "gpu/jit/phases.h"

// Gives each step the first phase that it could have, and returns the last of those.
static int schedule_early(tc_phases *phases, const tc_program *program) {
    int last = 0;
    for (int i = 0; i < program->nsteps; i++) {
        const tc_step *step = &program->steps[i];
        int phase = 0;
        for (int k = 0; k < step->nargs; k++) {
            bool awaits_row = tc_step_spans_row(&program->steps[step->arg[k]]) &&
                              program->form == TC_PROGRAM_ROWS;
            int ready = phases->of[step->arg[k]] + awaits_row;
            if (ready > phase) phase = ready;
        }
        phases->of[i] = (uint8_t)phase;
        phases->used_in[i] = 0;
        if (phase > last) last = phase;
    }
    return last;
}

bool tc_operand_is_loaded(const tc_program *program, int operand) {
    for (const tc_step *step = program->steps; step < program->steps + program->nsteps; step++)
        if (step->kind == TC_STEP_LOAD && step->operand == operand) return true;
    return false;
}

void tc_phases_init(tc_phases *phases, const tc_program *program) {
    int last = schedule_early(phases, program);
    phases->count = last + 1;
    for (int i = program->nsteps - 1; i >= 0; i--) {
        const tc_step *step = &program->steps[i];
        if (step->kind == TC_STEP_STORE) {
            if (step->per_row) continue; // it comes after all phases
            if (tc_operand_is_loaded(program, step->operand)) phases->of[i] = (uint8_t)last;
        } else if (tc_step_is_per_element(step) && !tc_step_spans_row(step)) {
            uint64_t uses = phases->used_in[i];
            phases->of[i] = uses ? (uint8_t)__builtin_ctzll(uses) : TC_NO_PHASE;
            if (!uses) continue;
        }
        for (int k = 0; k < step->nargs; k++)
            phases->used_in[step->arg[k]] |= UINT64_C(1) << phases->of[i];
    }
}
