#include "core/indexing/selection.h"

#include <inttypes.h>

#include "core/indexing/ordering.h"
#include "core/indexing/summaries.h"
#include "core/operators/chain.h"
#include "core/operators/transfer.h"

enum { MAX_ENTRIES = 3 * TC_MAX_DIMS + 1 };

// A subscript with whole slices in place of its arrays.
typedef struct {
    tc_tensor view;
    int narrays;
    const tc_tensor *arrays[TC_MAX_DIMS];
    int first_axis[TC_MAX_DIMS]; // in the view
    int place;                   // how many of the view's other axes come before the arrays' own
} outline;

static bool is_mask(const tc_tensor *array) { return array->dtype == TC_BOOL; }

static int axes_taken(const tc_subscript *subscript, int i) {
    const tc_tensor *array = subscript->arrays[i];
    if (array) return is_mask(array) ? array->ndim : 1;
    return subscript->entries[i].kind == TC_INDEX_INTEGER ||
           subscript->entries[i].kind == TC_INDEX_SLICE;
}

// A 0-d mask indexes a new axis.
static int axes_indexed(const tc_tensor *array) {
    return is_mask(array) && array->ndim > 0 ? array->ndim : 1;
}

static tc_status check_array(const tc_tensor *x, const tc_tensor *array) {
    if (!tc_dtype_is(array->dtype, TC_CLASS_BITS))
        return tc_fail(TC_ERROR_INDEX, "an index array must hold integers or bools, not %s",
                       tc_dtypes[array->dtype].name);
    return tc_tensor_device(array) == tc_cpu ? TC_OK : tc_check_same_device("indexing", x, array);
}

static tc_status check_masks(const outline *o) {
    for (int i = 0; i < o->narrays; i++) {
        const tc_tensor *mask = o->arrays[i];
        const int64_t *shape = o->view.shape + o->first_axis[i];
        if (is_mask(mask) && !tc_dims_equal(mask->shape, shape, mask->ndim))
            return tc_fail(
                TC_ERROR_INDEX, "a mask of shape %s does not match the axes that it indexes, %s",
                tc_shape_text(mask->ndim, mask->shape).text, tc_shape_text(mask->ndim, shape).text);
    }
    return TC_OK;
}

static tc_status make_outline(const tc_tensor *x, const tc_subscript *subscript, outline *out) {
    int taken = 0, narrays = 0;
    for (int i = 0; i < subscript->count; i++) {
        taken += axes_taken(subscript, i);
        narrays += subscript->arrays[i] != NULL;
    }
    if (taken > x->ndim || narrays > TC_MAX_DIMS)
        return tc_fail(TC_ERROR_INDEX, "too many indices: %d for a tensor of shape %s",
                       taken > narrays ? taken : narrays, tc_shape_text(x->ndim, x->shape).text);

    tc_index entries[MAX_ENTRIES];
    int count = 0, axis = 0, last_advanced = -1;
    tc_status status = TC_OK;
    out->narrays = out->place = 0;
    for (int i = 0; i < subscript->count; i++) {
        const tc_tensor *array = subscript->arrays[i];
        tc_index_kind kind = array ? TC_INDEX_INTEGER : subscript->entries[i].kind;
        // Integers count as arrays here. If anything stands between those, their axes go first.
        if (kind == TC_INDEX_INTEGER) {
            out->place = last_advanced < 0 ? axis : last_advanced == i - 1 ? out->place : 0;
            last_advanced = i;
        }
        if (!array) {
            entries[count++] = subscript->entries[i];
            axis += kind == TC_INDEX_ELLIPSIS ? x->ndim - taken : kind != TC_INDEX_INTEGER;
            continue;
        }
        TC_TRY(check_array(x, array));
        out->arrays[out->narrays] = array;
        out->first_axis[out->narrays++] = axis;
        kind = axes_taken(subscript, i) ? TC_INDEX_SLICE : TC_INDEX_NEW_AXIS;
        for (int k = 0; k < axes_indexed(array); k++, axis++)
            entries[count++] = (tc_index){kind, 0, INT64_MAX, 1};
    }
    TC_TRY(tc_view_index(x, count, entries, &out->view));
    status = check_masks(out);
    if (status != TC_OK) tc_tensor_clear(&out->view);
done:
    return status;
}

static void add_index_steal(tc_selection *selection, const tc_tensor *array, int64_t extent,
                            int64_t stride) {
    selection->indices[selection->count].array = *array;
    selection->indices[selection->count].extent = extent;
    selection->indices[selection->count++].stride = stride;
}

static tc_status add_integers(tc_selection *selection, const tc_tensor *array, int64_t extent,
                              int64_t stride) {
    tc_tensor wide;
    tc_status status = tc_as_dtype(array, TC_I64, &wide);
    if (status == TC_OK) add_index_steal(selection, &wide, extent, stride);
    return status;
}

// One index array for each run of the mask's axes that is evenly strided in the view.
static tc_status add_mask(tc_selection *selection, const tc_tensor *mask, const int64_t *shape,
                          const int64_t *strides) {
    tc_tensor flat = {0}, part;
    int axis = axes_indexed(mask) - 1;
    int64_t extent = shape[axis], stride = strides[axis];
    tc_status status = TC_OK;
    TC_TRY(tc_flatnonzero(mask, &flat));
    while (axis-- > 0) {
        if (shape[axis] != 1 && strides[axis] != extent * stride) {
            TC_TRY(tc_apply2(TC_OP_remainder, tc_arg_tensor(&flat), tc_arg_int(extent), &part));
            add_index_steal(selection, &part, extent, stride);
            TC_TRY(tc_then2(&flat, TC_OP_floor_divide, tc_arg_int(extent)));
            extent = 1;
            stride = strides[axis];
        }
        extent *= shape[axis];
    }
    add_index_steal(selection, &flat, extent, stride);
    return TC_OK;
done:
    tc_tensor_clear(&flat);
    return status;
}

static bool is_checked_now(const tc_tensor *array) {
    return tc_tensor_device(array) == tc_cpu || tc_checks_at_once;
}

static tc_status check_bounds(const tc_tensor *array, int64_t extent) {
    if (!is_checked_now(array))
        return extent ? TC_OK : tc_fail(TC_ERROR_INDEX, "cannot index an axis with size 0");
    tc_status status = TC_OK;
    for (tc_reduction end = TC_REDUCE_MIN; end <= TC_REDUCE_MAX; end++) {
        int64_t index = 0;
        TC_TRY(tc_summarize("indexing", end, array, &index));
        if (index < -extent || index >= extent)
            return tc_fail(TC_ERROR_INDEX,
                           "index %" PRId64 " is out of bounds for an axis with size %" PRId64,
                           index, extent);
    }
done:
    return status;
}

// Checks each index array, moves it to the device, and gives it `trailing` more axes.
static tc_status settle(tc_selection *selection, bool is_empty, int trailing) {
    tc_device *device = tc_tensor_device(&selection->base);
    tc_status status = TC_OK;
    selection->is_checked = true;
    for (int i = 0; i < selection->count; i++) {
        tc_tensor *array = &selection->indices[i].array, moved;
        selection->is_checked &= selection->is_distinct || is_checked_now(array);
        if (!is_empty && !selection->is_distinct)
            TC_TRY(check_bounds(array, selection->indices[i].extent));
        if (tc_tensor_device(array) != device) {
            TC_TRY(tc_transfer(array, device, &moved));
            tc_tensor_clear(array);
            *array = moved;
        }
        for (int k = 0; k < trailing; k++) {
            array->shape[array->ndim] = 1;
            array->strides[array->ndim++] = 0;
        }
    }
done:
    return status;
}

static tc_status mismatch(int ndim, const int64_t *shape, const tc_tensor *array) {
    return tc_fail(TC_ERROR_INDEX,
                   "index arrays could not be broadcast together with shapes %s and %s",
                   tc_shape_text(ndim, shape).text, tc_shape_text(array->ndim, array->shape).text);
}

// Replaces the view's indexed axes by those of the index arrays.
static tc_status shape_selection(tc_selection *selection, uint32_t indexed, int place) {
    int ndim = 0;
    int64_t shape[TC_MAX_DIMS];
    for (int i = 0; i < selection->count; i++) {
        const tc_tensor *array = &selection->indices[i].array;
        if (!tc_shape_broadcast(&ndim, shape, array->ndim, array->shape))
            return mismatch(ndim, shape, array);
    }
    tc_tensor *base = &selection->base;
    tc_drop_axes(base, indexed);
    int trailing = base->ndim - place;
    if (base->ndim + ndim > TC_MAX_DIMS)
        return tc_fail(TC_ERROR_INDEX, "a tensor has at most %d dimensions; the index gives %d",
                       TC_MAX_DIMS, base->ndim + ndim);
    memmove(base->shape + place + ndim, base->shape + place, trailing * sizeof *shape);
    memmove(base->strides + place + ndim, base->strides + place, trailing * sizeof *shape);
    tc_dims_copy(base->shape + place, shape, ndim);
    memset(base->strides + place, 0, ndim * sizeof *shape);
    base->ndim += ndim;
    selection->index_axes = ((1u << ndim) - 1) << place;
    int64_t nbytes = 0;
    tc_status status = tc_shape_check(base->ndim, base->shape, base->dtype, &nbytes);
    return status == TC_OK ? settle(selection, tc_dims_product(shape, ndim) == 0, trailing)
                           : status;
}

tc_status tc_select(const tc_tensor *x, const tc_subscript *subscript, tc_selection *out) {
    outline o;
    tc_status status = make_outline(x, subscript, &o);
    if (status != TC_OK) return status;
    out->base = o.view;
    out->count = 0;
    out->is_distinct = o.narrays == 1 && is_mask(o.arrays[0]);
    uint32_t indexed = 0;
    for (int i = 0; i < o.narrays; i++) {
        int axis = o.first_axis[i];
        indexed |= ((1u << axes_indexed(o.arrays[i])) - 1) << axis;
        if (is_mask(o.arrays[i]))
            TC_TRY(add_mask(out, o.arrays[i], o.view.shape + axis, o.view.strides + axis));
        else
            TC_TRY(add_integers(out, o.arrays[i], o.view.shape[axis], o.view.strides[axis]));
    }
    TC_TRY(shape_selection(out, indexed, o.place));
done:
    if (status != TC_OK) tc_selection_clear(out);
    return status;
}

tc_status tc_select_along(const tc_tensor *x, const tc_tensor *indices, int axis,
                          tc_selection *out) {
    if (!tc_dtype_is(indices->dtype, TC_CLASS_INTEGER))
        return tc_fail(TC_ERROR_INDEX, "the indices must be integers, not %s",
                       tc_dtypes[indices->dtype].name);
    if (indices->ndim != x->ndim)
        return tc_fail(TC_ERROR_VALUE,
                       "indices of shape %s must have as many axes as the tensor, %s",
                       tc_shape_text(indices->ndim, indices->shape).text,
                       tc_shape_text(x->ndim, x->shape).text);
    tc_tensor *base = &out->base;
    tc_tensor_share(x, base);
    out->count = 0;
    out->is_distinct = false;
    out->index_axes = (1u << x->ndim) - 1;
    base->shape[axis] = 1;
    for (int other = 0; other < x->ndim; other++)
        if (base->shape[other] == 1) base->strides[other] = 0;
    int64_t nbytes = 0;
    tc_status status = TC_OK;
    TC_TRY(check_array(x, indices));
    if (!tc_shape_broadcast(&base->ndim, base->shape, indices->ndim, indices->shape))
        TC_TRY(mismatch(base->ndim, base->shape, indices));
    TC_TRY(tc_shape_check(base->ndim, base->shape, base->dtype, &nbytes));
    TC_TRY(add_integers(out, indices, x->shape[axis], x->strides[axis]));
    TC_TRY(settle(out, nbytes == 0, 0));
done:
    if (status != TC_OK) tc_selection_clear(out);
    return status;
}

void tc_selection_clear(tc_selection *selection) {
    tc_tensor_clear(&selection->base);
    while (selection->count > 0)
        tc_tensor_clear(&selection->indices[--selection->count].array);
}

tc_status tc_select_masked(const tc_tensor *x, const tc_subscript *subscript, bool *found,
                           tc_tensor *mask, tc_tensor *out) {
    outline o;
    tc_status status = make_outline(x, subscript, &o);
    if (status != TC_OK) return status;
    *found = o.narrays == 1 && is_mask(o.arrays[0]) &&
             tc_tensor_device(o.arrays[0]) == tc_tensor_device(x);
    if (*found) {
        *mask = *o.arrays[0];
        for (int axis = o.first_axis[0] + mask->ndim; axis < o.view.ndim; axis++) {
            mask->shape[mask->ndim] = 1;
            mask->strides[mask->ndim++] = 0;
        }
        tc_tensor_share(&o.view, out);
    }
    tc_tensor_clear(&o.view);
    return TC_OK;
}
