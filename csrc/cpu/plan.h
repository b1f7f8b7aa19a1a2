// A program as the interpreter runs it: every conversion and broadcast spelled out, and every value
// given a buffer.
#pragma once

#include "core/backend/backend.h"
#include "cpu/kernels/table.h"

typedef enum {
    TC_CPU_LOAD,
    TC_CPU_SCALAR,
    TC_CPU_APPLY,
    TC_CPU_REPEAT, // a value per row, for each element of its row
    TC_CPU_REDUCE,
    TC_CPU_STORE,
} tc_cpu_action;

// Instruction i defines value i.
typedef struct {
    uint8_t action, dtype, reduction;
    uint8_t operand; // that a LOAD, SCALAR or STORE names
    bool per_row;
    bool needs_copy; // a LOAD whose memory may be overwritten before its last use
    uint8_t nargs;
    int16_t arg[TC_MAX_ARITY];
    int16_t buffer;
    int16_t last_use;
    // A STORE of this value, or -1. The value may be computed straight into that STORE's operand,
    // unless one of the operands in the mask `conflicts` is the same memory.
    int16_t store;
    uint64_t conflicts;
    tc_cpu_map_kernel *kernel;
} tc_cpu_instruction;

// A REDUCE step may need a conversion on each side and a REPEAT.
enum { TC_CPU_MAX_INSTRUCTIONS = 4 * TC_MAX_STEPS };

typedef struct tc_cpu_plan {
    tc_program_form form;
    int count, nbuffers;
    int widest_itemsize;
    tc_cpu_instruction *instructions;
} tc_cpu_plan;

// Looks up the program's kernels and allots its buffers. The plan serves loops of any size.
TC_CHECKED tc_cpu_prepare(const tc_program *program, tc_cpu_plan **out);
// Accepts NULL.
void tc_cpu_discard(tc_cpu_plan *plan);

// Fills in a plan whose `instructions` has room for four for each step.
void tc_cpu_plan_init(tc_cpu_plan *plan, tc_program_form form, const tc_step *steps, int nsteps);
