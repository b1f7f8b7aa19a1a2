// One call of a routine of core/backend/routines.h, on one matrix or on a batch of them.
#pragma once

#include "gpu/libs/solver/api.h"
#include "gpu/runtime/gpu.h"
#include "gpu/runtime/scratch.h"

typedef struct {
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
    cusolverDnParams_t options;
    gesvdjInfo_t jacobi;
} tc_handles;

typedef struct {
    tc_gpu *gpu;
    tc_handles handles;
    tc_dtype dtype;
    cudaDataType_t type, real_type;
    int variant; // which of api.h's four functions
    int batch;
    tc_matrix_batch operands[TC_MAX_ROUTINE_OPERANDS];
    int *info;

    // Freed after the call.
    tc_scratch scratch;
    char *device_work, *host_work;
    size_t device_bytes, host_bytes;
} tc_call;

// The arguments that cuSOLVER's 64-bit functions begin and end with.
#define TC_SOLVER(call) (call)->handles.solver, (call)->handles.options
#define TC_WORK_SIZES(call) &(call)->device_bytes, &(call)->host_bytes
#define TC_WORK(call)                                                                              \
    (call)->device_work, (call)->device_bytes, (call)->host_work, (call)->host_bytes, (call)->info

TC_CHECKED tc_cusolver_check(cusolverStatus_t result);
TC_CHECKED tc_cublas_check(cublasStatus_t result);

// Allocates device_bytes and host_bytes.
TC_CHECKED tc_call_reserve(tc_call *call);
// The same for a function that counts its workspace in elements.
TC_CHECKED tc_call_reserve_elements(tc_call *call, int count);
// An array on the device of the address of each matrix.
TC_CHECKED tc_call_addresses(tc_call *call, const tc_matrix_batch *matrices, float ***out);

// Each routine for one matrix, and for several.
typedef tc_status tc_routine_function(tc_call *call);
tc_routine_function tc_getrf, tc_getrf_batched, tc_getrs, tc_getrs_batched, tc_trsm,
    tc_trsm_batched, tc_potrf, tc_potrf_batched, tc_geqrf, tc_geqrf_batched, tc_orgqr, tc_syevd,
    tc_syevd_batched, tc_geev, tc_gesvd, tc_gesvdp, tc_gesvdj_batched;
