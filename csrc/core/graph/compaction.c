#include "core/graph/compaction.h"

enum { PACK_BYTES = 16 };

// The axes that move through memory, fastest first. Returns their number.
static int sort_moving_axes(const tc_tensor *x, int *axes) {
    int count = 0;
    for (int axis = 0; axis < x->ndim; axis++) {
        if (x->shape[axis] <= 1 || x->strides[axis] == 0) continue;
        int place = count++;
        for (; place > 0 &&
               tc_magnitude(x->strides[axes[place - 1]]) > tc_magnitude(x->strides[axis]);
             place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }
    return count;
}

void tc_compact_strides(tc_tensor *x) {
    int axes[TC_MAX_DIMS], count = sort_moving_axes(x, axes);
    int64_t strides[TC_MAX_DIMS], reach = 1, compact_reach = 1; // of the axes so far
    int64_t pack = tc_greatest(PACK_BYTES / tc_itemsize(x->dtype), 1);
    tc_dims_copy(strides, x->strides, x->ndim);
    for (int i = 0; i < count; i++) {
        int axis = axes[i];
        int64_t stride = tc_magnitude(x->strides[axis]), compact = compact_reach;
        if (stride < reach) return;
        if (stride > reach) {
            // With a gap this wide, no slice of the inner axes merges with this one by chance.
            compact = 2 * compact_reach;
            if (i > 0) compact += (stride - compact) & (pack - 1); // rows keep their alignment
            compact = tc_least(compact, stride);
        }
        strides[axis] = x->strides[axis] < 0 ? -compact : compact;
        reach = stride * x->shape[axis];
        compact_reach = compact * x->shape[axis];
    }
    tc_dims_copy(x->strides, strides, x->ndim);
}

static int64_t lowest_offset(const tc_tensor *x) {
    int64_t low = 0, high = 0;
    tc_tensor_span(x, &low, &high);
    return x->offset + low;
}

static int64_t expand_offset(const tc_tensor *compact, const tc_tensor *original, int64_t offset) {
    int axes[TC_MAX_DIMS];
    int64_t rest = offset - lowest_offset(compact), expanded = lowest_offset(original);
    for (int i = sort_moving_axes(compact, axes) - 1; i >= 0; i--) {
        int64_t step = tc_magnitude(compact->strides[axes[i]]) * tc_itemsize(compact->dtype);
        expanded +=
            rest / step * tc_magnitude(original->strides[axes[i]]) * tc_itemsize(compact->dtype);
        rest %= step;
    }
    return expanded + rest;
}

void tc_view_expand(const tc_tensor *compact, const tc_tensor *original, tc_tensor *view) {
    int64_t start = view->offset, itemsize = tc_itemsize(view->dtype);
    view->storage = original->storage;
    view->offset =
        tc_tensor_numel(view) ? expand_offset(compact, original, start) : original->offset;
    for (int axis = 0; axis < view->ndim && tc_tensor_numel(view); axis++) {
        if (view->shape[axis] == 1) continue;
        int64_t next = expand_offset(compact, original, start + view->strides[axis] * itemsize);
        view->strides[axis] = (next - view->offset) / itemsize;
    }
}
