// The routines that make triangular factors, and solve with them.
#include "core/basics/dtype.h"
#include "core/basics/scalar_cast.h"
#include "gpu/libs/solver/call.h"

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

tc_status tc_getrs(tc_call *call) {
    const tc_matrix_batch *a = &call->operands[0], *pivots = &call->operands[1],
                          *b = &call->operands[2];
    return tc_cusolver_check(tc_cusolver.getrs[call->variant](
        call->handles.solver, CUBLAS_OP_N, a->rows, b->columns, (float *)a->data, a->rows,
        (int *)pivots->data, (float *)b->data, b->rows, call->info));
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

#define FROM_THE_LEFT call->handles.blas, CUBLAS_SIDE_LEFT, LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT

tc_status tc_trsm(tc_call *call) {
    const tc_matrix_batch *a = &call->operands[0], *b = &call->operands[1];
    _Alignas(16) tc_scalar one = tc_scalar_cast((tc_scalar){.as_i64 = 1}, TC_I64, call->dtype);
    return tc_cublas_check(tc_cublas.trsm_v2[call->variant](FROM_THE_LEFT, b->rows, b->columns,
                                                            &one.as_f32, (float *)a->data, a->rows,
                                                            (float *)b->data, b->rows));
}

tc_status tc_trsm_batched(tc_call *call) {
    int n = call->operands[0].rows;
    _Alignas(16) tc_scalar one = tc_scalar_cast((tc_scalar){.as_i64 = 1}, TC_I64, call->dtype);
    float **a = NULL, **b = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_call_addresses(call, &call->operands[0], &a));
    TC_TRY(tc_call_addresses(call, &call->operands[1], &b));
    TC_TRY(tc_cublas_check(tc_cublas.trsmBatched[call->variant](
        FROM_THE_LEFT, n, call->operands[1].columns, &one.as_f32, (const float **)a, n, b, n,
        call->batch)));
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
