// The routines that make triangular factors, and solve with them.
#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "core/basics/scalar_cast.h"
#include "cuda/prebuilt/kernels.h"
#include "cuda/skeletons/plans.cuh"
#include "gpu/libs/entries.h"
#include "gpu/libs/solver/call.h"

enum { SWAP_BYTES = 16 << 20 };

static const cublasFillMode_t LOWER = CUBLAS_FILL_MODE_LOWER;

tc_status tc_getrf(tc_call *call) {
    const tc_matrix_batch *a = &call->operands[0];
    int *pivots = (int *)call->operands[1].data, count = 0;
    tc_status status = TC_OK;
#define PROBLEM call->handles.solver, a->rows, a->columns, (float *)a->data, a->rows
    TC_TRY(tc_cusolver_check(tc_cusolver.getrf_bufferSize[call->variant](PROBLEM, &count)));
    TC_TRY(tc_call_reserve_elements(call, count));
    TC_TRY(tc_cusolver_check(
        tc_cusolver.getrf[call->variant](PROBLEM, (float *)call->device_work, pivots, call->info)));
#undef PROBLEM
done:
    return status;
}

tc_status tc_getrf_batched(tc_call *call) {
    int n = call->operands[0].rows, *pivots = (int *)call->operands[1].data;
    float **a = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_call_addresses(call, &call->operands[0], &a));
    TC_TRY(tc_cublas_check(tc_cublas.getrfBatched[call->variant](call->handles.blas, n, a, n,
                                                                 pivots, call->info, call->batch)));
done:
    return status;
}

static tc_status solve_triangle(tc_call *call, const tc_matrix_batch *b, cublasFillMode_t half,
                                cublasDiagType_t diagonal) {
    const tc_matrix_batch *a = &call->operands[0];
    _Alignas(16) tc_scalar one = tc_scalar_cast((tc_scalar){.as_i64 = 1}, TC_I64, call->dtype);
    return tc_cublas_check(tc_cublas.trsm_v2[call->variant](
        call->handles.blas, CUBLAS_SIDE_LEFT, half, CUBLAS_OP_N, diagonal, b->rows, b->columns,
        &one.as_f32, (float *)a->data, a->rows, (float *)b->data, b->rows));
}

// Through a buffer, some columns at a time.
static tc_status swap_rows(tc_call *call, const char *pivots, const tc_matrix_batch *b) {
    int n = b->rows, words = tc_itemsize(call->dtype) / (int)sizeof(uint32_t);
    int64_t column_bytes = (int64_t)n * tc_itemsize(call->dtype);
    int64_t step = tc_least(tc_divide_up(SWAP_BYTES, column_bytes) * column_bytes, b->nbytes);
    char *sources = NULL, *buffer = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_scratch_take(&call->scratch, n * (int64_t)sizeof(int), &sources));
    TC_TRY(tc_scratch_take(&call->scratch, step, &buffer));
    TC_TRY(tc_gpu_launch(call->gpu, tc_trace_rows_kernel(), tc_divide_up(n, TC_BLOCK), TC_BLOCK,
                         (void *[]){(void *)&pivots, &n, &sources}));
    for (int64_t start = 0; start < b->nbytes; start += step) {
        char *columns = b->data + start;
        size_t nbytes = (size_t)tc_least(step, b->nbytes - start);
        int count = (int)(nbytes / sizeof(uint32_t));
        TC_TRY(tc_gpu_launch(call->gpu, tc_take_rows_kernel(), tc_divide_up(count, TC_BLOCK),
                             TC_BLOCK,
                             (void *[]){&columns, &buffer, &count, &sources, &n, &words}));
        TC_TRY(tc_cuda_check(cudaMemcpyAsync(columns, buffer, nbytes, cudaMemcpyDeviceToDevice,
                                             tc_gpu_stream(call->gpu)),
                             "swapping rows"));
    }
done:
    return status;
}

tc_status tc_getrs(tc_call *call) {
    const tc_matrix_batch *b = &call->operands[2];
    tc_status status = TC_OK;
    TC_TRY(swap_rows(call, call->operands[1].data, b));
    TC_TRY(solve_triangle(call, b, LOWER, CUBLAS_DIAG_UNIT));
    TC_TRY(solve_triangle(call, b, CUBLAS_FILL_MODE_UPPER, CUBLAS_DIAG_NON_UNIT));
done:
    return status;
}

tc_status tc_getrs_batched(tc_call *call) {
    int n = call->operands[0].rows, *pivots = (int *)call->operands[1].data, bad_argument = 0;
    float **a = NULL, **b = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_call_addresses(call, &call->operands[0], &a));
    TC_TRY(tc_call_addresses(call, &call->operands[2], &b));
    TC_TRY(tc_cublas_check(tc_cublas.getrsBatched[call->variant](
        call->handles.blas, CUBLAS_OP_N, n, call->operands[2].columns, (const float **)a, n, pivots,
        b, n, &bad_argument, call->batch)));
    if (bad_argument) TC_TRY(tc_cublas_check(CUBLAS_STATUS_INVALID_VALUE));
done:
    return status;
}

tc_status tc_trsm(tc_call *call) {
    return solve_triangle(call, &call->operands[1], LOWER, CUBLAS_DIAG_NON_UNIT);
}

tc_status tc_trsm_batched(tc_call *call) {
    int n = call->operands[0].rows;
    _Alignas(16) tc_scalar one = tc_scalar_cast((tc_scalar){.as_i64 = 1}, TC_I64, call->dtype);
    float **a = NULL, **b = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_call_addresses(call, &call->operands[0], &a));
    TC_TRY(tc_call_addresses(call, &call->operands[1], &b));
    TC_TRY(tc_cublas_check(tc_cublas.trsmBatched[call->variant](
        call->handles.blas, CUBLAS_SIDE_LEFT, LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n,
        call->operands[1].columns, &one.as_f32, (const float **)a, n, b, n, call->batch)));
done:
    return status;
}

tc_status tc_potrf(tc_call *call) {
    const tc_matrix_batch *a = &call->operands[0];
    tc_status status = TC_OK;
#define PROBLEM TC_SOLVER(call), LOWER, a->rows, call->type, a->data, a->rows, call->type
    TC_TRY(tc_cusolver_check(tc_cusolver.Xpotrf_bufferSize(PROBLEM, TC_WORK_SIZES(call))));
    TC_TRY(tc_call_reserve(call));
    TC_TRY(tc_cusolver_check(tc_cusolver.Xpotrf(PROBLEM, TC_WORK(call))));
#undef PROBLEM
done:
    return status;
}

tc_status tc_potrf_batched(tc_call *call) {
    int n = call->operands[0].rows;
    float **a = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_call_addresses(call, &call->operands[0], &a));
    TC_TRY(tc_cusolver_check(tc_cusolver.potrfBatched[call->variant](
        call->handles.solver, LOWER, n, a, n, call->info, call->batch)));
done:
    return status;
}
