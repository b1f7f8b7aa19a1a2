// The writer's axes are the digits of an offset. From the slowest on, each takes those of the
// view's axes whose strides it divides, provided that what is left can never carry into it.
#include "fusion/overlap.h"

const int64_t tc_zeros[TC_MAX_LOOP_DIMS];

// One of the writer's axes, or several that all of its operands step through as one.
typedef struct {
    int axis; // the fastest of those; -1 for what lies between its elements
    int64_t stride, extent;
    bool is_reversed;
    uint32_t followers; // the view's axes that move it
    int64_t origin;     // in the direction of memory
} digit;

typedef struct {
    int64_t low, high; // inclusive
} range;

static int64_t divide_down(int64_t a, int64_t b) { return a / b - (a % b < 0); }

bool tc_operands_match(const tc_node *a, const tc_node_operand *x, const tc_node *b,
                       const tc_node_operand *y) {
    return x->offset == y->offset && x->dtype == y->dtype && a->ndim == b->ndim &&
           tc_dims_equal(a->shape, b->shape, a->ndim) &&
           tc_dims_equal(x->stride, y->stride, a->ndim);
}

static range range_of(const int64_t *stride, uint32_t axes, tc_box box, int64_t start) {
    range sum = {start, start};
    for (; axes; axes &= axes - 1) {
        int axis = __builtin_ctz(axes);
        int64_t first = box.low[axis] * stride[axis], last = (box.high[axis] - 1) * stride[axis];
        sum.low += tc_least(first, last);
        sum.high += tc_greatest(first, last);
    }
    return sum;
}

static range bytes_of(tc_view view, tc_dtype dtype, tc_box box) {
    range elements = range_of(view.stride, (1u << view.ndim) - 1, box, 0);
    int itemsize = tc_itemsize(dtype);
    return (range){view.offset + elements.low * itemsize,
                   view.offset + (elements.high + 1) * itemsize - 1};
}

static bool continues(const tc_node *node, const digit *inner, int axis) {
    for (const tc_node_operand *x = node->operands; x < node->operands + node->noperands; x++)
        if (x->storage && x->stride[axis] != x->stride[inner->axis] * inner->extent) return false;
    return true;
}

// Fastest first. Returns how many.
static int list_digits(const tc_node *writer, digit *digits) {
    const int64_t *stride = writer->operands[0].stride;
    int order[TC_MAX_DIMS], naxes = 0, count = 1;
    for (int axis = 0; axis < writer->ndim; axis++) {
        if (stride[axis] == 0) continue;
        int place = naxes++;
        for (; place > 0 && tc_magnitude(stride[order[place - 1]]) > tc_magnitude(stride[axis]);
             place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
    digits[0] = (digit){.axis = -1, .stride = 1, .extent = 1};
    for (int i = 0; i < naxes; i++) {
        int axis = order[i];
        if (count > 1 && continues(writer, &digits[count - 1], axis))
            digits[count - 1].extent *= writer->shape[axis];
        else
            digits[count++] = (digit){.axis = axis,
                                      .stride = tc_magnitude(stride[axis]),
                                      .extent = writer->shape[axis],
                                      .is_reversed = stride[axis] < 0};
    }
    return count;
}

// Shrinks the box to where the digit is in range, if it can tell.
static tc_relation narrow(const digit *d, tc_overlap *out) {
    tc_box box = {out->low, out->high};
    for (bool has_shrunk = true; has_shrunk;) {
        range all = range_of(out->step, d->followers, box, d->origin);
        if (all.low >= 0 && all.high < d->extent) return TC_COVERED;
        if (all.high < 0 || all.low >= d->extent) return TC_DISJOINT;
        has_shrunk = false;
        for (uint32_t rest = d->followers; rest; rest &= rest - 1) {
            int axis = __builtin_ctz(rest);
            range others = range_of(out->step, d->followers & ~(1u << axis), box, d->origin);
            range allowed = {-others.high, d->extent - 1 - others.low};
            if (out->step[axis] < 0) allowed = (range){-allowed.high, -allowed.low};
            int64_t step = tc_magnitude(out->step[axis]);
            int64_t low = tc_greatest(out->low[axis], -divide_down(-allowed.low, step));
            int64_t high = tc_least(out->high[axis], divide_down(allowed.high, step) + 1);
            if (low >= high) return TC_DISJOINT;
            has_shrunk |= high - low < out->high[axis] - out->low[axis];
            out->low[axis] = low;
            out->high[axis] = high;
        }
    }
    return TC_TANGLED;
}

// `start` is the view's offset from the writer's, in elements.
static tc_relation decompose(tc_view view, int64_t start, const tc_node *writer, tc_overlap *out) {
    digit digits[TC_MAX_DIMS + 1];
    int count = list_digits(writer, digits);
    int64_t reach = 0;
    for (const digit *d = digits; d < digits + count; d++) {
        if (d->stride <= reach) return TC_TANGLED;
        reach += (d->extent - 1) * d->stride;
        if (d->is_reversed) start += (d->extent - 1) * d->stride;
    }
    uint32_t left = 0;
    for (int axis = 0; axis < view.ndim; axis++) {
        out->axis[axis] = -1;
        if (view.stride[axis] != 0) left |= 1u << axis;
    }
    for (digit *d = digits + count - 1; d >= digits; d--) {
        for (uint32_t rest = left; rest; rest &= rest - 1) {
            int axis = __builtin_ctz(rest);
            if (view.stride[axis] % d->stride != 0) continue;
            d->followers |= 1u << axis;
            out->step[axis] = view.stride[axis] / d->stride;
        }
        left &= ~d->followers;
        reach -= (d->extent - 1) * d->stride;
        range remainder = range_of(view.stride, left, (tc_box){out->low, out->high}, start);
        d->origin = divide_down(remainder.high, d->stride);
        start -= d->origin * d->stride;
        if (remainder.low - d->origin * d->stride <= reach - d->stride) return TC_TANGLED;
    }
    // What one digit cannot tell, it may once the others have shrunk the box.
    tc_relation relation = TC_TANGLED;
    for (int round = 0; round < 2 && relation == TC_TANGLED; round++) {
        relation = TC_COVERED;
        for (const digit *d = digits; d < digits + count; d++) {
            tc_relation own = narrow(d, out);
            if (own == TC_DISJOINT) return own;
            if (own == TC_TANGLED) relation = own;
        }
    }
    if (relation == TC_TANGLED) return relation;
    for (int axis = 0; axis < writer->ndim; axis++)
        out->origin[axis] = 0;
    for (const digit *d = digits + 1; d < digits + count; d++) {
        out->origin[d->axis] = d->is_reversed ? d->extent - 1 - d->origin : d->origin;
        for (uint32_t rest = d->followers; rest; rest &= rest - 1) {
            out->axis[__builtin_ctz(rest)] = d->axis;
            if (d->is_reversed) out->step[__builtin_ctz(rest)] *= -1;
        }
    }
    return TC_COVERED;
}

static bool is_identity(tc_view view, tc_box box, const tc_node *writer) {
    const tc_node_operand *result = &writer->operands[0];
    if (view.offset != result->offset || view.ndim != writer->ndim ||
        writer->kind == TC_NODE_REDUCE)
        return false;
    for (int axis = 0; axis < view.ndim; axis++)
        if (view.stride[axis] != result->stride[axis] || box.high[axis] > writer->shape[axis])
            return false;
    return true;
}

static tc_relation relate(tc_view view, tc_dtype dtype, tc_box box, const tc_node *writer,
                          tc_overlap *out) {
    const tc_node_operand *result = &writer->operands[0];
    if (writer->kind == TC_NODE_NONZERO) return TC_TANGLED;
    out->is_identity = dtype == result->dtype && is_identity(view, box, writer);
    if (out->is_identity) return TC_COVERED;

    range read = bytes_of(view, dtype, box);
    range written =
        bytes_of(tc_view_of(writer, result), result->dtype, (tc_box){tc_zeros, writer->shape});
    if (read.high < written.low || written.high < read.low) return TC_DISJOINT;
    int64_t distance = view.offset - result->offset;
    if (dtype != result->dtype || distance % tc_itemsize(dtype) != 0) return TC_TANGLED;

    tc_dims_copy(out->low, box.low, view.ndim);
    tc_dims_copy(out->high, box.high, view.ndim);
    tc_relation relation = decompose(view, distance / tc_itemsize(dtype), writer, out);
    bool is_whole = tc_dims_equal(out->low, box.low, view.ndim) &&
                    tc_dims_equal(out->high, box.high, view.ndim);
    return relation == TC_COVERED && !is_whole ? TC_PARTLY : relation;
}

tc_relation tc_relate(tc_view view, tc_dtype dtype, tc_box box, const tc_node *writer,
                      tc_overlap *out) {
    out->ndim = view.ndim;
    return out->relation = relate(view, dtype, box, writer, out);
}

tc_view tc_compose(const tc_overlap *overlap, const tc_node *writer, const tc_node_operand *x,
                   int64_t *stride) {
    if (overlap->is_identity) return tc_view_of(writer, x);
    int64_t start = 0;
    for (int axis = 0; axis < writer->ndim; axis++)
        start += overlap->origin[axis] * x->stride[axis];
    for (int axis = 0; axis < overlap->ndim; axis++)
        stride[axis] =
            overlap->axis[axis] < 0 ? 0 : overlap->step[axis] * x->stride[overlap->axis[axis]];
    return (tc_view){x->offset + start * tc_itemsize(x->dtype), overlap->ndim, stride};
}

bool tc_is_injective(int ndim, const int64_t *shape, const int64_t *stride) {
    for (int axis = 0; axis < ndim; axis++) {
        int64_t reach = 0;
        for (int other = 0; other < ndim; other++)
            if (other != axis && tc_magnitude(stride[other]) <= tc_magnitude(stride[axis]))
                reach += (shape[other] - 1) * tc_magnitude(stride[other]);
        if (shape[axis] > 1 && tc_magnitude(stride[axis]) <= reach) return false;
    }
    return true;
}
