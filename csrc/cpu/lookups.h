// The steps whose values depend on where an element is, for one tile: see core/backend/program.h.
#pragma once

#include "cpu/guards.h"

// The offset of each element from the operand's first, plus `start`.
void tc_cpu_list_offsets(const tc_cpu_tile *tile, const tc_operand *operand, bool per_row,
                         int64_t start, int64_t *offsets);

// `before` may be NULL.
void tc_cpu_locate(const tc_operand *axis, const int64_t *indices, const int64_t *before,
                   int64_t count, int64_t *locations);

// False if a location was TC_NOWHERE.
bool tc_cpu_look_up(const tc_operand *source, const int64_t *offsets, const int64_t *locations,
                    tc_cpu_guard guard, int64_t count, char *values);

// `operands` are the three of the step.
void tc_cpu_draw(int distribution, const tc_operand *operands, const int64_t *indices,
                 int64_t count, int itemsize, char *values);
