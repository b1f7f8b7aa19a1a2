#include "core/indexing/scan.h"

#include "core/basics/stats.h"
#include "core/operators/chain.h"
#include "core/runtime/profile.h"
#include "core/tensor/node.h"
#include "core/tensor/trace.h"

// Integers of any width and sign wrap as int64 does.
static tc_dtype working_dtype(tc_dtype dtype) {
    return tc_dtype_is(dtype, TC_CLASS_BITS) ? TC_I64 : tc_dtype_working(dtype);
}

static tc_status run(tc_op op, const tc_tensor *x, int axis, const tc_tensor *result) {
    tc_node node;
    tc_node_init(&node, op, x->ndim, x->shape);
    node.kind = TC_NODE_SCAN;
    node.axes = 1u << axis;
    tc_node_add_tensor(&node, result);
    tc_node_add_tensor(&node, x);
    return tc_submit(&node);
}

tc_status tc_accumulate(tc_op op, const tc_tensor *x, int axis, tc_dtype dtype, tc_tensor *out) {
    if (dtype == TC_DTYPE_NONE) dtype = tc_dtype_reduced(TC_REDUCE_SUM, x->dtype);
    tc_tensor values = {0}, result = {0};
    tc_status status = TC_OK;
    TC_TRY(tc_dtype_check_computes(tc_scan_name(op), x->dtype));
    TC_TRY(tc_dtype_check_computes(tc_scan_name(op), dtype));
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

static tc_status run_segments(tc_op op, const tc_tensor *x, int axis, const tc_tensor *starts,
                              const tc_tensor *result) {
    tc_device *device = tc_tensor_device(x);
    tc_segments work = {{op, x->dtype, 1, x->shape[axis], 1, NULL, NULL}, NULL, starts->shape[0]};
    for (int other = 0; other < x->ndim; other++)
        if (other != axis)
            *(other < axis ? &work.array.outer : &work.array.inner) *= x->shape[other];
    char *values = NULL, *places = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_tensor_access(x, TC_ACCESS_READ, &values));
    TC_TRY(tc_tensor_access(starts, TC_ACCESS_READ, &places));
    TC_TRY(tc_tensor_access(result, TC_ACCESS_WRITE, &work.array.results));
    work.array.values = values;
    work.starts = (const int64_t *)places;
    tc_stat_add(TC_STAT_OPERATORS, 1);
    TC_TRY(TC_TIMED(device, "reduceat", tc_tensor_nbytes(x),
                    device->backend->reduce_segments(device, &work)));
done:
    return status;
}

tc_status tc_reduce_segments(tc_op op, const tc_tensor *x, int axis, const tc_tensor *starts,
                             tc_tensor *out) {
    if (starts->ndim != 1 || (x->shape[axis] == 0 && starts->shape[0] > 0))
        return tc_fail(TC_ERROR_VALUE, "reduceat: needs a vector of indices into the axis");
    tc_tensor values = {0}, places = {0}, result = {0};
    int64_t shape[TC_MAX_DIMS];
    tc_dims_copy(shape, x->shape, x->ndim);
    shape[axis] = starts->shape[0];
    tc_status status = TC_OK;
    TC_TRY(tc_check_untraced("reduceat", x));
    TC_TRY(tc_check_same_device("reduceat", x, starts));
    TC_TRY(tc_dtype_check_computes("reduceat", x->dtype));
    TC_TRY(tc_as_contiguous(x, working_dtype(x->dtype), &values));
    TC_TRY(tc_as_contiguous(starts, TC_I64, &places));
    TC_TRY(tc_tensor_new(tc_tensor_device(x), values.dtype, x->ndim, shape, &result));
    if (tc_tensor_numel(&result) > 0) TC_TRY(run_segments(op, &values, axis, &places, &result));
    TC_TRY(tc_then_cast(&result, x->dtype));
done:
    tc_tensor_clear(&values);
    tc_tensor_clear(&places);
    return tc_chain_end(status, &result, out);
}
