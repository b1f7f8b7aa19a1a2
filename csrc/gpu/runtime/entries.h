// The entries of core/backend/backend.h for streams, graphs, transfers and shared memory.
#pragma once

#include "gpu/runtime/launch.h"

extern const tc_stream_backend tc_gpu_streams;
extern const struct tc_graph_backend tc_gpu_graphs;

// Call once for each GPU, after tc_gpu_start_context.
TC_CHECKED tc_gpu_prepare_sharing(tc_gpu *gpu);
TC_CHECKED tc_gpu_prepare_streams(tc_gpu *gpu);
TC_CHECKED tc_gpu_new_pinned_pool(tc_gpu *gpu, tc_pool **out);

void tc_gpu_await_others(tc_device *device);
void tc_gpu_hand_back(tc_device *device, const tc_loan *loan);
void tc_gpu_hand_back_unused(tc_device *device);

TC_CHECKED tc_gpu_upload(tc_device *device, void *target, const void *source, int64_t nbytes);
TC_CHECKED tc_gpu_copy_pinned(tc_device *device, void *target, const void *source, int64_t nbytes);
TC_CHECKED tc_gpu_download(tc_device *device, void *target, const void *source, int64_t nbytes);
