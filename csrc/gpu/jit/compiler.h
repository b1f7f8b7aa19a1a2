// Fused programs as kernels that NVRTC compiles.
#pragma once

#include "core/backend/compiler.h"

extern const tc_compiler tc_gpu_compiler;
