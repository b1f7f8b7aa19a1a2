// The casts, copies and fills of elementwise.h.
#include "core/node.h"
#include "core/promote.h"
#include "core/view.h"

static bool is_same_view(const tc_tensor *target, const tc_tensor *x) {
    if (x->storage != target->storage || x->offset != target->offset || x->dtype != target->dtype)
        return false;
    int64_t written[TC_MAX_DIMS], read[TC_MAX_DIMS];
    tc_tensor_broadcast_strides(target, target->ndim, written);
    tc_tensor_broadcast_strides(x, target->ndim, read);
    return tc_dims_equal(written, read, target->ndim);
}

bool tc_write_would_clobber(const tc_tensor *target, const tc_tensor *x) {
    return !is_same_view(target, x) && tc_tensor_may_overlap(target, x);
}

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

static tc_status copy(const tc_tensor *target, const tc_tensor *source) {
    return submit_cast(target, source, (tc_scalar){0});
}

static tc_status assign_tensor(const tc_tensor *target, const tc_tensor *source) {
    // NumPy lets the value have more dimensions than the target, if they are leading ones.
    tc_tensor x = *source;
    int surplus = 0;
    while (x.ndim - surplus > target->ndim && x.shape[surplus] == 1)
        surplus++;
    x.ndim -= surplus;
    tc_dims_copy(x.shape, source->shape + surplus, x.ndim);
    tc_dims_copy(x.strides, source->strides + surplus, x.ndim);
    if (!tc_broadcasts_to(&x, target->ndim, target->shape))
        return tc_fail(TC_ERROR_VALUE, "assignment: could not broadcast shape %s into shape %s",
                       tc_shape_text(source->ndim, source->shape).text,
                       tc_shape_text(target->ndim, target->shape).text);

    // The second half of `x[1:] += y`, but not `x[...] = stop_gradient(x)`.
    if (is_same_view(target, &x) && x.variable == target->variable) return TC_OK;
    if (!tc_tensor_may_overlap(target, &x)) return copy(target, &x);
    tc_tensor saved;
    tc_status status = tc_cast(&x, x.dtype, &saved);
    if (status != TC_OK) return status;
    status = copy(target, &saved);
    tc_tensor_clear(&saved);
    return status;
}

tc_status tc_assign(const tc_tensor *target, const tc_arg *source) {
    tc_arg arg = *source;
    tc_scalar value;
    tc_status status = TC_OK;
    TC_TRY(tc_check_target("assignment", target, target->dtype));
    TC_TRY(tc_arg_join("assignment", target, &arg));
    if (arg.tensor) return assign_tensor(target, arg.tensor);
    TC_TRY(tc_arg_convert("assignment", &arg, target->dtype, &value));
    TC_TRY(submit_cast(target, NULL, value));
done:
    return status;
}

static tc_status fill_new(const tc_tensor *x, tc_tensor *out) {
    tc_status status = copy(out, x);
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
