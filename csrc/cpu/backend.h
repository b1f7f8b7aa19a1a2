// The CPU backend: the same operators and scalar functions as the GPU's, in cache-sized blocks.
#pragma once

#include "core/backend/compiler.h"

extern const tc_backend tc_cpu_backend;
extern const tc_compiler tc_cpu_compiler;
