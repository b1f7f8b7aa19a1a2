// The CUDA backend and its entries, each as core/backend.h describes it.
#pragma once

#include "core/compiler.h"
#include "cuda/kernels.h"
#include "gpu/launch.h"

extern const tc_backend tc_gpu_backend;
extern const tc_compiler tc_gpu_compiler;
extern const tc_stream_backend tc_gpu_streams;
extern const struct tc_graph_backend tc_gpu_graphs;

// By dtype. Filled in before the first device starts.
extern tc_kernel_set tc_gpu_kernels[TC_DTYPE_COUNT];

// Call once for each GPU, after tc_gpu_start_context.
TC_CHECKED tc_gpu_prepare_sharing(tc_gpu *gpu);
TC_CHECKED tc_gpu_prepare_streams(tc_gpu *gpu);
TC_CHECKED tc_gpu_new_pinned_pool(tc_gpu *gpu, tc_pool **out);

void tc_gpu_await_others(tc_device *device);
void tc_gpu_hand_back(tc_device *device, const tc_loan *loan);
void tc_gpu_hand_back_unused(tc_device *device);

TC_CHECKED tc_gpu_check_usable(tc_device *device);
TC_CHECKED tc_gpu_map(tc_device *device, tc_op op, const tc_loop *loop);
TC_CHECKED tc_gpu_reduce(tc_device *device, tc_reduction reduction, const tc_loop *loop);
TC_CHECKED tc_gpu_softmax(tc_device *device, tc_softmax_kind kind, const tc_loop *loop);
TC_CHECKED tc_gpu_matmul(tc_device *device, const tc_gemm *gemm);
TC_CHECKED tc_gpu_scaled_matmul(tc_device *device, const tc_scaled_gemm *work);
TC_CHECKED tc_gpu_gather(tc_device *device, const tc_indexing *indexing, const tc_loop *loop);
TC_CHECKED tc_gpu_scatter(tc_device *device, tc_op op, const tc_indexing *indexing,
                          const tc_loop *loop);
TC_CHECKED tc_gpu_scan(tc_device *device, const tc_scan *scan);
TC_CHECKED tc_gpu_sort(tc_device *device, const tc_rows *rows, char *sorted, int64_t *positions);
TC_CHECKED tc_gpu_select(tc_device *device, const tc_rows *rows, int count, int64_t *positions);
TC_CHECKED tc_gpu_search(tc_device *device, const tc_rows *row, const char *queries, int64_t count,
                         bool right, int64_t *positions);
TC_CHECKED tc_gpu_nonzero(tc_device *device, const tc_b8 *mask, int64_t length, int64_t count,
                          int64_t *positions);
TC_CHECKED tc_gpu_factorize(tc_device *device, const tc_factorization *work);
TC_CHECKED tc_gpu_fourier(tc_device *device, const tc_fourier *work);
TC_CHECKED tc_gpu_multiply_sparse(tc_device *device, const tc_sparse_product *work);
TC_CHECKED tc_gpu_layer(tc_device *device, const tc_layer *work, bool *ran);
TC_CHECKED tc_cudnn_layer(tc_gpu *gpu, const tc_layer *work, bool *ran);
TC_CHECKED tc_gpu_upload(tc_device *device, void *target, const void *source, int64_t nbytes);
TC_CHECKED tc_gpu_copy_pinned(tc_device *device, void *target, const void *source, int64_t nbytes);
TC_CHECKED tc_gpu_download(tc_device *device, void *target, const void *source, int64_t nbytes);
