#include "core/tensor/cast.h"

#include "core/tensor/node.h"

// Copies `source` or, if that is NULL, fills with `value`.
static tc_status submit_cast(const tc_tensor *target, const tc_tensor *source, tc_scalar value) {
    if (tc_tensor_numel(target) == 0) return TC_OK;
    tc_node node;
    tc_node_init(&node, TC_OP_CAST, target->ndim, target->shape);
    tc_node_add_tensor(&node, target);
    if (source)
        tc_node_add_tensor(&node, source);
    else
        tc_node_add_scalar(&node, target->dtype, value);
    return tc_submit(&node);
}

tc_status tc_copy_into(const tc_tensor *target, const tc_tensor *source) {
    return submit_cast(target, source, (tc_scalar){0});
}

tc_status tc_fill(const tc_tensor *target, tc_scalar value) {
    return submit_cast(target, NULL, value);
}

static tc_status fill_new(const tc_tensor *x, tc_tensor *out) {
    tc_status status = tc_copy_into(out, x);
    if (status != TC_OK) tc_tensor_clear(out);
    return status;
}

tc_status tc_cast(const tc_tensor *x, tc_dtype dtype, tc_tensor *out) {
    tc_status status = tc_tensor_new_like(x, tc_tensor_device(x), dtype, out);
    return status == TC_OK ? fill_new(x, out) : status;
}

tc_status tc_cast_contiguous(const tc_tensor *x, tc_dtype dtype, tc_tensor *out) {
    tc_status status = tc_tensor_new(tc_tensor_device(x), dtype, x->ndim, x->shape, out);
    return status == TC_OK ? fill_new(x, out) : status;
}

tc_status tc_as_dtype(const tc_tensor *x, tc_dtype dtype, tc_tensor *out) {
    if (x->dtype != dtype) return tc_cast(x, dtype, out);
    tc_tensor_share(x, out);
    return TC_OK;
}

tc_status tc_as_contiguous(const tc_tensor *x, tc_dtype dtype, tc_tensor *out) {
    if (x->dtype != dtype || !tc_tensor_is_contiguous(x)) return tc_cast_contiguous(x, dtype, out);
    tc_tensor_share(x, out);
    return TC_OK;
}
