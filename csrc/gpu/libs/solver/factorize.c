// Divides a batch into calls of cuSOLVER and cuBLAS. Many of those wait for the GPU, so they run
// without the host's lock, under one of their own.
#include <stdlib.h>

#include "core/backend/host.h"
#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "cuda/prebuilt/kernels.h"
#include "cuda/skeletons/plans.cuh"
#include "gpu/libs/entries.h"
#include "gpu/libs/library.h"
#include "gpu/libs/solver/call.h"

enum { BLAS_WORK_BYTES = 4 << 20 };
// A dimension of a grid ends at 65,535. cuSOLVER wants half a megabyte for each eigenproblem.
enum { MAX_BATCH = 1 << 15, MAX_EIGEN_BATCH = 1 << 10 };

static const struct {
    tc_routine_function *single, *batched;
    int max_batch;
} routines[TC_ROUTINE_COUNT] = {
    [TC_GETRF] = {tc_getrf, tc_getrf_batched, MAX_BATCH},
    [TC_GETRS] = {tc_getrs, tc_getrs_batched, MAX_BATCH},
    [TC_TRSM] = {tc_trsm, tc_trsm_batched, MAX_BATCH},
    [TC_POTRF] = {tc_potrf, tc_potrf_batched, MAX_BATCH},
    [TC_GEQRF] = {tc_geqrf, tc_geqrf_batched, MAX_BATCH},
    [TC_ORGQR] = {tc_orgqr, NULL, 1},
    [TC_SYEVD] = {tc_syevd, tc_syevd_batched, MAX_EIGEN_BATCH},
    [TC_GEEV] = {tc_geev, NULL, 1},
    [TC_GESVD] = {tc_gesvd, NULL, 1},
    [TC_GESVDP] = {tc_gesvdp, NULL, 1},
    [TC_GESVDJ] = {NULL, tc_gesvdj_batched, MAX_BATCH},
};

struct tc_solver {
    pthread_mutex_t lock;
    tc_handles handles;
    int stream; // of the handles
};

// A failure keeps what it has made for the next try.
static tc_status make_handles(tc_handles *kept) {
    tc_handles made = *kept;
    tc_status status = TC_OK;
    if (!made.blas) TC_TRY(tc_cublas_check(tc_cublas.Create_v2(&made.blas)));
    *kept = made;
    if (!made.solver) TC_TRY(tc_cusolver_check(tc_cusolver.Create(&made.solver)));
    *kept = made;
    if (!made.options) TC_TRY(tc_cusolver_check(tc_cusolver.CreateParams(&made.options)));
    *kept = made;
    if (!made.jacobi) TC_TRY(tc_cusolver_check(tc_cusolver.CreateGesvdjInfo(&made.jacobi)));
    *kept = made;
done:
    return status;
}

// The handles have working memory of their own, so one stream at a time has them.
static tc_status take_handles(tc_gpu *gpu) {
    struct tc_solver *solver = gpu->solver;
    int stream = tc_stream_current(&gpu->device);
    tc_status status = TC_OK;
    TC_TRY(TC_WITH_ROOM(&gpu->device, make_handles(&solver->handles)));
    TC_TRY(
        tc_stream_await(&gpu->device, stream, (tc_usage){tc_stream_bit(solver->stream), TC_NOW}));
    solver->stream = stream;
    TC_TRY(tc_cublas_check(tc_cublas.SetStream_v2(solver->handles.blas, tc_gpu_stream(gpu))));
    TC_TRY(tc_cusolver_check(tc_cusolver.SetStream(solver->handles.solver, tc_gpu_stream(gpu))));
done:
    return status;
}

static tc_status run_part(tc_gpu *gpu, const tc_factorization *work, tc_routine_function *function,
                          int64_t first, int64_t count) {
    tc_call call = {.gpu = gpu,
                    .handles = gpu->solver->handles,
                    .dtype = work->dtype,
                    .type = tc_library_type(work->dtype),
                    .real_type = tc_library_type(tc_dtype_real(work->dtype)),
                    .variant = 2 * tc_dtype_is(work->dtype, TC_KIND_COMPLEX) +
                               (tc_dtype_real(work->dtype) == TC_F64),
                    .batch = (int)count,
                    .info = work->info + first,
                    .scratch.device = &gpu->device};
    for (int i = 0; i < TC_MAX_ROUTINE_OPERANDS; i++) {
        call.operands[i] = work->operands[i];
        if (call.operands[i].data) call.operands[i].data += first * call.operands[i].nbytes;
    }
    char *blas_work = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_scratch_take(&call.scratch, BLAS_WORK_BYTES, &blas_work));
    TC_TRY(
        tc_cublas_check(tc_cublas.SetWorkspace_v2(call.handles.blas, blas_work, BLAS_WORK_BYTES)));
    TC_TRY(function(&call));
    TC_TRY(tc_gpu_launched());
done:
    // Work in the stream may still use the host's memory. An error here shows at the next wait.
    if (call.host_work) (void)cudaStreamSynchronize(tc_gpu_stream(gpu));
    free(call.host_work);
    tc_scratch_clear(&call.scratch);
    return status;
}

static tc_status run(tc_gpu *gpu, const tc_factorization *work) {
    const tc_matrix_batch *a = &work->operands[0];
    tc_routine_function *function = routines[work->routine].single;
    int64_t step = 1;
    bool is_ample = work->batch > 1 && a->rows <= TC_ROWS_PER_MATRIX * work->batch;
    if (routines[work->routine].batched && (is_ample || !function)) {
        function = routines[work->routine].batched;
        // Some count a whole batch's bytes in 32 bits.
        step = tc_least(routines[work->routine].max_batch, tc_greatest(INT32_MAX / a->nbytes, 1));
    }
    tc_status status = take_handles(gpu);
    for (int64_t first = 0; first < work->batch && status == TC_OK; first += step)
        status = run_part(gpu, work, function, first, tc_least(step, work->batch - first));
    if (status != TC_OK)
        tc_error_record("%s of %s matrices of %d x %d: %s", tc_routine_names[work->routine],
                        tc_dtypes[work->dtype].name, a->rows, a->columns, tc_error_message());
    return status;
}

static tc_status solve_small(tc_gpu *gpu, const tc_factorization *work) {
    tc_matrix_batch a = work->operands[0], b = work->operands[1];
    int size = 4, *info = work->info;
    while (size < a.rows)
        size *= 2;
    int64_t batch = work->batch;
    return tc_gpu_launch(gpu, tc_small_solve_kernel_for(work->dtype, size),
                         tc_divide_up(batch * size, TC_BLOCK), TC_BLOCK,
                         (void *[]){&a.data, &b.data, &info, &batch, &a.rows, &b.columns});
}

tc_status tc_gpu_factorize(tc_device *device, const tc_factorization *work) {
    tc_gpu *gpu = tc_gpu_of(device);
    if (work->routine == TC_GESV) return solve_small(gpu, work);
    TC_ON_GPU(gpu);
    tc_status status = TC_OK;
    TC_TRY(tc_library_open(&tc_cublas_library));
    TC_TRY(tc_library_open(&tc_cusolver_library));
    if (!gpu->solver) {
        gpu->solver = calloc(1, sizeof *gpu->solver);
        if (!gpu->solver) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
        pthread_mutex_init(&gpu->solver->lock, NULL);
    }
    void *host = tc_host.suspend();
    pthread_mutex_lock(&gpu->solver->lock);
    status = run(gpu, work);
    pthread_mutex_unlock(&gpu->solver->lock);
    tc_host.resume(host);
done:
    return status;
}
