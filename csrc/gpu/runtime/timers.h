// Times the work of a profile's spans with events, and shows them to Nsight as NVTX ranges.
#pragma once

#include "core/runtime/profile.h"
#include "gpu/runtime/gpu.h"

extern const tc_timer_backend tc_gpu_timers;

// Starts this thread's timer, if a span is open and has none yet.
void tc_gpu_start_timer(tc_gpu *gpu, cudaStream_t stream);
