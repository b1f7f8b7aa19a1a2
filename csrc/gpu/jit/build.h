// From a program to a kernel that is loaded on its GPU, and back. This is the worker's work.
#pragma once

#include "gpu/jit/variant.h"
#include "gpu/runtime/gpu.h"

typedef struct {
    tc_gpu *gpu;
    tc_program program;
    tc_gpu_variant variant;
    bool gathers;
    cudaLibrary_t library;
    cudaFunction_t function;
} tc_fused_kernel;

// Fills in the library and the function. Call without the host's lock.
TC_CHECKED tc_fused_kernel_load(tc_fused_kernel *kernel);
// Waits for the kernel's last launch. Accepts one that was never loaded.
void tc_fused_kernel_unload(tc_fused_kernel *kernel);
