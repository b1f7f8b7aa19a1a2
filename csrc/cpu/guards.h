// A program's guards, for one tile. Most tiles lie wholly on one side of each, and need no mask.
#pragma once

#include "cpu/tile.h"

typedef enum { TC_CPU_NOWHERE, TC_CPU_SOMEWHERE, TC_CPU_EVERYWHERE } tc_cpu_coverage;

typedef struct {
    tc_cpu_coverage coverage;
    const tc_b8 *mask; // where it holds, if only somewhere
} tc_cpu_guard;

// The steps of these names. `mask` is room for that of the result.
tc_cpu_coverage tc_cpu_within(const tc_cpu_tile *tile, const tc_operand *index, bool per_row,
                              tc_cpu_guard outer, tc_b8 *mask);
tc_cpu_coverage tc_cpu_outside(tc_cpu_guard inner, tc_cpu_guard outer, int64_t count, tc_b8 *mask);

// As tc_cpu_tile_load, only where the mask holds.
void tc_cpu_load_where(const tc_cpu_tile *tile, const tc_operand *operand, bool per_row,
                       const tc_b8 *mask, char *buffer);
