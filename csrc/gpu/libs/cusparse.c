// Products of sparse and dense matrices, through cuSPARSE. The host's lock guards the handle.
#include <cusparse.h>
#include <dlfcn.h>

#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "core/basics/scalar_cast.h"
#include "gpu/libs/entries.h"
#include "gpu/libs/library.h"
#include "gpu/runtime/scratch.h"

#define FUNCTIONS(X)                                                                               \
    X(Create)                                                                                      \
    X(CreateConstCsr)                                                                              \
    X(CreateDnMat)                                                                                 \
    X(CreateDnVec)                                                                                 \
    X(DestroyDnMat)                                                                                \
    X(DestroyDnVec)                                                                                \
    X(DestroySpMat)                                                                                \
    X(GetErrorString)                                                                              \
    X(SetStream)                                                                                   \
    X(SpMM)                                                                                        \
    X(SpMM_bufferSize)                                                                             \
    X(SpMV)                                                                                        \
    X(SpMV_bufferSize)

static struct {
#define DECLARE(name) __typeof__(cusparse##name) *name;
    FUNCTIONS(DECLARE)
#undef DECLARE
} sparse;

// CUDA 12 has the versions up to 12.5.
static bool is_for_our_cuda(void *handle) {
    __typeof__(cusparseGetProperty) *get = dlsym(handle, "cusparseGetProperty");
    int minor = 0;
    return get && get(MINOR_VERSION, &minor) == CUSPARSE_STATUS_SUCCESS && minor > 5;
}

#define SYMBOL(name) {"cusparse" #name, &sparse.name},
tc_library tc_cusparse_library = {"cusparse", CUSPARSE_VER_MAJOR,
                                  (const tc_symbol[]){FUNCTIONS(SYMBOL){0}},
                                  .is_for_our_cuda = is_for_our_cuda};
#undef SYMBOL

// In CUDA 13.0, SpMM overflows its grid past a million columns, and gives zeros.
enum { MAX_WIDTH = 1 << 18 };

static const cusparseOperation_t AS_IS = CUSPARSE_OPERATION_NON_TRANSPOSE;

typedef struct {
    cusparseHandle_t handle;
    cusparseConstSpMatDescr_t a;
    cudaDataType_t type;
    _Alignas(16) tc_scalar one, zero;
    tc_scratch scratch;
} product;

static tc_status check(cusparseStatus_t result) {
    if (result == CUSPARSE_STATUS_SUCCESS) return TC_OK;
    return tc_fail(result == CUSPARSE_STATUS_ALLOC_FAILED ? TC_ERROR_MEMORY : TC_ERROR_CUDA,
                   "cuSPARSE failed: %s", sparse.GetErrorString(result));
}

static tc_status times_vector(product *p, const tc_sparse_product *work) {
    cusparseDnVecDescr_t x = NULL, y = NULL;
    size_t nbytes = 0;
    char *buffer = NULL;
    tc_status status = TC_OK;
    TC_TRY(check(sparse.CreateDnVec(&x, work->columns, work->x, p->type)));
    TC_TRY(check(sparse.CreateDnVec(&y, work->rows, work->results, p->type)));
#define PROBLEM p->handle, AS_IS, &p->one, p->a, x, &p->zero, y, p->type, CUSPARSE_SPMV_ALG_DEFAULT
    TC_TRY(check(sparse.SpMV_bufferSize(PROBLEM, &nbytes)));
    TC_TRY(tc_scratch_take(&p->scratch, (int64_t)nbytes, &buffer));
    TC_TRY(check(sparse.SpMV(PROBLEM, buffer)));
#undef PROBLEM
done:
    if (y) sparse.DestroyDnVec(y);
    if (x) sparse.DestroyDnVec(x);
    return status;
}

static tc_status times_columns(product *p, const tc_sparse_product *work, int64_t first) {
    int64_t count = tc_least(work->width - first, MAX_WIDTH),
            offset = first * tc_itemsize(work->dtype);
    cusparseDnMatDescr_t x = NULL, y = NULL;
    size_t nbytes = 0;
    char *buffer = NULL;
    tc_status status = TC_OK;
    TC_TRY(check(sparse.CreateDnMat(&x, work->columns, count, work->width, work->x + offset,
                                    p->type, CUSPARSE_ORDER_ROW)));
    TC_TRY(check(sparse.CreateDnMat(&y, work->rows, count, work->width, work->results + offset,
                                    p->type, CUSPARSE_ORDER_ROW)));
#define PROBLEM                                                                                    \
    p->handle, AS_IS, AS_IS, &p->one, p->a, x, &p->zero, y, p->type, CUSPARSE_SPMM_ALG_DEFAULT
    TC_TRY(check(sparse.SpMM_bufferSize(PROBLEM, &nbytes)));
    TC_TRY(tc_scratch_take(&p->scratch, (int64_t)nbytes, &buffer));
    TC_TRY(check(sparse.SpMM(PROBLEM, buffer)));
#undef PROBLEM
done:
    if (y) sparse.DestroyDnMat(y);
    if (x) sparse.DestroyDnMat(x);
    return status;
}

tc_status tc_gpu_multiply_sparse(tc_device *device, const tc_sparse_product *work) {
    tc_gpu *gpu = tc_gpu_of(device);
    TC_ON_GPU(gpu);
    cusparseIndexType_t index =
        work->index_dtype == TC_I32 ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
    product p = {.type = tc_library_type(work->dtype),
                 .one = tc_scalar_cast((tc_scalar){.as_i64 = 1}, TC_I64, work->dtype),
                 .zero.as_c128 = {0, 0},
                 .scratch.device = device};
    tc_status status = TC_OK;
    TC_TRY(tc_library_open(&tc_cusparse_library));
    if (!gpu->cusparse) {
        TC_TRY(TC_WITH_ROOM(device, check(sparse.Create(&p.handle))));
        gpu->cusparse = p.handle;
    }
    p.handle = gpu->cusparse;
    TC_TRY(check(sparse.SetStream(p.handle, tc_gpu_stream(gpu))));
    TC_TRY(check(sparse.CreateConstCsr(&p.a, work->rows, work->columns, work->count, work->starts,
                                       work->indices, work->entries, index, index,
                                       CUSPARSE_INDEX_BASE_ZERO, p.type)));
    for (int64_t first = 0; first < work->width; first += MAX_WIDTH) {
        TC_TRY(work->width == 1 ? times_vector(&p, work) : times_columns(&p, work, first));
        TC_TRY(tc_gpu_launched());
        tc_scratch_clear(&p.scratch);
    }
done:
    tc_scratch_clear(&p.scratch);
    if (p.a) sparse.DestroySpMat(p.a);
    return status;
}
