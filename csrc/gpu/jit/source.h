// Writes a program as CUDA source: a skeleton of cuda/ around calls of the scalar functions.
#pragma once

#include <stdio.h>

#include "gpu/jit/variant.h"

#define TC_FUSED_KERNEL_NAME "tc_fused"

// The kernel takes its skeleton's plan, a Space, and one slot for each operand. Each slot's `mode`
// must be zero. One that gathers takes a last slot, with the address of a flag and its fault.
void tc_write_kernel(FILE *text, const tc_program *program, const tc_gpu_variant *variant);
