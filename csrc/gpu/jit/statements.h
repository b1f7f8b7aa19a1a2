// The pieces of source that all forms of fused kernel are made of. Step i's value is `v<i>`.
#pragma once

#include <stdio.h>

#include "gpu/jit/phases.h"
#include "gpu/jit/variant.h"

typedef struct {
    FILE *text;
    int depth; // of braces
    const tc_program *program;
    const tc_gpu_variant *variant;
    tc_phases phases;
} tc_writer;

// One line, indented by the braces that earlier ones began and ended with.
__attribute__((format(printf, 2, 3))) void tc_write_line(tc_writer *w, const char *format, ...);

static inline const char *tc_step_suffix(const tc_step *step) {
    return tc_dtypes[step->dtype].suffix;
}

static inline int tc_class_of(const tc_writer *w, const tc_step *step) {
    return w->variant->operands[step->operand].stride_class;
}

// Defines the value of a SCALAR, or of a step per row that is no guard and no REDUCE. The latter
// needs a `place` and a `lane` for the row.
void tc_write_value(tc_writer *w, int index);
// Defines the guards `g<i>` at `place`: those per row, or all.
void tc_write_guards(tc_writer *w, bool per_row);
// Raises the fault of the gathers so far, if there are any.
void tc_write_fault(tc_writer *w);

// Declares `struct Inputs`, with a pack for each element that the phase loads.
void tc_write_inputs(tc_writer *w, int phase);
// Fills the Inputs `in` from `place`.
void tc_write_loads(tc_writer *w, int phase);
// Computes one pack from `in` and stores it at `place`. What a REDUCE i folds is left in
// `terms<i>`, and what a SCAN i takes, or a value i that later phases use, in `kept<i>[pack]`.
void tc_write_pack(tc_writer *w, int phase);

// How many packs, up to all of a thread's, it takes to have `nbytes` of the phase's loads on their
// way from memory. More would only cost registers.
int tc_packs_ahead(const tc_writer *w, int phase, int nbytes);

bool tc_value_is_kept(const tc_writer *w, int index);
