#include "core/indexing/gather.h"

#include "core/basics/stats.h"
#include "core/operators/chain.h"
#include "core/runtime/profile.h"
#include "core/tensor/node.h"
#include "core/tensor/trace.h"

static bool have_equal_strides(const tc_selection *selection) {
    int ndim = selection->base.ndim;
    int64_t first[TC_MAX_DIMS], other[TC_MAX_DIMS];
    tc_tensor_broadcast_strides(&selection->indices[0].array, ndim, first);
    for (int i = 1; i < selection->count; i++) {
        tc_tensor_broadcast_strides(&selection->indices[i].array, ndim, other);
        if (!tc_dims_equal(first, other, ndim)) return false;
    }
    return true;
}

// Writes each index array out in full, in C order. One that overlaps `written` is always copied.
static tc_status spread_indices(tc_selection *selection, const tc_tensor *written) {
    int ndim = selection->base.ndim;
    int64_t shape[TC_MAX_DIMS];
    for (int axis = 0; axis < ndim; axis++)
        shape[axis] = selection->index_axes >> axis & 1 ? selection->base.shape[axis] : 1;
    tc_status status = TC_OK;
    for (int i = 0; i < selection->count; i++) {
        tc_tensor *array = &selection->indices[i].array, wide, dense;
        TC_TRY(tc_view_broadcast(array, ndim, shape, &wide));
        status = written && tc_tensor_may_overlap(written, array)
                     ? tc_cast_contiguous(&wide, TC_I64, &dense)
                     : tc_as_contiguous(&wide, TC_I64, &dense);
        tc_tensor_clear(&wide);
        TC_TRY(status);
        tc_tensor_clear(array);
        *array = dense;
    }
done:
    return status;
}

static tc_status describe(const tc_selection *selection, const tc_tensor *dense,
                          tc_indexing *indexing, tc_loop *loop) {
    const tc_tensor *base = &selection->base;
    char *data = NULL;
    tc_status status = TC_OK;
    indexing->count = selection->count;
    for (int i = 0; i < selection->count; i++) {
        TC_TRY(tc_tensor_access(&selection->indices[i].array, TC_ACCESS_READ, &data));
        indexing->arrays[i].data = (const int64_t *)data;
        indexing->arrays[i].extent = selection->indices[i].extent;
        indexing->arrays[i].stride = selection->indices[i].stride;
    }
    TC_TRY(tc_tensor_access(base, TC_ACCESS_WRITE, &data));
    TC_TRY(tc_tensor_access(dense, TC_ACCESS_READ, &data));

    tc_node node;
    tc_node_init(&node, TC_OP_CAST, base->ndim, base->shape);
    tc_node_begin_loop(&node, loop);
    const tc_tensor *operands[] = {dense, base, &selection->indices[0].array};
    for (int i = 0; i < 3; i++) {
        tc_node_add_tensor(&node, operands[i]);
        tc_loop_add_operand(loop, &node.operands[i]);
        loop->operands[i].base = operands[i]->storage->data;
    }
    tc_loop_arrange_map(loop, NULL);
    tc_stat_add(TC_STAT_OPERATORS, 1);
done:
    return status;
}

tc_status tc_gather(tc_selection *selection, tc_tensor *out) {
    const tc_tensor *base = &selection->base;
    tc_device *device = tc_tensor_device(base);
    tc_tensor result = {0};
    tc_node node;
    tc_status status = TC_OK;
    TC_TRY(tc_tensor_new(device, base->dtype, base->ndim, base->shape, &result));
    if (tc_tensor_numel(&result) == 0) goto done;
    if (!have_equal_strides(selection)) TC_TRY(spread_indices(selection, NULL));
    tc_node_init(&node, !selection->is_checked, base->ndim, base->shape);
    node.kind = TC_NODE_GATHER;
    tc_node_add_tensor(&node, &result);
    tc_node_add_tensor(&node, base);
    for (int i = 0; i < selection->count; i++) {
        tc_node_add_tensor(&node, &selection->indices[i].array);
        node.operands[2 + i].words[0] = selection->indices[i].extent;
        node.operands[2 + i].words[1] = selection->indices[i].stride;
    }
    TC_TRY(tc_submit(&node));
done:
    return tc_chain_end(status, &result, out);
}

static bool may_collide(const tc_selection *selection, const tc_tensor *values) {
    int64_t strides[TC_MAX_DIMS];
    tc_tensor_broadcast_strides(values, selection->base.ndim, strides);
    for (int axis = 0; axis < selection->base.ndim && !selection->is_distinct; axis++)
        if (selection->index_axes >> axis & 1 && strides[axis] != 0) return true;
    return false;
}

static bool has_index_within(const tc_selection *selection, const tc_tensor *x) {
    for (int i = 0; i < selection->count; i++)
        if (tc_tensor_may_overlap(x, &selection->indices[i].array)) return true;
    return false;
}

bool tc_scatter_converts(tc_op op, tc_dtype target, tc_dtype values) {
    // Integers wrap alike whatever their sign.
    return op == TC_OP_CAST || (op == TC_OP_add && tc_dtype_is(target, TC_CLASS_INTEGER) &&
                                tc_dtype_is(values, TC_CLASS_INTEGER));
}

// An integer beyond x's range on the side that loses must not wrap around and win.
static tc_status limit_losers(tc_op op, tc_dtype dtype, tc_tensor *values) {
    if (values->dtype == dtype || !tc_dtype_is(dtype, TC_CLASS_INTEGER) ||
        !tc_dtype_is(values->dtype, TC_CLASS_INTEGER) ||
        tc_itemsize(values->dtype) < tc_itemsize(dtype))
        return TC_OK;
    int unused_bits = 64 - 8 * tc_itemsize(dtype) + tc_dtype_is(dtype, TC_KIND_SIGNED);
    int64_t highest = (int64_t)(UINT64_MAX >> unused_bits);
    if (op == TC_OP_minimum) return tc_then2(values, op, tc_arg_int(highest));
    if (op == TC_OP_maximum && tc_dtype_is(values->dtype, TC_KIND_SIGNED))
        return tc_then2(values, op, tc_arg_int(-highest - 1));
    return TC_OK;
}

// Where the values are still to be computed from the elements that the same mask selects, computes
// them for all elements instead, and chooses. That fuses, and needs no positions.
static tc_status assign_in_place(const tc_selection *selection, const tc_tensor *values,
                                 bool *is_done) {
    const int64_t sparsest = 8; // beyond that, the temporaries would grow too much while unfused
    int64_t length = selection->indices[0].extent;
    tc_tensor target = selection->base, mask = {0}, all = {0};
    tc_device *device = tc_tensor_device(&target);
    if (!selection->is_distinct || selection->count != 1 || selection->index_axes != 1 ||
        target.shape[0] < 2 || target.shape[0] * sparsest < length || !tc_active_scheduler ||
        tc_dtype_is(target.dtype, TC_KIND_FLOAT8))
        return TC_OK;
    tc_tensor selected = *values;
    tc_tensor_broadcast_strides(values, selected.ndim = target.ndim, selected.strides);
    tc_dims_copy(selected.shape, target.shape, target.ndim);
    tc_status status = TC_OK;
    TC_TRY(tc_check_untraced(NULL, values));
    TC_TRY(tc_device_lock(device));
    *is_done =
        tc_active_scheduler->unmask(selection->indices[0].array.storage, &selected, &mask, &all);
    tc_device_unlock(device);
    if (!*is_done) return TC_OK;
    target.shape[0] = length;
    target.strides[0] = selection->indices[0].stride;
    tc_arg choice[] = {tc_arg_tensor(&mask), tc_arg_tensor(&all), tc_arg_tensor(&target)};
    TC_TRY(tc_apply_into(TC_OP_where, choice, &target));
done:
    tc_tensor_clear(&mask);
    tc_tensor_clear(&all);
    return status;
}

tc_status tc_scatter(const char *name, tc_op op, const tc_tensor *x, tc_selection *selection,
                     const tc_tensor *values) {
    const tc_tensor *base = &selection->base;
    tc_tensor given = *values, limited = {0}, source = {0};
    tc_indexing indexing = {0};
    tc_loop loop;
    tc_status status = TC_OK;
    if (op != TC_OP_CAST) {
        TC_TRY(tc_dtype_check_computes(name, x->dtype));
        TC_TRY(tc_dtype_check_computes(name, values->dtype));
    }
    bool converts = tc_scatter_converts(op, x->dtype, values->dtype);
    TC_TRY(tc_check_target(name, x, converts ? x->dtype : values->dtype));
    if (op != TC_OP_CAST && op != TC_OP_add && tc_dtype_is(x->dtype, TC_KIND_COMPLEX))
        return tc_fail(TC_ERROR_NOT_SUPPORTED, "%s is not supported for %s; it needs real values",
                       name, tc_dtypes[x->dtype].name);
    while (given.ndim > base->ndim && given.shape[0] == 1)
        tc_drop_axes(&given, 1);
    if (!tc_broadcasts_to(&given, base->ndim, base->shape))
        return tc_fail(TC_ERROR_VALUE, "%s: could not broadcast shape %s into the indexed shape %s",
                       name, tc_shape_text(values->ndim, values->shape).text,
                       tc_shape_text(base->ndim, base->shape).text);
    if (tc_tensor_numel(base) == 0) return TC_OK;

    tc_tensor_share(&given, &limited);
    TC_TRY(limit_losers(op, x->dtype, &limited));
    TC_TRY(tc_tensor_may_overlap(x, &limited) ? tc_cast(&limited, x->dtype, &source)
                                              : tc_as_dtype(&limited, x->dtype, &source));
    bool is_done = false;
    if (op == TC_OP_CAST) TC_TRY(assign_in_place(selection, &source, &is_done));
    if (is_done) goto done;
    indexing.may_collide = op == TC_OP_CAST && may_collide(selection, &source);
    if (indexing.may_collide || !have_equal_strides(selection) || has_index_within(selection, x))
        TC_TRY(spread_indices(selection, x));
    TC_TRY(describe(selection, &source, &indexing, &loop));
    TC_TRY(
        TC_TIMED(tc_tensor_device(x), "scatter", 2 * tc_tensor_nbytes(base),
                 tc_tensor_device(x)->backend->scatter(tc_tensor_device(x), op, &indexing, &loop)));
done:
    tc_tensor_clear(&limited);
    tc_tensor_clear(&source);
    return status;
}
