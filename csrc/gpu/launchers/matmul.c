// Sends products of floats to cuBLASLt, and those of integers and small ones to
// cuda/prebuilt/matmul.
#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "cuda/skeletons/plans.cuh"
#include "gpu/launchers/entries.h"
#include "gpu/libs/cublas.h"

// Up to here the small kernel ends before cuBLASLt's would.
enum { SMALL_ROUNDS = 4, SMALL_ROUNDS_IN_ALL = 512 };

static int64_t tile_count(const tc_gemm *gemm, int tile) {
    return gemm->batch * tc_divide_up(gemm->m, tile) * tc_divide_up(gemm->n, tile);
}

static bool is_small(const tc_gemm *gemm) {
    if (gemm->dtype != TC_F32 && gemm->dtype != TC_F64) return false;
    int64_t rounds = tc_divide_up(gemm->k * tc_itemsize(gemm->dtype), TC_SMALL_MATMUL_BYTES);
    return rounds <= SMALL_ROUNDS &&
           rounds * tile_count(gemm, TC_SMALL_MATMUL_TILE) <= SMALL_ROUNDS_IN_ALL;
}

static tc_matmul_operand operand_of(const tc_matrices *x) {
    return (tc_matmul_operand){x->data, x->row_stride, x->column_stride, x->batch_stride};
}

static tc_status launch(tc_gpu *gpu, const void *kernel, int tile, const tc_gemm *gemm) {
    tc_matmul_plan plan = {.m = gemm->m,
                           .n = gemm->n,
                           .k = gemm->k,
                           .row_tiles = (int)tc_divide_up(gemm->m, tile),
                           .column_tiles = (int)tc_divide_up(gemm->n, tile),
                           .a = operand_of(&gemm->a),
                           .b = operand_of(&gemm->b),
                           .c = operand_of(&gemm->c)};
    const char *bias = gemm->bias; // which the kernel for integers does not take
    return tc_gpu_launch(gpu, kernel, tile_count(gemm, tile), TC_BLOCK,
                         (void *[]){&plan, (void *)&bias});
}

tc_status tc_gpu_matmul(tc_device *device, const tc_gemm *gemm) {
    tc_gpu *gpu = tc_gpu_of(device);
    if (is_small(gemm))
        return launch(gpu, tc_small_matmul_kernel_for(gemm->dtype), TC_SMALL_MATMUL_TILE, gemm);
    if (tc_dtype_is(gemm->dtype, TC_CLASS_INEXACT)) return tc_cublas_gemm(gpu, gemm);
    return launch(gpu, tc_matmul_kernel_for(gemm->dtype, tc_itemsize(gemm->dtype)), TC_MATMUL_TILE,
                  gemm);
}

tc_status tc_gpu_scaled_matmul(tc_device *device, const tc_scaled_gemm *work) {
    tc_gpu *gpu = tc_gpu_of(device);
    if (work->a_dtype != TC_I8 && gpu->architecture < 89)
        return tc_fail(
            TC_ERROR_CUDA,
            "scaled_matmul: float8 needs a GPU of compute capability 8.9 or later, and %s "
            "has %d.%d; use int8, or cast and use matmul",
            device->name, gpu->architecture / 10, gpu->architecture % 10);
    return tc_cublas_scaled_gemm(gpu, work);
}
