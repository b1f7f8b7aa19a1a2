#include "gpu/libs/cublas.h"

#include <cublasLt.h>

#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "core/basics/scalar_cast.h"
#include "core/libraries/matmul.h"
#include "core/runtime/capture.h"
#include "gpu/libs/library.h"
#include "gpu/libs/plan_cache.h"
#include "gpu/runtime/launch.h"

#define FUNCTIONS(X)                                                                               \
    X(Create)                                                                                      \
    X(GetStatusString)                                                                             \
    X(Matmul)                                                                                      \
    X(MatmulAlgoGetHeuristic)                                                                      \
    X(MatmulDescInit_internal)                                                                     \
    X(MatmulDescSetAttribute)                                                                      \
    X(MatmulPreferenceInit_internal)                                                               \
    X(MatmulPreferenceSetAttribute)                                                                \
    X(MatrixLayoutInit_internal)                                                                   \
    X(MatrixLayoutSetAttribute)

static struct {
#define DECLARE(name) __typeof__(cublasLt##name) *name;
    FUNCTIONS(DECLARE)
#undef DECLARE
} lt;

#define SYMBOL(name) {"cublasLt" #name, &lt.name},
tc_library tc_cublaslt_library = {"cublasLt", CUBLAS_VER_MAJOR,
                                  .symbols = (const tc_symbol[]){FUNCTIONS(SYMBOL){0}}};
#undef SYMBOL

enum { MAX_ALIGNMENT = 256, WORKSPACE_BYTES = 32 << 20 };
// Some kernels give the batch a dimension of the grid, which ends at 65,535.
enum { MAX_BATCH = 0xff00 };

// cuBLASLt is column-major, so it is asked for the transpose: c' = b' a'.
enum { LEFT, RIGHT, RESULT, MATRICES };

// Everything that a plan depends on. It has no padding, so that its bytes can be compared.
typedef struct {
    int64_t batch, is_scaled;
    uint32_t compute, epilogue;
    struct {
        int64_t dtype, rows, columns, leading, batch_stride;
        uint32_t transposed, alignment;
    } matrix[MATRICES];
} problem;

typedef struct {
    tc_plan base;
    problem key;
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t layouts[MATRICES];
    cublasLtMatmulHeuristicResult_t choice;
} plan;

static tc_status check(cublasStatus_t result) {
    if (result == CUBLAS_STATUS_SUCCESS) return TC_OK;
    return tc_fail(result == CUBLAS_STATUS_ALLOC_FAILED    ? TC_ERROR_MEMORY
                   : result == CUBLAS_STATUS_NOT_SUPPORTED ? TC_ERROR_NO_KERNEL
                                                           : TC_ERROR_CUDA,
                   "cuBLASLt failed: %s", lt.GetStatusString(result));
}

static tc_status start(tc_gpu *gpu) {
    tc_status status = TC_OK;
    cublasLtHandle_t handle = NULL;
    TC_TRY(tc_library_open(&tc_cublaslt_library));
    if (gpu->cublaslt) return TC_OK; // another thread ran while the host looked for the library
    TC_TRY(TC_WITH_ROOM(&gpu->device, check(lt.Create(&handle))));
    gpu->cublaslt = handle;
done:
    return status;
}

static void describe(problem *key, int which, tc_dtype dtype, const tc_matrices *x, int64_t rows,
                     int64_t columns) {
    bool transposed = x->column_stride != 1;
    int64_t itemsize = tc_itemsize(dtype);
    int64_t leading = transposed ? x->column_stride : x->row_stride;
    int64_t batch_stride = key->batch > 1 ? x->batch_stride : 0;
    uint64_t addresses = (uintptr_t)x->data | (uint64_t)((leading | batch_stride) * itemsize);
    key->matrix[which].dtype = dtype;
    key->matrix[which].rows = transposed ? rows : columns;
    key->matrix[which].columns = transposed ? columns : rows;
    key->matrix[which].leading = leading;
    key->matrix[which].batch_stride = batch_stride;
    key->matrix[which].transposed = transposed;
    key->matrix[which].alignment = 1u << __builtin_ctzll(addresses | MAX_ALIGNMENT);
}

static tc_dtype scale_dtype(tc_dtype dtype) { return tc_dtype_is_half(dtype) ? TC_F32 : dtype; }

static cublasComputeType_t compute_type(tc_dtype dtype) {
    if (dtype == TC_I8) return CUBLAS_COMPUTE_32I;
    if (tc_dtype_real(dtype) == TC_F64) return CUBLAS_COMPUTE_64F;
    return tc_dtype_real(dtype) == TC_F32 && tc_tf32_is_allowed ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                : CUBLAS_COMPUTE_32F;
}

static tc_status set_pointer(plan *p, cublasLtMatmulDescAttributes_t name, const void *pointer) {
    return check(
        lt.MatmulDescSetAttribute(&p->operation, name, (const void *)&pointer, sizeof pointer));
}

static tc_status set_pointers(plan *p, const void *bias, const void *left_scale,
                              const void *right_scale) {
    tc_status status = TC_OK;
    if (p->key.epilogue == CUBLASLT_EPILOGUE_BIAS)
        TC_TRY(set_pointer(p, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias));
    if (p->key.is_scaled) {
        TC_TRY(set_pointer(p, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, left_scale));
        TC_TRY(set_pointer(p, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, right_scale));
    }
done:
    return status;
}

static tc_status make_layout(const problem *key, int which, cublasLtMatrixLayout_t layout) {
    int32_t batch = (int32_t)key->batch;
    // Its kernels count in 32 bits, and it does not promise to notice.
    if ((key->matrix[which].rows | key->matrix[which].columns | key->matrix[which].leading) >
        INT32_MAX)
        return check(CUBLAS_STATUS_NOT_SUPPORTED);
    tc_status status = TC_OK;
    TC_TRY(check(lt.MatrixLayoutInit_internal(
        layout, sizeof *layout, tc_library_type((tc_dtype)key->matrix[which].dtype),
        (uint64_t)key->matrix[which].rows, (uint64_t)key->matrix[which].columns,
        key->matrix[which].leading)));
    TC_TRY(check(lt.MatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                             sizeof batch)));
    TC_TRY(check(lt.MatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                             &key->matrix[which].batch_stride, sizeof(int64_t))));
done:
    return status;
}

static tc_status make_preference(const problem *key, cublasLtMatmulPreference_t preference) {
    const uint64_t workspace = WORKSPACE_BYTES;
    // Partial sums of half types must not be rounded to the output's type.
    const uint32_t schemes = tc_dtype_is_half((tc_dtype)key->matrix[RESULT].dtype)
                                 ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
                                 : CUBLASLT_REDUCTION_SCHEME_MASK;
    const struct {
        cublasLtMatmulPreferenceAttributes_t name;
        const void *value;
        size_t size;
    } settings[] = {
        {CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace, sizeof workspace},
        {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &schemes, sizeof schemes},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, &key->matrix[LEFT].alignment, 4},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, &key->matrix[RIGHT].alignment, 4},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, &key->matrix[RESULT].alignment, 4},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, &key->matrix[RESULT].alignment, 4},
    };
    tc_status status = check(lt.MatmulPreferenceInit_internal(preference, sizeof *preference));
    for (size_t i = 0; i < sizeof settings / sizeof *settings && status == TC_OK; i++)
        status = check(lt.MatmulPreferenceSetAttribute(preference, settings[i].name,
                                                       settings[i].value, settings[i].size));
    return status;
}

static tc_status make_plan(tc_plan *base) {
    plan *out = (plan *)base;
    const problem *key = &out->key;
    tc_dtype scale = scale_dtype((tc_dtype)key->matrix[RESULT].dtype);
    cublasLtMatmulPreferenceOpaque_t preference;
    int found = 0;
    tc_status status = TC_OK;
    TC_TRY(check(lt.MatmulDescInit_internal(&out->operation, sizeof out->operation,
                                            (cublasComputeType_t)key->compute,
                                            tc_library_type(scale))));
    TC_TRY(check(lt.MatmulDescSetAttribute(&out->operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
                                           &key->epilogue, sizeof key->epilogue)));
    const void *aligned = (void *)16; // the heuristic looks at a pointer's alignment alone
    TC_TRY(set_pointers(out, aligned, aligned, aligned));
    for (int which = LEFT; which <= RIGHT; which++) {
        int32_t form = key->matrix[which].transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
        TC_TRY(check(lt.MatmulDescSetAttribute(&out->operation,
                                               which == LEFT ? CUBLASLT_MATMUL_DESC_TRANSA
                                                             : CUBLASLT_MATMUL_DESC_TRANSB,
                                               &form, sizeof form)));
    }
    for (int which = 0; which < MATRICES; which++)
        TC_TRY(make_layout(key, which, &out->layouts[which]));
    TC_TRY(make_preference(key, &preference));
    TC_TRY(check(lt.MatmulAlgoGetHeuristic(
        base->gpu->cublaslt, &out->operation, &out->layouts[LEFT], &out->layouts[RIGHT],
        &out->layouts[RESULT], &out->layouts[RESULT], &preference, 1, &out->choice, &found)));
    if (!found) TC_TRY(check(CUBLAS_STATUS_NOT_SUPPORTED));
done:
    return status;
}

static const tc_plan_kind plans = {512, sizeof(plan), sizeof(problem), make_plan, NULL};

static tc_status multiply(tc_gpu *gpu, const tc_scaled_gemm *work) {
    const tc_gemm *gemm = &work->gemm;
    problem key = {.batch = gemm->batch,
                   .is_scaled = work->a_scale != NULL,
                   .compute = compute_type(work->a_dtype),
                   .epilogue = gemm->bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT};
    describe(&key, LEFT, work->b_dtype, &gemm->b, gemm->k, gemm->n);
    describe(&key, RIGHT, work->a_dtype, &gemm->a, gemm->m, gemm->k);
    describe(&key, RESULT, gemm->dtype, &gemm->c, gemm->m, gemm->n);
    _Alignas(16) tc_scalar one =
        tc_scalar_cast((tc_scalar){.as_i64 = 1}, TC_I64, scale_dtype(gemm->dtype));
    _Alignas(16) tc_scalar zero = {.as_c128 = {0, 0}};
    tc_plan *found = NULL;
    tc_block *workspace = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_plan_find(gpu, &gpu->matmul_plans, &plans, &key, &found));
    plan *p = (plan *)found;
    size_t needed = p->choice.workspaceSize;
    if (needed)
        TC_TRY(tc_pool_allocate(tc_device_scratch_pool(&gpu->device), (int64_t)needed, &workspace));
    TC_TRY(set_pointers(p, gemm->bias, work->b_scale, work->a_scale));
    TC_TRY(
        check(lt.Matmul(gpu->cublaslt, &p->operation, &one, gemm->b.data, &p->layouts[LEFT],
                        gemm->a.data, &p->layouts[RIGHT], &zero, gemm->c.data, &p->layouts[RESULT],
                        gemm->c.data, &p->layouts[RESULT], &p->choice.algo,
                        workspace ? tc_block_data(workspace) : NULL, needed, tc_gpu_stream(gpu))));
    TC_TRY(tc_gpu_launched());
done:
    if (workspace) tc_pool_free(workspace);
    tc_plan_release(found);
    return status;
}

tc_status tc_cublas_scaled_gemm(tc_gpu *gpu, const tc_scaled_gemm *work) {
    const tc_gemm *gemm = &work->gemm;
    tc_status status = TC_OK;
    TC_ON_GPU(gpu);
    if (!gpu->cublaslt) TC_TRY(start(gpu));
    tc_scaled_gemm part = *work;
    for (int64_t left = gemm->batch; left > 0; left -= part.gemm.batch) {
        part.gemm.batch = tc_least(left, MAX_BATCH);
        TC_TRY(multiply(gpu, &part));
        part.gemm.a.data += part.gemm.batch * gemm->a.batch_stride * tc_itemsize(work->a_dtype);
        part.gemm.b.data += part.gemm.batch * gemm->b.batch_stride * tc_itemsize(work->b_dtype);
        part.gemm.c.data += part.gemm.batch * gemm->c.batch_stride * tc_itemsize(gemm->dtype);
    }
done:
    if (status != TC_OK && status != TC_ERROR_HOST)
        tc_error_record("matmul of %s %s and %s: %s", tc_dtypes[work->a_dtype].name,
                        tc_shape_text(2, (int64_t[]){gemm->m, gemm->k}).text,
                        tc_shape_text(2, (int64_t[]){gemm->k, gemm->n}).text, tc_error_message());
    return status;
}

tc_status tc_cublas_gemm(tc_gpu *gpu, const tc_gemm *gemm) {
    return tc_cublas_scaled_gemm(gpu,
                                 &(tc_scaled_gemm){*gemm, gemm->dtype, gemm->dtype, NULL, NULL});
}
