#include "core/libraries/routines.h"

#include "core/basics/stats.h"
#include "core/operators/elementwise.h"
#include "core/runtime/profile.h"

static tc_status absent(const tc_device *device, const char *what) {
    return tc_fail(TC_ERROR_VALUE, "%s has no library for %s", device->name, what);
}

// *held becomes x as the libraries read it: in C order, of `dtype`, and aligned for wide loads.
static tc_status present(const tc_tensor *x, tc_dtype dtype, tc_tensor *held, char **data) {
    tc_status status = TC_OK;
    TC_TRY(tc_as_contiguous(x, dtype, held));
    TC_TRY(tc_tensor_access(held, TC_ACCESS_READ, data));
    if ((uintptr_t)*data % 16 == 0) return TC_OK;
    tc_tensor_clear(held);
    TC_TRY(tc_cast_contiguous(x, dtype, held));
    TC_TRY(tc_tensor_access(held, TC_ACCESS_READ, data));
done:
    return status;
}

static tc_status describe_batch(const tc_tensor *x, int64_t batch, tc_access access,
                                tc_matrix_batch *matrices) {
    int64_t rows = x->shape[x->ndim - 1], count = tc_tensor_numel(x) / batch;
    if (count > INT32_MAX || !tc_tensor_is_contiguous(x))
        return tc_fail(TC_ERROR_VALUE,
                       "on a GPU, a matrix to factor or solve for must have fewer than 2**31 "
                       "elements; these have shape %s",
                       tc_shape_text(x->ndim, x->shape).text);
    *matrices =
        (tc_matrix_batch){NULL, (int)rows, (int)(count / rows), count * tc_itemsize(x->dtype)};
    return tc_tensor_access(x, access, &matrices->data);
}

tc_status tc_factorize(tc_routine routine, const tc_tensor *info,
                       const tc_tensor *const operands[TC_MAX_ROUTINE_OPERANDS]) {
    tc_device *device = tc_tensor_device(info);
    if (!device->backend->factorize) return absent(device, "factorisations");
    tc_factorization work = {
        .routine = routine, .dtype = operands[0]->dtype, .batch = tc_tensor_numel(info)};
    char *codes = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_device_check_may_wait(device, "factoring a matrix"));
    for (int i = 0; i < TC_MAX_ROUTINE_OPERANDS; i++) {
        // That one is the user's own tensor.
        tc_access access = routine == TC_GESV && i == 0 ? TC_ACCESS_READ : TC_ACCESS_WRITE;
        if (operands[i]) TC_TRY(describe_batch(operands[i], work.batch, access, &work.operands[i]));
    }
    TC_TRY(tc_tensor_access(info, TC_ACCESS_WRITE, &codes));
    work.info = (int *)codes;
    tc_stat_add(TC_STAT_OPERATORS, 1);
    TC_TRY(
        TC_TIMED(device, tc_routine_names[routine], 0, device->backend->factorize(device, &work)));
done:
    return status;
}

tc_status tc_transform(const tc_tensor *x, int rank, bool inverse, const tc_tensor *result) {
    tc_device *device = tc_tensor_device(x);
    if (!device->backend->fourier) return absent(device, "Fourier transforms");
    const tc_tensor *whole = tc_dtype_is(result->dtype, TC_KIND_COMPLEX) ? x : result;
    int batch_ndim = x->ndim - rank;
    tc_fourier work = {{x->dtype, result->dtype, rank, tc_dims_product(x->shape, batch_ndim), {0}},
                       .inverse = inverse};
    tc_dims_copy(work.shape.lengths, whole->shape + batch_ndim, rank);
    tc_tensor values = {0};
    tc_status status = TC_OK;
    TC_TRY(present(x, x->dtype, &values, &work.values));
    TC_TRY(tc_tensor_access(result, TC_ACCESS_WRITE, &work.results));
    tc_stat_add(TC_STAT_OPERATORS, 1);
    TC_TRY(TC_TIMED(device, "fft", tc_tensor_nbytes(x) + tc_tensor_nbytes(result),
                    device->backend->fourier(device, &work)));
done:
    tc_tensor_clear(&values);
    return status;
}

tc_status tc_multiply_sparse(const tc_tensor *entries, const tc_tensor *indices,
                             const tc_tensor *starts, const tc_tensor *x, const tc_tensor *result) {
    tc_device *device = tc_tensor_device(x);
    if (!device->backend->multiply_sparse) return absent(device, "sparse products");
    tc_sparse_product work = {.dtype = result->dtype,
                              .index_dtype = indices->dtype,
                              .rows = result->shape[0],
                              .columns = x->shape[0],
                              .count = entries->shape[0],
                              .width = x->ndim == 2 ? x->shape[1] : 1};
    tc_tensor held_entries = {0}, held_x = {0};
    tc_status status = TC_OK;
    TC_TRY(present(entries, work.dtype, &held_entries, &work.entries));
    TC_TRY(present(x, work.dtype, &held_x, &work.x));
    TC_TRY(tc_tensor_access(indices, TC_ACCESS_READ, &work.indices));
    TC_TRY(tc_tensor_access(starts, TC_ACCESS_READ, &work.starts));
    TC_TRY(tc_tensor_access(result, TC_ACCESS_WRITE, &work.results));
    tc_stat_add(TC_STAT_OPERATORS, 1);
    TC_TRY(TC_TIMED(device, "sparse matmul",
                    tc_tensor_nbytes(entries) + tc_tensor_nbytes(indices) + tc_tensor_nbytes(x) +
                        tc_tensor_nbytes(result),
                    device->backend->multiply_sparse(device, &work)));
done:
    tc_tensor_clear(&held_x);
    tc_tensor_clear(&held_entries);
    return status;
}

tc_status tc_multiply_scaled(const tc_tensor *a, const tc_tensor *b, const tc_tensor *a_scale,
                             const tc_tensor *b_scale, const tc_tensor *result) {
    tc_device *device = tc_tensor_device(a);
    if (!device->backend->scaled_matmul) return absent(device, "scaled products");
    int64_t m = a->shape[0], n = b->shape[0], k = a->shape[1];
    tc_scaled_gemm work = {.gemm = {.dtype = result->dtype,
                                    .batch = 1,
                                    .m = m,
                                    .n = n,
                                    .k = k,
                                    .a = {.row_stride = k, .column_stride = 1},
                                    .b = {.row_stride = 1, .column_stride = k},
                                    .c = {.row_stride = n, .column_stride = 1}},
                           .a_dtype = a->dtype,
                           .b_dtype = b->dtype};
    tc_tensor held[4] = {0};
    tc_status status = TC_OK;
    TC_TRY(present(a, a->dtype, &held[0], &work.gemm.a.data));
    TC_TRY(present(b, b->dtype, &held[1], &work.gemm.b.data));
    if (a_scale && b_scale) {
        TC_TRY(present(a_scale, TC_F32, &held[2], &work.a_scale));
        TC_TRY(present(b_scale, TC_F32, &held[3], &work.b_scale));
    }
    TC_TRY(tc_tensor_access(result, TC_ACCESS_WRITE, &work.gemm.c.data));
    tc_stat_add(TC_STAT_OPERATORS, 1);
    TC_TRY(TC_TIMED(device, "scaled_matmul", (m + n) * k + tc_tensor_nbytes(result),
                    device->backend->scaled_matmul(device, &work)));
done:
    for (int i = 0; i < 4; i++)
        tc_tensor_clear(&held[i]);
    return status;
}
