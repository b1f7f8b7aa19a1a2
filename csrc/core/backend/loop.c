#include "core/backend/loop.h"

#include "core/basics/dims.h"
#include "core/basics/dtype.h"

// A broadcast axis revisits the same memory, so it goes outside all others.
static uint64_t speed_rank(int64_t stride) { return (uint64_t)tc_magnitude(stride) - 1; }

int tc_fastest_axis(int ndim, const int64_t *strides) {
    int fastest = ndim - 1;
    for (int axis = ndim - 2; axis >= 0; axis--)
        if (speed_rank(strides[axis]) < speed_rank(strides[fastest])) fastest = axis;
    return fastest;
}

int tc_row_axis(int ndim, const int64_t *shape, const int64_t *strides, uint32_t axes) {
    int row = -1, faster = -1, others = 0;
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] == 1 || !(axes >> axis & 1)) continue;
        if (row >= 0 || shape[axis] > TC_MAX_ROW_LENGTH) return -1;
        row = axis;
    }
    for (int axis = 0; axis < ndim && row >= 0; axis++) {
        if (shape[axis] == 1 || axis == row) continue;
        if (speed_rank(strides[axis]) >= speed_rank(strides[row])) {
            others++;
            continue;
        }
        if (faster >= 0 || shape[axis] > TC_FEW || shape[row] <= TC_SHORT_REDUCTION) return -1;
        faster = axis;
    }
    return faster < 0 || others > 0 ? row : -1;
}

// Lists the axes of `mask` that have more than one element, fastest first: by `leader` or, where
// that is NULL or ties, in C order.
static int sorted_axes(const tc_loop *loop, const int64_t *leader, uint32_t mask, int *axes) {
    int count = 0;
    for (int axis = loop->ndim - 1; axis >= 0; axis--) {
        if (!(mask >> axis & 1) || loop->extent[axis] == 1) continue;
        int place = count++;
        for (;
             leader && place > 0 && speed_rank(leader[axes[place - 1]]) > speed_rank(leader[axis]);
             place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }
    return count;
}

static bool continues(const tc_loop *loop, int inner, int outer) {
    for (int i = 0; i < loop->noperands; i++) {
        const int64_t *stride = loop->operands[i].stride;
        if (stride[outer] != stride[inner] * loop->extent[inner]) return false;
    }
    return true;
}

// The dimensions of an arranged loop, each by its extent and its fastest axis (-1 for none).
typedef struct {
    int ndim;
    int axis[TC_MAX_LOOP_DIMS];
    int64_t extent[TC_MAX_LOOP_DIMS];
} arrangement;

// Appends at least one dimension, and returns the number of elements in those appended.
static int64_t append_merged(arrangement *plan, const tc_loop *loop, int count, const int *axes) {
    int first = plan->ndim;
    for (int i = 0; i < count; i++) {
        if (i > 0 && continues(loop, axes[i - 1], axes[i])) {
            plan->extent[plan->ndim - 1] *= loop->extent[axes[i]];
        } else {
            plan->axis[plan->ndim] = axes[i];
            plan->extent[plan->ndim++] = loop->extent[axes[i]];
        }
    }
    if (count == 0) {
        plan->axis[plan->ndim] = -1;
        plan->extent[plan->ndim++] = 1;
    }
    return tc_dims_product(plan->extent + first, plan->ndim - first);
}

static void rearrange(tc_loop *loop, const arrangement *plan) {
    for (int i = 0; i < loop->noperands; i++) {
        int64_t *stride = loop->operands[i].stride, before[TC_MAX_LOOP_DIMS];
        tc_dims_copy(before, stride, loop->ndim);
        for (int dim = 0; dim < plan->ndim; dim++)
            stride[dim] = plan->axis[dim] < 0 ? 0 : before[plan->axis[dim]];
    }
    loop->ndim = plan->ndim;
    tc_dims_copy(loop->extent, plan->extent, plan->ndim);
}

void tc_loop_arrange_map(tc_loop *loop, const int64_t *leader) {
    int axes[TC_MAX_DIMS];
    int count = sorted_axes(loop, leader, UINT32_MAX, axes);
    arrangement plan;
    plan.ndim = 0;
    loop->kept_count = append_merged(&plan, loop, count, axes);
    loop->reduced_count = 1;
    loop->reduced_ndim = 0;
    loop->columns = false;
    rearrange(loop, &plan);
}

void tc_loop_arrange_reduction(tc_loop *loop, const int64_t *leader, uint32_t axes,
                               bool positional) {
    int reduced[TC_MAX_DIMS], kept[TC_MAX_DIMS];
    int nreduced = sorted_axes(loop, leader, axes, reduced);
    int nkept = sorted_axes(loop, leader, ~axes, kept);
    loop->columns = nkept > 0 && nreduced > 0 &&
                    speed_rank(leader[kept[0]]) < speed_rank(leader[reduced[0]]) &&
                    tc_row_axis(loop->ndim, loop->extent, leader, axes) < 0;
    if (positional) sorted_axes(loop, NULL, axes, reduced);

    arrangement plan;
    plan.ndim = 0;
    loop->reduced_count = append_merged(&plan, loop, nreduced, reduced);
    loop->reduced_ndim = plan.ndim;
    loop->kept_count = append_merged(&plan, loop, nkept, kept);
    rearrange(loop, &plan);
}

int64_t tc_loop_bytes(const tc_loop *loop) {
    int64_t total = 0;
    for (const tc_operand *x = loop->operands; x < loop->operands + loop->noperands; x++) {
        int64_t nbytes = x->is_scalar || x->is_index ? 0 : tc_itemsize(x->dtype);
        for (int dim = 0; dim < loop->ndim; dim++)
            if (x->stride[dim]) nbytes *= loop->extent[dim];
        total += nbytes;
    }
    return total;
}

int tc_loop_transposed_dimension(const tc_loop *loop) {
    const int64_t shortest = 12;
    const tc_operand *target = &loop->operands[0], *source = &loop->operands[1];
    if (target->dtype != source->dtype || target->stride[0] != 1 ||
        tc_magnitude(source->stride[0]) <= 1 || loop->extent[0] < shortest)
        return 0;
    for (int dim = 1; dim < loop->ndim; dim++)
        if (source->stride[dim] == 1 && loop->extent[dim] >= shortest) return dim;
    return 0;
}
