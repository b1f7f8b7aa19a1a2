#include "core/indexing/ordering.h"

#include "core/basics/stats.h"
#include "core/indexing/summaries.h"
#include "core/operators/chain.h"
#include "core/operators/transfer.h"
#include "core/runtime/profile.h"
#include "core/tensor/node.h"

// Below this, sorting a whole row costs no more than selecting from it.
enum { SHORTEST_SELECTED_ROW = 512 };

static void swap_with_last(tc_tensor *x, int axis) {
    int last = x->ndim - 1;
    int64_t extent = x->shape[axis], stride = x->strides[axis];
    x->shape[axis] = x->shape[last];
    x->strides[axis] = x->strides[last];
    x->shape[last] = extent;
    x->strides[last] = stride;
}

// x in C order, in a dtype that backends sort.
static tc_status as_keys(const char *name, const tc_tensor *x, tc_tensor *out) {
    if (tc_dtype_is(x->dtype, TC_KIND_COMPLEX))
        return tc_fail(TC_ERROR_TYPE, "%s is not supported for %s; it needs real values", name,
                       tc_dtypes[x->dtype].name);
    if (tc_dtype_is(x->dtype, TC_KIND_FLOAT8)) return tc_dtype_check_computes(name, x->dtype);
    tc_dtype wide = tc_dtype_is_half(x->dtype) ? TC_F32 : TC_I32;
    return tc_as_contiguous(x, tc_itemsize(x->dtype) < 4 ? wide : x->dtype, out);
}

static tc_status describe(const tc_tensor *keys, bool descending, tc_rows *out) {
    char *values = NULL;
    tc_status status = tc_tensor_access(keys, TC_ACCESS_READ, &values);
    *out = (tc_rows){.dtype = keys->dtype,
                     .descending = descending,
                     .rows = tc_dims_product(keys->shape, keys->ndim - 1),
                     .length = keys->shape[keys->ndim - 1],
                     .values = values};
    tc_stat_add(TC_STAT_OPERATORS, 1);
    return status;
}

// `count` is negative for the values, and else the number of positions.
static tc_status sort_rows(const tc_tensor *x, bool descending, int64_t count, tc_tensor *out) {
    tc_device *device = tc_tensor_device(x);
    int last = x->ndim - 1;
    bool selects = count >= 0 && count <= TC_MAX_SELECTED &&
                   x->shape[last] >= SHORTEST_SELECTED_ROW && x->shape[last] <= INT32_MAX;
    int64_t shape[TC_MAX_DIMS];
    tc_dims_copy(shape, x->shape, x->ndim);
    if (selects) shape[last] = count;

    tc_tensor keys = {0}, result = {0};
    tc_rows rows;
    char *data = NULL;
    tc_status status = TC_OK;
    TC_TRY(as_keys("sort", x, &keys));
    TC_TRY(tc_tensor_new(device, count < 0 ? keys.dtype : TC_I64, x->ndim, shape, &result));
    if (tc_tensor_numel(&result) == 0) goto done;
    TC_TRY(describe(&keys, descending, &rows));
    TC_TRY(tc_tensor_access(&result, TC_ACCESS_WRITE, &data));
    if (selects)
        TC_TRY(TC_TIMED(device, "top_k", tc_tensor_nbytes(&keys),
                        device->backend->select(device, &rows, (int)count, (int64_t *)data)));
    else
        TC_TRY(TC_TIMED(
            device, "sort", tc_tensor_nbytes(&keys) + tc_tensor_nbytes(&result),
            device->backend->sort(device, &rows, count < 0 ? data : NULL, (int64_t *)data)));
done:
    tc_tensor_clear(&keys);
    return tc_chain_end(status, &result, out);
}

tc_status tc_sort(const tc_tensor *x, int axis, bool descending, tc_tensor *out) {
    tc_tensor rows = *x, result = {0};
    tc_status status = TC_OK;
    swap_with_last(&rows, axis);
    TC_TRY(sort_rows(&rows, descending, -1, &result));
    swap_with_last(&result, axis);
    TC_TRY(tc_then_cast(&result, x->dtype));
done:
    return tc_chain_end(status, &result, out);
}

tc_status tc_argsort(const tc_tensor *x, int axis, bool descending, int64_t count, tc_tensor *out) {
    tc_tensor rows = *x, result = {0};
    tc_status status = TC_OK;
    swap_with_last(&rows, axis);
    TC_TRY(sort_rows(&rows, descending, count, &result));
    swap_with_last(&result, axis);
    if (result.shape[axis] == count) goto done;
    // A copy, which does not keep the other positions alive.
    result.shape[axis] = count;
    status = tc_cast(&result, TC_I64, out);
    tc_tensor_clear(&result);
    return status;
done:
    return tc_chain_end(status, &result, out);
}

tc_status tc_searchsorted(const tc_tensor *sorted, const tc_tensor *queries, bool right,
                          tc_tensor *out) {
    tc_device *device = tc_tensor_device(sorted);
    tc_tensor keys = {0}, wanted = {0}, result = {0};
    tc_rows row;
    char *wanted_data = NULL, *data = NULL;
    tc_status status = TC_OK;
    TC_TRY(as_keys("searchsorted", sorted, &keys));
    TC_TRY(as_keys("searchsorted", queries, &wanted));
    TC_TRY(tc_tensor_new(device, TC_I64, queries->ndim, queries->shape, &result));
    if (tc_tensor_numel(&result) == 0) goto done;
    TC_TRY(describe(&keys, false, &row));
    TC_TRY(tc_tensor_access(&wanted, TC_ACCESS_READ, &wanted_data));
    TC_TRY(tc_tensor_access(&result, TC_ACCESS_WRITE, &data));
    TC_TRY(TC_TIMED(device, "searchsorted", tc_tensor_nbytes(&wanted) + tc_tensor_nbytes(&result),
                    device->backend->search(device, &row, wanted_data, tc_tensor_numel(&result),
                                            right, (int64_t *)data)));
done:
    tc_tensor_clear(&keys);
    tc_tensor_clear(&wanted);
    return tc_chain_end(status, &result, out);
}

tc_status tc_flatnonzero(const tc_tensor *x, tc_tensor *out) {
    tc_tensor mask = {0}, result = {0};
    int64_t count = 0, length = tc_tensor_numel(x);
    tc_node node;
    tc_status status = TC_OK;
    TC_TRY(tc_as_contiguous(x, TC_BOOL, &mask));
    TC_TRY(tc_summarize("counting for nonzero, unique or a boolean index", TC_REDUCE_SUM, &mask,
                        &count));
    TC_TRY(tc_tensor_new(tc_tensor_device(x), TC_I64, 1, &count, &result));
    if (count == 0) goto done;
    mask.ndim = 1;
    mask.shape[0] = length;
    mask.strides[0] = 1;
    tc_node_init(&node, 0, 1, &length);
    node.kind = TC_NODE_NONZERO;
    tc_node_add_tensor(&node, &result);
    node.operands[0].words[0] = count;
    tc_node_add_tensor(&node, &mask);
    TC_TRY(tc_submit(&node));
done:
    tc_tensor_clear(&mask);
    return tc_chain_end(status, &result, out);
}
