#include "core/indexing/assemble.h"

#include <inttypes.h>

#include "core/operators/assign.h"
#include "core/operators/chain.h"
#include "core/tensor/node.h"

tc_status tc_iota(tc_device *device, int64_t count, tc_tensor *out) {
    tc_tensor result = {0};
    tc_node node;
    tc_status status = TC_OK;
    TC_TRY(tc_tensor_new(device, TC_I64, 1, &count, &result));
    if (count == 0) goto done;
    tc_node_init(&node, 0, 1, &count);
    node.kind = TC_NODE_RANGE;
    tc_node_add_tensor(&node, &result);
    TC_TRY(tc_submit(&node));
done:
    return tc_chain_end(status, &result, out);
}

// Copies `count` places along the axis. A piece of one place keeps its strides there, so that it
// fuses into the same kernel as a wider one.
static tc_status copy_piece(const tc_tensor *target, int64_t to, const tc_tensor *x, int64_t from,
                            int axis, int64_t count) {
    const tc_tensor *sides[] = {target, x};
    const int64_t starts[] = {to, from};
    tc_node node;
    tc_node_init(&node, TC_OP_CAST, x->ndim, x->shape);
    node.shape[axis] = count;
    for (int i = 0; i < 2; i++) {
        tc_node_add_tensor(&node, sides[i]);
        node.operands[i].offset += starts[i] * sides[i]->strides[axis] * tc_itemsize(x->dtype);
    }
    return tc_submit(&node);
}

tc_status tc_roll(const tc_tensor *x, int axis, int64_t shift, tc_tensor *out) {
    tc_tensor result = {0};
    int64_t length = x->shape[axis];
    tc_status status = TC_OK;
    TC_TRY(tc_tensor_new_like(x, tc_tensor_device(x), x->dtype, &result));
    if (tc_tensor_numel(x) == 0) goto done;
    shift = (shift % length + length) % length;
    // The smaller piece goes last, so that the same side of its guard is always the usual one.
    for (int piece = 0; piece < 2; piece++) {
        if (piece == (2 * shift > length))
            TC_TRY(copy_piece(&result, shift, x, 0, axis, length - shift));
        else if (shift)
            TC_TRY(copy_piece(&result, 0, x, length - shift, axis, shift));
    }
done:
    return tc_chain_end(status, &result, out);
}

static bool fits_beside(const tc_tensor *a, const tc_tensor *b, int along) {
    if (a->ndim != b->ndim) return false;
    for (int axis = 0; axis < a->ndim; axis++)
        if (axis != along && a->shape[axis] != b->shape[axis]) return false;
    return true;
}

tc_status tc_concat(int64_t count, const tc_tensor *const *parts, int64_t axis, tc_tensor *out) {
    if (count == 0) return tc_fail(TC_ERROR_VALUE, "concat: need at least one tensor");
    const tc_tensor *first = parts[0];
    if (first->ndim == 0)
        return tc_fail(TC_ERROR_VALUE, "concat: zero-dimensional tensors have no axis; use stack");
    tc_tensor result = {0};
    int along = 0;
    tc_status status = TC_OK;
    TC_TRY(tc_axis_normalize("concat", axis, first->ndim, &along));

    int64_t shape[TC_MAX_DIMS];
    tc_dims_copy(shape, first->shape, first->ndim);
    shape[along] = 0;
    tc_dtype_set holders = tc_dtype_holders(first->dtype);
    for (int64_t i = 0; i < count; i++) {
        TC_TRY(tc_check_same_device("concat", first, parts[i]));
        if (!fits_beside(first, parts[i], along))
            return tc_fail(TC_ERROR_VALUE,
                           "concat: shapes must match except along axis %d, but tensor 0 has "
                           "shape %s and tensor %" PRId64 " has shape %s",
                           along, tc_shape_text(first->ndim, first->shape).text, i,
                           tc_shape_text(parts[i]->ndim, parts[i]->shape).text);
        if (__builtin_add_overflow(shape[along], parts[i]->shape[along], &shape[along]))
            return tc_fail(TC_ERROR_VALUE, "concat: the result is too big to address");
        holders &= tc_dtype_holders(parts[i]->dtype);
    }

    tc_dtype dtype = tc_dtype_first(holders, TC_EVERY_KIND);
    TC_TRY(tc_dtype_check_common("concat", dtype));
    TC_TRY(tc_tensor_new(tc_tensor_device(first), dtype, first->ndim, shape, &result));
    tc_tensor slot = result;
    for (int64_t i = 0; i < count; i++) {
        slot.shape[along] = parts[i]->shape[along];
        TC_TRY(tc_assign(&slot, &(tc_arg){.tensor = parts[i]}));
        slot.offset += slot.shape[along] * slot.strides[along] * tc_itemsize(slot.dtype);
    }
done:
    return tc_chain_end(status, &result, out);
}
