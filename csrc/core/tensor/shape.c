#include "core/tensor/shape.h"

#include <inttypes.h>

// 1 if every array with an opinion has `axis` slower than `other`, 0 if none has one, else -1.
static int compare_axes(int axis, int other, int narrays, const int64_t *const *strides) {
    int verdict = 0;
    for (int i = 0; i < narrays; i++) {
        if (strides[i][axis] == 0 || strides[i][other] == 0) continue;
        if (tc_magnitude(strides[i][axis]) <= tc_magnitude(strides[i][other])) return -1;
        verdict = 1;
    }
    return verdict;
}

void tc_axes_by_stride(int ndim, const int64_t *shape, int narrays, const int64_t *const *strides,
                       int *order) {
    for (int axis = 0; axis < ndim; axis++) {
        int place = axis;
        for (int before = axis - 1; before >= 0 && shape[axis] != 1; before--) {
            if (shape[order[before]] == 1) continue;
            int verdict = compare_axes(axis, order[before], narrays, strides);
            if (verdict < 0) break;
            if (verdict > 0) place = before;
        }
        for (int moved = axis; moved > place; moved--)
            order[moved] = order[moved - 1];
        order[place] = axis;
    }
}

tc_status tc_shape_check(int ndim, const int64_t *shape, tc_dtype dtype, int64_t *nbytes) {
    if (ndim > TC_MAX_DIMS)
        return tc_fail(TC_ERROR_VALUE, "a tensor has at most %d dimensions, not %d", TC_MAX_DIMS,
                       ndim);
    int64_t size = tc_itemsize(dtype);
    bool empty = false;
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] < 0)
            return tc_fail(TC_ERROR_VALUE, "negative dimensions are not allowed: shape %s",
                           tc_shape_text(ndim, shape).text);
        empty |= shape[axis] == 0;
        if (__builtin_mul_overflow(size, tc_greatest(shape[axis], 1), &size))
            return tc_fail(TC_ERROR_VALUE, "a %s tensor of shape %s is too big to address",
                           tc_dtypes[dtype].name, tc_shape_text(ndim, shape).text);
    }
    *nbytes = empty ? 0 : size;
    return TC_OK;
}

bool tc_shape_broadcast(int *ndim, int64_t *shape, int other_ndim, const int64_t *other) {
    int own_ndim = *ndim;
    for (int back = 1; back <= own_ndim && back <= other_ndim; back++) {
        int64_t a = shape[own_ndim - back], b = other[other_ndim - back];
        if (a != b && a != 1 && b != 1) return false;
    }
    *ndim = own_ndim > other_ndim ? own_ndim : other_ndim;
    for (int back = 1; back <= *ndim; back++) {
        int64_t own = back <= own_ndim ? shape[own_ndim - back] : 1;
        shape[*ndim - back] = own == 1 && back <= other_ndim ? other[other_ndim - back] : own;
    }
    return true;
}

tc_status tc_axis_normalize(const char *name, int64_t axis, int ndim, int *out) {
    if (axis < -ndim || axis >= ndim)
        return tc_fail(TC_ERROR_AXIS,
                       "%s: axis %" PRId64 " is out of bounds for a tensor of dimension %d", name,
                       axis, ndim);
    *out = (int)(axis < 0 ? axis + ndim : axis);
    return TC_OK;
}

tc_status tc_axes_normalize(const char *name, int naxes, const int64_t *axes, int ndim,
                            uint32_t *out) {
    uint32_t mask = 0;
    for (int i = 0; i < naxes; i++) {
        int axis = 0;
        tc_status status = tc_axis_normalize(name, axes[i], ndim, &axis);
        if (status != TC_OK) return status;
        if (mask >> axis & 1)
            return tc_fail(TC_ERROR_VALUE, "%s: duplicate axis %d in %s", name, axis,
                           tc_shape_text(naxes, axes).text);
        mask |= 1u << axis;
    }
    *out = mask;
    return TC_OK;
}
