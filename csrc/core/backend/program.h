// A group of fused operators without pointers, sizes or scalar values: its bytes are its identity.
#pragma once

#include "core/backend/loop.h"

enum { TC_MAX_STEPS = 128 };
// From this many elements, a kernel takes longer than its launch.
enum { TC_LARGE_OPERATOR = 1 << 19 };

typedef enum {
    TC_STEP_LOAD,   // the element of operand arg[0], as it was before the program began
    TC_STEP_SCALAR, // the constant operand arg[0]
    TC_STEP_APPLY,  // tc_op `op` (TC_OP_CAST too) of the values arg[0 .. arity)
    TC_STEP_REDUCE, // tc_reduction `op` of the value arg[0], over the row
    TC_STEP_STORE,  // writes the value arg[1] to operand arg[0]; stores come last
} tc_step_kind;

// Step i defines value i. An operator's arguments share one dtype, but for `where`'s condition.
typedef struct {
    uint8_t kind, op;
    uint8_t dtype;   // of the value defined or stored
    uint8_t per_row; // one value for each row, not each element; such values broadcast when used
    uint8_t arg[TC_MAX_ARITY];
} tc_step;

typedef enum {
    // No reduction; no step is per row.
    TC_PROGRAM_MAP,
    // One REDUCE over any axes, whose value is only stored, by the last step. No other value is per
    // row, but values
    // per element may be stored as well.
    TC_PROGRAM_REDUCE,
    // Any number of REDUCEs, whose values later steps use. The loop has reduced_ndim == 1,
    // columns == false and reduced_count <= TC_MAX_ROW_LENGTH. SCALARs are not marked per row.
    TC_PROGRAM_ROWS,
} tc_program_form;

enum { TC_MAX_ROW_LENGTH = 16384 };

static inline bool tc_loop_is_rows(const tc_loop *loop) {
    return loop->reduced_ndim == 1 && !loop->columns && loop->reduced_count <= TC_MAX_ROW_LENGTH;
}

typedef struct {
    uint8_t form, nsteps;
    tc_step steps[TC_MAX_STEPS];
} tc_program;

// In TC_PROGRAM_REDUCE, the STORE of the reduction's result; in other forms, NULL.
static inline const tc_step *tc_program_result(const tc_program *program) {
    return program->form == TC_PROGRAM_REDUCE ? &program->steps[program->nsteps - 1] : NULL;
}
