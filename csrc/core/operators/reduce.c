#include "core/operators/reduce.h"

#include "core/operators/assign.h"
#include "core/operators/chain.h"
#include "core/operators/transfer.h"
#include "core/runtime/profile.h"
#include "core/tensor/node.h"

int64_t tc_reduced_count(const tc_tensor *x, uint32_t axes) {
    int64_t count = 1;
    for (int axis = 0; axis < x->ndim; axis++)
        if (axes >> axis & 1) count *= x->shape[axis];
    return count;
}

tc_status tc_reduced_new(const tc_tensor *x, uint32_t axes, tc_dtype dtype, tc_tensor *out) {
    tc_tensor model = *x;
    for (int axis = 0; axis < x->ndim; axis++)
        if (axes >> axis & 1) model.shape[axis] = 1;
    return tc_tensor_new_like(&model, tc_tensor_device(x), dtype, out);
}

void tc_drop_axes(tc_tensor *x, uint32_t axes) {
    int ndim = 0;
    for (int axis = 0; axis < x->ndim; axis++) {
        if (axes >> axis & 1) continue;
        x->shape[ndim] = x->shape[axis];
        x->strides[ndim++] = x->strides[axis];
    }
    x->ndim = ndim;
}

static tc_status reduce_nothing(tc_reduction reduction, const tc_tensor *x,
                                const tc_tensor *result) {
    tc_arg value = tc_arg_int(reduction == TC_REDUCE_PROD);
    if (reduction == TC_REDUCE_MEAN)
        value = (tc_arg){.strength = TC_TYPED, .dtype = TC_C128, .value.as_c128 = {NAN, NAN}};
    else if (reduction != TC_REDUCE_SUM && reduction != TC_REDUCE_PROD)
        return tc_fail(TC_ERROR_VALUE,
                       "%s: zero-size reduction, which has no identity: a reduced axis of shape "
                       "%s is empty",
                       tc_reduction_names[reduction], tc_shape_text(x->ndim, x->shape).text);
    return tc_assign(result, &value);
}

static tc_status submit_reduction(tc_reduction reduction, const tc_tensor *x, uint32_t axes,
                                  const tc_tensor *result) {
    if (tc_reduced_count(x, axes) == 0) return reduce_nothing(reduction, x, result);
    if (tc_tensor_numel(result) == 0) return TC_OK;
    tc_node node;
    tc_node_init(&node, reduction, x->ndim, x->shape);
    node.kind = TC_NODE_REDUCE;
    node.axes = axes & ((1u << x->ndim) - 1);
    tc_node_add_tensor(&node, result);
    tc_node_add_tensor(&node, x);
    return tc_submit(&node);
}

// The dtype that the primitive reduction is handed.
static tc_dtype input_dtype(tc_reduction reduction, tc_dtype given, tc_dtype wanted) {
    if (wanted == TC_DTYPE_NONE)
        return reduction == TC_REDUCE_MEAN && tc_dtype_is(given, TC_CLASS_BITS) ? TC_F64 : given;
    // Integers wrap alike whether they are narrowed before or after.
    return tc_dtype_is(given, TC_CLASS_BITS) && tc_dtype_is(wanted, TC_CLASS_INTEGER) ? given
                                                                                      : wanted;
}

// NumPy's mean with an integer dtype: the wrapped sum, divided and truncated.
static tc_status integer_mean(const tc_tensor *x, uint32_t axes, bool keepdims, tc_dtype dtype,
                              tc_tensor *out) {
    tc_tensor mean = {0};
    tc_status status = TC_OK;
    TC_TRY(tc_reduce(TC_REDUCE_SUM, x, axes, keepdims, dtype, &mean));
    TC_TRY(tc_then2(&mean, TC_OP_divide, tc_arg_int(tc_reduced_count(x, axes))));
    TC_TRY(tc_then_cast(&mean, dtype));
done:
    return tc_chain_end(status, &mean, out);
}

tc_status tc_reduce(tc_reduction reduction, const tc_tensor *x, uint32_t axes, bool keepdims,
                    tc_dtype dtype, tc_tensor *out) {
    if (reduction == TC_REDUCE_MEAN && dtype != TC_DTYPE_NONE && tc_dtype_is(dtype, TC_CLASS_BITS))
        return integer_mean(x, axes, keepdims, dtype, out);
    tc_tensor input = {0}, result = {0};
    tc_status status = TC_OK;
    TC_TRY(tc_as_dtype(x, input_dtype(reduction, x->dtype, dtype), &input));
    TC_TRY(tc_reduced_new(&input, axes, tc_dtype_reduced(reduction, input.dtype), &result));
    TC_TRY(submit_reduction(reduction, &input, axes, &result));
    if (!keepdims) tc_drop_axes(&result, axes);
    if (dtype != TC_DTYPE_NONE) TC_TRY(tc_then_cast(&result, dtype));
done:
    tc_tensor_clear(&input);
    return tc_chain_end(status, &result, out);
}

static tc_status reduce_truth(bool all, const tc_tensor *x, uint32_t axes, bool keepdims,
                              tc_tensor *out) {
    // The extremes are the cheapest, but only a sum and a product have an answer for no elements.
    if (tc_reduced_count(x, axes) == 0)
        return tc_reduce(all ? TC_REDUCE_PROD : TC_REDUCE_SUM, x, axes, keepdims, TC_BOOL, out);
    tc_tensor truth = {0};
    tc_status status = TC_OK;
    TC_TRY(tc_as_dtype(x, TC_BOOL, &truth));
    TC_TRY(tc_then_reduce(&truth, all ? TC_REDUCE_MIN : TC_REDUCE_MAX, axes, keepdims));
done:
    return tc_chain_end(status, &truth, out);
}

tc_status tc_any(const tc_tensor *x, uint32_t axes, bool keepdims, tc_tensor *out) {
    return reduce_truth(false, x, axes, keepdims, out);
}

tc_status tc_all(const tc_tensor *x, uint32_t axes, bool keepdims, tc_tensor *out) {
    return reduce_truth(true, x, axes, keepdims, out);
}

tc_status tc_fault_if_any_steal(tc_tensor *x, tc_fault fault) {
    tc_device *device = tc_tensor_device(x);
    tc_tensor any = {0};
    char *flag = NULL;
    tc_status status = tc_any(x, (1u << x->ndim) - 1, false, &any);
    tc_tensor_clear(x);
    TC_TRY(status);
    if (tc_checks_at_once) {
        tc_b8 is_true = false;
        TC_TRY(tc_read("a check", &any, &is_true));
        status = tc_fault_raise(is_true ? fault : TC_FAULT_NONE);
        goto done;
    }
    TC_TRY(tc_tensor_access(&any, TC_ACCESS_READ, &flag));
    TC_TRY(TC_TIMED(device, "check", 0,
                    device->backend->fault_if(device, (const tc_b8 *)flag, fault)));
done:
    tc_tensor_clear(&any);
    return status;
}
