// The routines of the QR factorisation.
#include "gpu/libs/solver/call.h"

tc_status tc_geqrf(tc_call *call) {
    const tc_matrix_batch *a = &call->operands[0], *tau = &call->operands[1];
    tc_status status = TC_OK;
#define PROBLEM                                                                                    \
    TC_SOLVER(call), a->rows, a->columns, call->type, a->data, a->rows, call->type, tau->data,     \
        call->type
    TC_TRY(tc_cusolver_check(tc_cusolver.Xgeqrf_bufferSize(PROBLEM, TC_WORK_SIZES(call))));
    TC_TRY(tc_call_reserve(call));
    TC_TRY(tc_cusolver_check(tc_cusolver.Xgeqrf(PROBLEM, TC_WORK(call))));
#undef PROBLEM
done:
    return status;
}

tc_status tc_geqrf_batched(tc_call *call) {
    int m = call->operands[0].rows, n = call->operands[0].columns, bad_argument = 0;
    float **a = NULL, **tau = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_call_addresses(call, &call->operands[0], &a));
    TC_TRY(tc_call_addresses(call, &call->operands[1], &tau));
    TC_TRY(tc_cublas_check(tc_cublas.geqrfBatched[call->variant](call->handles.blas, m, n, a, m,
                                                                 tau, &bad_argument, call->batch)));
    if (bad_argument) TC_TRY(tc_cublas_check(CUBLAS_STATUS_INVALID_VALUE));
done:
    return status;
}

tc_status tc_orgqr(tc_call *call) {
    const tc_matrix_batch *a = &call->operands[0], *tau = &call->operands[1];
    int count = 0;
    tc_status status = TC_OK;
#define PROBLEM                                                                                    \
    call->handles.solver, a->rows, a->columns, tau->rows, (float *)a->data, a->rows,               \
        (float *)tau->data
    TC_TRY(tc_cusolver_check(tc_cusolver.orgqr_bufferSize[call->variant](PROBLEM, &count)));
    TC_TRY(tc_call_reserve_elements(call, count));
    TC_TRY(tc_cusolver_check(
        tc_cusolver.orgqr[call->variant](PROBLEM, (float *)call->device_work, count, call->info)));
#undef PROBLEM
done:
    return status;
}
