// The entries of core/backend/backend.h that launch prebuilt kernels. Each file here has its
// kernels in the folder of cuda/prebuilt that its first comment names.
#pragma once

#include "cuda/prebuilt/kernels.h"
#include "gpu/runtime/launch.h"

// By dtype. Filled in before the first device starts.
extern tc_kernel_set tc_gpu_kernels[TC_DTYPE_COUNT];

TC_CHECKED tc_gpu_map(tc_device *device, tc_op op, const tc_loop *loop);
TC_CHECKED tc_gpu_reduce(tc_device *device, tc_reduction reduction, const tc_loop *loop);
TC_CHECKED tc_gpu_softmax(tc_device *device, tc_softmax_kind kind, const tc_loop *loop);
TC_CHECKED tc_gpu_matmul(tc_device *device, const tc_gemm *gemm);
TC_CHECKED tc_gpu_scaled_matmul(tc_device *device, const tc_scaled_gemm *work);
TC_CHECKED tc_gpu_gather(tc_device *device, const tc_indexing *indexing, const tc_loop *loop);
TC_CHECKED tc_gpu_scatter(tc_device *device, tc_op op, const tc_indexing *indexing,
                          const tc_loop *loop);
TC_CHECKED tc_gpu_scan(tc_device *device, const tc_scan *scan);
TC_CHECKED tc_gpu_reduce_segments(tc_device *device, const tc_segments *segments);
TC_CHECKED tc_gpu_sort(tc_device *device, const tc_rows *rows, char *sorted, int64_t *positions);
TC_CHECKED tc_gpu_select(tc_device *device, const tc_rows *rows, int count, int64_t *positions);
TC_CHECKED tc_gpu_search(tc_device *device, const tc_rows *row, const char *queries, int64_t count,
                         bool right, int64_t *positions);
TC_CHECKED tc_gpu_nonzero(tc_device *device, const tc_b8 *mask, int64_t length, int64_t count,
                          int64_t *positions);
TC_CHECKED tc_gpu_layer(tc_device *device, const tc_layer *work, bool *ran);
TC_CHECKED tc_gpu_iota(tc_device *device, int64_t *data, int64_t count);
TC_CHECKED tc_gpu_random(tc_device *device, const tc_draw *draw);
TC_CHECKED tc_gpu_fault_if(tc_device *device, const tc_b8 *condition, tc_fault fault);
