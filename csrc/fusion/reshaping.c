#include "fusion/reshaping.h"

static bool have_one_shape(const tc_node *a, const tc_node *b) {
    return a->ndim == b->ndim && tc_dims_equal(a->shape, b->shape, a->ndim);
}

// Whether its elements are equally far apart in C order, so that any shape can count them.
static bool is_flat(const tc_node *node, const tc_node_operand *x) {
    for (int axis = 1; x->storage && axis < node->ndim; axis++)
        if (x->stride[axis - 1] != x->stride[axis] * node->shape[axis]) return false;
    return true;
}

static bool reads_in_order(const tc_node *reader, const tc_node_operand *x, const tc_node *writer) {
    const tc_node_operand *result = &writer->operands[0];
    return tc_dims_product(reader->shape, reader->ndim) ==
               tc_dims_product(writer->shape, writer->ndim) &&
           x->offset == result->offset && x->dtype == result->dtype && is_flat(reader, x) &&
           x->stride[reader->ndim - 1] == result->stride[writer->ndim - 1];
}

// The nodes of one shape that are linked to this one, or none if any of them must keep its shape.
static tc_node_set find_component(const tc_queue *queue, int first) {
    tc_node_set component = 0, seen = tc_set_of(first);
    for (tc_node_set waiting = seen; waiting;) {
        int place = tc_set_first(waiting);
        const tc_node *node = &queue->nodes[place];
        waiting &= waiting - 1;
        if (!have_one_shape(node, &queue->nodes[first])) continue;
        if (node->is_reduction) return 0;
        tc_node_set linked = node->operands[0].storage->readers;
        for (const tc_node_operand *x = node->operands; x < node->operands + node->noperands; x++) {
            if (!is_flat(node, x)) return 0;
            if (x->storage) linked |= x->storage->writers;
        }
        component |= tc_set_of(place);
        waiting |= linked & ~seen;
        seen |= linked;
    }
    return component;
}

static void reshape(tc_node *node, const tc_node *model) {
    for (tc_node_operand *x = node->operands; x < node->operands + node->noperands; x++) {
        if (!x->storage) continue;
        x->stride[model->ndim - 1] = x->stride[node->ndim - 1];
        for (int axis = model->ndim - 1; axis > 0; axis--)
            x->stride[axis - 1] = x->stride[axis] * model->shape[axis];
    }
    node->ndim = model->ndim;
    tc_dims_copy(node->shape, model->shape, model->ndim);
}

void tc_queue_match_shapes(tc_queue *queue) {
    int last = tc_set_last(queue->pending);
    const tc_node *node = &queue->nodes[last];
    for (const tc_node_operand *x = node->operands + 1; x < node->operands + node->noperands; x++) {
        tc_node_set writers = x->storage ? x->storage->writers & tc_set_before(last) : 0;
        if (!writers) continue;
        const tc_node *writer = &queue->nodes[tc_set_last(writers)];
        if (have_one_shape(writer, node) || !reads_in_order(node, x, writer)) continue;
        for (tc_node_set rest = find_component(queue, tc_set_last(writers)); rest; rest &= rest - 1)
            reshape(&queue->nodes[tc_set_first(rest)], node);
    }
}
