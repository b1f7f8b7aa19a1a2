#include "core/indexing/scan.h"

#include "core/basics/stats.h"
#include "core/operators/chain.h"
#include "core/runtime/profile.h"

// Integers of any width and sign wrap as int64 does.
static tc_dtype working_dtype(tc_dtype dtype) {
    return tc_dtype_is(dtype, TC_CLASS_BITS) ? TC_I64 : tc_dtype_working(dtype);
}

static const char *name_of(tc_op op) {
    return op == TC_OP_add ? "cumsum" : op == TC_OP_multiply ? "cumprod" : "accumulate";
}

static tc_status run(tc_op op, const tc_tensor *x, int axis, const tc_tensor *result) {
    tc_scan scan = {.op = op, .dtype = x->dtype, .length = x->shape[axis], .inner = 1};
    for (int other = 0; other < x->ndim; other++)
        if (x->strides[other] < x->strides[axis]) scan.inner *= x->shape[other];
    // An axis of one element may have any stride.
    if (scan.length == 1) scan.inner = 1;
    scan.outer = tc_tensor_numel(x) / (scan.length * scan.inner);
    char *values = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_tensor_access(x, TC_ACCESS_READ, &values));
    TC_TRY(tc_tensor_access(result, TC_ACCESS_WRITE, &scan.results));
    scan.values = values;
    tc_stat_add(TC_STAT_OPERATORS, 1);
    TC_TRY(TC_TIMED(tc_tensor_device(x), name_of(op), 2 * tc_tensor_nbytes(x),
                    tc_tensor_device(x)->backend->scan(tc_tensor_device(x), &scan)));
done:
    return status;
}

tc_status tc_accumulate(tc_op op, const tc_tensor *x, int axis, tc_dtype dtype, tc_tensor *out) {
    if (dtype == TC_DTYPE_NONE) dtype = tc_dtype_reduced(TC_REDUCE_SUM, x->dtype);
    tc_tensor values = {0}, result = {0};
    tc_status status = TC_OK;
    TC_TRY(tc_dtype_check_computes(name_of(op), x->dtype));
    TC_TRY(tc_dtype_check_computes(name_of(op), dtype));
    TC_TRY(tc_as_dtype(x, dtype, &values));
    TC_TRY(tc_then_cast(&values, working_dtype(dtype)));
    if (!tc_tensor_is_dense(&values)) {
        TC_TRY(tc_cast(&values, values.dtype, &result));
        tc_tensor_clear(&values);
        tc_tensor_share(&result, &values);
    } else if (values.storage == x->storage) {
        TC_TRY(tc_tensor_new_like(x, tc_tensor_device(x), x->dtype, &result));
    } else {
        tc_tensor_share(&values, &result); // a copy already, so scan it in place
    }
    if (tc_tensor_numel(x) > 0) TC_TRY(run(op, &values, axis, &result));
    // A count of true elements, or a product of ones, is zero just where the bool is false.
    TC_TRY(tc_then_cast(&result, dtype));
done:
    tc_tensor_clear(&values);
    return tc_chain_end(status, &result, out);
}
