// Writes a group's terms as a program and its loop.
#pragma once

#include "fusion/plan.h"

typedef struct {
    tc_program program;
    tc_loop loop; // without its bases
    tc_storage *storages[TC_MAX_OPERANDS];
    bool is_written[TC_MAX_OPERANDS];
} tc_kernel_call;

// It does not look into the storages, which may be gone.
void tc_emit(const tc_group *group, tc_kernel_call *out);
