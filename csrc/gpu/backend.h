// The CUDA backend's table.
#pragma once

#include "core/backend/backend.h"

extern const tc_backend tc_gpu_backend;
