#include "fusion/masked.h"

#include "core/tensor/trace.h"
#include "fusion/overlap.h"

enum { MAX_NODES = 96 };

typedef struct {
    tc_queue *queue;
    const tc_node *nonzero;
    int64_t count, length; // of the selected elements, and of all
    int visited, ncopies;
    struct {
        int place;
        tc_storage *storage;
    } copies[MAX_NODES];
} stretching;

static int last_writer(const tc_queue *queue, const tc_storage *storage, int before) {
    while (--before >= 0 && queue->nodes[before]->operands[0].storage != storage) {
    }
    return before;
}

// Whether a new node would read what the one at `place` does.
static bool is_unchanged(const tc_queue *queue, const tc_node_operand *x, int place) {
    return !x->storage || last_writer(queue, x->storage, queue->count) < place;
}

static const tc_node *nonzero_of(const tc_queue *queue, const tc_storage *positions) {
    int place = last_writer(queue, positions, queue->count);
    const tc_node *node = place < 0 ? NULL : queue->nodes[place];
    return node && node->kind == TC_NODE_NONZERO && is_unchanged(queue, &node->operands[1], place)
               ? node
               : NULL;
}

// If the node gathers by the same mask, gives all that it selects from.
static bool find_source(const stretching *s, int place, tc_node_operand *out) {
    const tc_node *node = s->queue->nodes[place];
    if (node->kind != TC_NODE_GATHER || node->noperands != 3) return false;
    const tc_node_operand *source = &node->operands[1], *index = &node->operands[2];
    const tc_node *nonzero = nonzero_of(s->queue, index->storage);
    if (!nonzero || nonzero->operands[1].storage != s->nonzero->operands[1].storage ||
        !tc_operands_match(nonzero, nonzero->operands + 1, s->nonzero, s->nonzero->operands + 1) ||
        index->offset != 0 || index->stride[0] != 1 || index->words[0] != s->length ||
        source->stride[0] != 0 || !tc_dims_equal(index->stride + 1, tc_zeros, node->ndim - 1) ||
        !is_unchanged(s->queue, source, place))
        return false;
    *out = *source;
    out->stride[0] = index->words[1];
    return true;
}

static bool stretch(stretching *s, const tc_node *reader, int place, tc_node_operand *x);

// The storage of a new node like that at `place`, but for all elements; or NULL.
static tc_storage *copy_node(stretching *s, int place) {
    for (int i = 0; i < s->ncopies; i++)
        if (s->copies[i].place == place) return s->copies[i].storage;
    if (++s->visited > MAX_NODES) return NULL;
    const tc_node *node = s->queue->nodes[place];
    tc_node copy;
    memcpy(&copy, node, offsetof(tc_node, operands) + node->noperands * sizeof *node->operands);
    if (find_source(s, place, &copy.operands[1])) {
        copy.kind = TC_NODE_MAP;
        copy.op = TC_OP_CAST;
        copy.noperands = 2;
    } else {
        if (node->kind != TC_NODE_MAP) return NULL;
        for (int i = 1; i < node->noperands; i++)
            if (!stretch(s, node, place, &copy.operands[i])) return NULL;
    }
    copy.shape[0] = s->length;
    int64_t nbytes = node->operands[0].storage->nbytes / s->count * s->length;
    if (s->queue->count == TC_QUEUE_CAPACITY ||
        tc_storage_new(s->queue->device, nbytes, &copy.operands[0].storage) != TC_OK)
        return NULL;
    tc_queue_push(s->queue, &copy);
    s->copies[s->ncopies].place = place;
    return s->copies[s->ncopies++].storage = copy.operands[0].storage;
}

// Changes an operand of the node at `place` into its twin for all elements.
static bool stretch(stretching *s, const tc_node *reader, int place, tc_node_operand *x) {
    if (!x->storage || x->stride[0] == 0) return is_unchanged(s->queue, x, place);
    int source = last_writer(s->queue, x->storage, place);
    if (source < 0) return false;
    // The selected axis must be the slowest, so that no other stride depends on its length.
    const tc_node *writer = s->queue->nodes[source];
    const tc_node_operand *result = &writer->operands[0];
    int64_t nbytes = x->storage->nbytes, itemsize = tc_itemsize(result->dtype);
    if (writer->ndim == 0 || writer->shape[0] != s->count || x->dtype != result->dtype ||
        x->stride[0] != result->stride[0] || x->stride[0] * s->count * itemsize != nbytes ||
        tc_dims_product(writer->shape, writer->ndim) * itemsize != nbytes)
        return false;
    if (reader && tc_operands_match(reader, x, writer, result) && find_source(s, source, x))
        return true;
    x->storage = copy_node(s, source);
    return x->storage != NULL;
}

static tc_tensor tensor_of(const tc_node_operand *x, int ndim) {
    tc_tensor tensor = {.storage = x->storage,
                        .offset = x->offset,
                        .dtype = x->dtype,
                        .ndim = ndim,
                        .variable = TC_CONSTANT};
    tc_storage_retain(x->storage);
    return tensor;
}

bool tc_unmask(const tc_storage *positions, const tc_tensor *values, tc_tensor *mask,
               tc_tensor *out) {
    stretching s = {.queue = positions->device->queue, .count = values->shape[0]};
    if (!s.queue || !(s.nonzero = nonzero_of(s.queue, positions))) return false;
    s.length = s.nonzero->shape[0];
    tc_node_operand x = {
        .storage = values->storage, .dtype = values->dtype, .offset = values->offset};
    tc_dims_copy(x.stride, values->strides, values->ndim);
    bool is_done = stretch(&s, NULL, s.queue->count, &x);
    if (is_done) {
        *out = tensor_of(&x, values->ndim);
        *mask = tensor_of(&s.nonzero->operands[1], values->ndim);
        for (int axis = 0; axis < values->ndim; axis++) {
            out->shape[axis] = axis ? values->shape[axis] : s.length;
            out->strides[axis] = x.stride[axis];
            mask->shape[axis] = axis ? 1 : s.length;
            mask->strides[axis] = !axis;
        }
    }
    for (int i = 0; i < s.ncopies; i++)
        tc_storage_release(s.copies[i].storage);
    return is_done;
}
