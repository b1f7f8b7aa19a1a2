// The routines that find eigenvalues and singular values.
#include "gpu/libs/solver/call.h"

static cusolverEigMode_t mode_for(const tc_matrix_batch *vectors) {
    return vectors->data ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

#define HERMITIAN_PROBLEM                                                                          \
    TC_SOLVER(call), mode_for(&call->operands[2]), CUBLAS_FILL_MODE_LOWER, call->operands[0].rows, \
        call->type, call->operands[0].data, call->operands[0].rows, call->real_type,               \
        call->operands[1].data, call->type

tc_status tc_syevd(tc_call *call) {
    tc_status status = TC_OK;
    TC_TRY(
        tc_cusolver_check(tc_cusolver.Xsyevd_bufferSize(HERMITIAN_PROBLEM, TC_WORK_SIZES(call))));
    TC_TRY(tc_call_reserve(call));
    TC_TRY(tc_cusolver_check(tc_cusolver.Xsyevd(HERMITIAN_PROBLEM, TC_WORK(call))));
done:
    return status;
}

tc_status tc_syevd_batched(tc_call *call) {
    tc_status status = TC_OK;
    TC_TRY(tc_cusolver_check(
        tc_cusolver.XsyevBatched_bufferSize(HERMITIAN_PROBLEM, TC_WORK_SIZES(call), call->batch)));
    TC_TRY(tc_call_reserve(call));
    TC_TRY(
        tc_cusolver_check(tc_cusolver.XsyevBatched(HERMITIAN_PROBLEM, TC_WORK(call), call->batch)));
done:
    return status;
}

tc_status tc_geev(tc_call *call) {
    const tc_matrix_batch *a = &call->operands[0], *values = &call->operands[1],
                          *v = &call->operands[2];
    cudaDataType_t complex_type = call->real_type == CUDA_R_32F ? CUDA_C_32F : CUDA_C_64F;
    tc_status status = TC_OK;
#define PROBLEM                                                                                    \
    TC_SOLVER(call), CUSOLVER_EIG_MODE_NOVECTOR, mode_for(v), a->rows, call->type, a->data,        \
        a->rows, complex_type, values->data, call->type, NULL, a->rows, call->type, v->data,       \
        a->rows, call->type
    TC_TRY(tc_cusolver_check(tc_cusolver.Xgeev_bufferSize(PROBLEM, TC_WORK_SIZES(call))));
    TC_TRY(tc_call_reserve(call));
    TC_TRY(tc_cusolver_check(tc_cusolver.Xgeev(PROBLEM, TC_WORK(call))));
#undef PROBLEM
done:
    return status;
}

#define SINGULAR_PROBLEM                                                                           \
    a->rows, a->columns, call->type, a->data, a->rows, call->real_type, call->operands[1].data,    \
        call->type, u->data, a->rows, call->type, call->operands[3].data, a->columns, call->type

tc_status tc_gesvd(tc_call *call) {
    const tc_matrix_batch *a = &call->operands[0], *u = &call->operands[2];
    signed char left = !u->data ? 'N' : u->columns == a->rows ? 'A' : 'S';
    signed char right = !u->data ? 'N' : 'A';
    tc_status status = TC_OK;
#define PROBLEM TC_SOLVER(call), left, right, SINGULAR_PROBLEM
    TC_TRY(tc_cusolver_check(tc_cusolver.Xgesvd_bufferSize(PROBLEM, TC_WORK_SIZES(call))));
    TC_TRY(tc_call_reserve(call));
    TC_TRY(tc_cusolver_check(tc_cusolver.Xgesvd(PROBLEM, TC_WORK(call))));
#undef PROBLEM
done:
    return status;
}

tc_status tc_gesvdp(tc_call *call) {
    const tc_matrix_batch *a = &call->operands[0], *u = &call->operands[2];
    int is_reduced = u->columns == a->columns;
    double perturbation = 0; // the caller checks the results themselves
    tc_status status = TC_OK;
#define PROBLEM TC_SOLVER(call), CUSOLVER_EIG_MODE_VECTOR, is_reduced, SINGULAR_PROBLEM
    TC_TRY(tc_cusolver_check(tc_cusolver.Xgesvdp_bufferSize(PROBLEM, TC_WORK_SIZES(call))));
    TC_TRY(tc_call_reserve(call));
    TC_TRY(tc_cusolver_check(tc_cusolver.Xgesvdp(PROBLEM, TC_WORK(call), &perturbation)));
#undef PROBLEM
done:
    return status;
}

tc_status tc_gesvdj_batched(tc_call *call) {
    const tc_matrix_batch *a = &call->operands[0], *u = &call->operands[2], *v = &call->operands[3];
    int count = 0;
    tc_status status = TC_OK;
#define PROBLEM                                                                                    \
    call->handles.solver, CUSOLVER_EIG_MODE_VECTOR, a->rows, a->columns, (float *)a->data,         \
        a->rows, (float *)call->operands[1].data, (float *)u->data, u->rows, (float *)v->data,     \
        v->rows
    TC_TRY(tc_cusolver_check(tc_cusolver.gesvdjBatched_bufferSize[call->variant](
        PROBLEM, &count, call->handles.jacobi, call->batch)));
    TC_TRY(tc_call_reserve_elements(call, count));
    TC_TRY(tc_cusolver_check(
        tc_cusolver.gesvdjBatched[call->variant](PROBLEM, (float *)call->device_work, count,
                                                 call->info, call->handles.jacobi, call->batch)));
#undef PROBLEM
done:
    return status;
}
