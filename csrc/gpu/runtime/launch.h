// Launches go straight to the driver, which saves a fifth of what the runtime's cost.
#pragma once

#include "cuda/prebuilt/cub_algorithm.h"
#include "gpu/api/user_kernel.h"
#include "gpu/runtime/context.h"

// Call once for each GPU.
TC_CHECKED tc_gpu_prepare_launches(tc_gpu *gpu);

// Loads a prebuilt kernel, given by its address, at its first use.
TC_CHECKED tc_gpu_function_of(tc_gpu *gpu, const void *kernel, cudaFunction_t *out);

// On the GPU that is current. `args` points to each argument. Only a kernel that calls
// await_predecessor may start early, while the one before it still runs.
TC_CHECKED tc_gpu_submit(tc_gpu *gpu, cudaFunction_t function, const tc_launch_shape *shape,
                         bool starts_early, void **args);

// A line of blocks of a skeleton's kernel, which must begin with await_predecessor.
TC_CHECKED tc_gpu_launch_function(tc_gpu *gpu, cudaFunction_t function, int64_t blocks, int threads,
                                  void **args);
// The same for a prebuilt kernel.
TC_CHECKED tc_gpu_launch(tc_gpu *gpu, const void *kernel, int64_t blocks, int threads, void **args);

// One of CUB's algorithms, which launch their own kernels. This is the only way to run one.
TC_CHECKED tc_gpu_launch_cub(tc_gpu *gpu, tc_cub_algorithm *algorithm, const void *arguments,
                             const char *doing);
