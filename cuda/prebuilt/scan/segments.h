// The kernel that totals segments of an axis, as the host finds it.
//
// Segments may overlap, and one may be far longer than the rest. So the host first builds levels,
// each with the totals of blocks of the level below. A segment then takes only its ragged ends from
// each level, and nobody has more than a few blocks to read.
#pragma once

#include "ops/table.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TC_SEGMENT_BLOCK = 256, TC_SEGMENT_LEVELS = 5 };

typedef struct {
    const char *levels[TC_SEGMENT_LEVELS]; // [outer][length / block^level][inner]
    char *results;                         // [outer][count][inner]
    const int64_t *starts;                 // NULL for whole blocks
    int64_t outer, length, inner, count;
    int nlevels, lane_bits; // 2^lane_bits neighbouring threads share a result
} tc_segment_plan;

const void *tc_segment_kernel_for(tc_op op, tc_dtype dtype);

#ifdef __cplusplus
}
#endif
