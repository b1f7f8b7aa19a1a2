// The functions of cuSOLVER and cuBLAS that the factorisations call.
//
// Those with a name for each dtype are arrays in the order float32, float64, complex64, complex128.
// All four have the first one's type, from which they differ only in what their pointers point to.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#define TC_CUSOLVER_FUNCTIONS(X, TYPED)                                                            \
    X(Create)                                                                                      \
    X(CreateGesvdjInfo)                                                                            \
    X(CreateParams)                                                                                \
    X(SetStream)                                                                                   \
    X(Xgeev)                                                                                       \
    X(Xgeev_bufferSize)                                                                            \
    X(Xgeqrf)                                                                                      \
    X(Xgeqrf_bufferSize)                                                                           \
    X(Xgesvd)                                                                                      \
    X(Xgesvd_bufferSize)                                                                           \
    X(Xgesvdp)                                                                                     \
    X(Xgesvdp_bufferSize)                                                                          \
    X(Xpotrf)                                                                                      \
    X(Xpotrf_bufferSize)                                                                           \
    X(XsyevBatched)                                                                                \
    X(XsyevBatched_bufferSize)                                                                     \
    X(Xsyevd)                                                                                      \
    X(Xsyevd_bufferSize)                                                                           \
    TYPED(gesvdjBatched, gesvdjBatched)                                                            \
    TYPED(gesvdjBatched_bufferSize, gesvdjBatched_bufferSize)                                      \
    TYPED(getrf, getrf)                                                                            \
    TYPED(getrf_bufferSize, getrf_bufferSize)                                                      \
    TYPED(orgqr, ungqr)                                                                            \
    TYPED(orgqr_bufferSize, ungqr_bufferSize)                                                      \
    TYPED(potrfBatched, potrfBatched)

#define TC_CUBLAS_FUNCTIONS(X, TYPED)                                                              \
    X(Create_v2)                                                                                   \
    X(GetStatusString)                                                                             \
    X(SetStream_v2)                                                                                \
    X(SetWorkspace_v2)                                                                             \
    TYPED(geqrfBatched)                                                                            \
    TYPED(getrfBatched)                                                                            \
    TYPED(getrsBatched)                                                                            \
    TYPED(trsm_v2)                                                                                 \
    TYPED(trsmBatched)

extern struct tc_cusolver_api {
#define DECLARE(name) __typeof__(cusolverDn##name) *name;
#define DECLARE_TYPED(name, complex_name) __typeof__(cusolverDnS##name) *name[4];
    TC_CUSOLVER_FUNCTIONS(DECLARE, DECLARE_TYPED)
#undef DECLARE_TYPED
#undef DECLARE
} tc_cusolver;

extern struct tc_cublas_api {
#define DECLARE(name) __typeof__(cublas##name) *name;
#define DECLARE_TYPED(name) __typeof__(cublasS##name) *name[4];
    TC_CUBLAS_FUNCTIONS(DECLARE, DECLARE_TYPED)
#undef DECLARE_TYPED
#undef DECLARE
} tc_cublas;
