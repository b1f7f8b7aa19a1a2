#include "fusion/queue.h"

// The last few nodes' results are mostly temporaries that the caller has yet to use.
enum { SHORTEST_TAIL = 4 };

static tc_node_set *accesses(const tc_node *node, int operand) {
    tc_storage *storage = node->operands[operand].storage;
    return operand == 0 ? &storage->writers : &storage->readers;
}

static bool is_queued(const tc_storage *storage) { return storage->readers | storage->writers; }

// Without axes of extent 1, results with and without `keepdims` have one shape.
static void copy_squeezed(tc_node *to, const tc_node *from) {
    to->is_reduction = from->is_reduction;
    to->op = from->op;
    to->site = from->site;
    to->noperands = from->noperands;
    int ndim = 0;
    uint32_t axes = 0;
    for (int axis = 0; axis < from->ndim; axis++) {
        if (from->shape[axis] == 1) continue;
        axes |= (from->axes >> axis & 1) << ndim;
        for (int i = 0; i < from->noperands; i++)
            if (from->operands[i].storage)
                to->operands[i].stride[ndim] = from->operands[i].stride[axis];
        to->shape[ndim++] = from->shape[axis];
    }
    to->ndim = ndim;
    to->axes = axes;
    for (int i = 0; i < from->noperands; i++) {
        const tc_node_operand *operand = &from->operands[i];
        to->operands[i].storage = operand->storage;
        to->operands[i].dtype = operand->dtype;
        to->operands[i].offset = operand->offset;
        if (!operand->storage) to->operands[i].scalar = operand->scalar;
    }
}

void tc_queue_push(tc_queue *queue, const tc_node *node) {
    int place = queue->pending ? tc_set_last(queue->pending) + 1 : 0;
    copy_squeezed(&queue->nodes[place], node);
    queue->pending |= tc_set_of(place);
    for (int i = 0; i < node->noperands; i++) {
        tc_storage *storage = node->operands[i].storage;
        if (!storage) continue;
        if (!is_queued(storage)) tc_storage_pin(storage);
        *accesses(node, i) |= tc_set_of(place);
    }
}

void tc_queue_retire(tc_queue *queue, int place) {
    const tc_node *node = &queue->nodes[place];
    queue->pending &= ~tc_set_of(place);
    // Unpinning may free a storage that the node names twice, so it comes last.
    tc_storage *finished[1 + TC_MAX_ARITY];
    int count = 0;
    for (int i = 0; i < node->noperands; i++) {
        tc_storage *storage = node->operands[i].storage;
        if (!storage || !is_queued(storage)) continue;
        *accesses(node, i) &= ~tc_set_of(place);
        if (!is_queued(storage)) finished[count++] = storage;
    }
    while (count > 0)
        tc_storage_unpin(finished[--count]);
}

tc_node_set tc_queue_predecessors(const tc_queue *queue, int place) {
    const tc_node *node = &queue->nodes[place];
    tc_node_set conflicts = node->operands[0].storage->readers;
    for (int i = 0; i < node->noperands; i++)
        if (node->operands[i].storage) conflicts |= node->operands[i].storage->writers;
    return conflicts & tc_set_before(place);
}

void tc_queue_drop_dead(tc_queue *queue) {
    for (tc_node_set rest = queue->pending; rest;) {
        int place = tc_set_last(rest);
        rest &= ~tc_set_of(place);
        const tc_storage *result = queue->nodes[place].operands[0].storage;
        if (!(result->readers & tc_set_after(place)) && !tc_storage_has_users(result))
            tc_queue_retire(queue, place);
    }
}

void tc_queue_compact(tc_queue *queue) {
    tc_node_set rest = queue->pending;
    for (int to = 0; rest; rest &= rest - 1, to++) {
        int from = tc_set_first(rest);
        if (from == to) continue;
        tc_node *node = &queue->nodes[to];
        copy_squeezed(node, &queue->nodes[from]);
        queue->pending ^= tc_set_of(from) | tc_set_of(to);
        for (int i = 0; i < node->noperands; i++)
            if (node->operands[i].storage)
                *accesses(node, i) = (*accesses(node, i) & ~tc_set_of(from)) | tc_set_of(to);
    }
}

tc_node_set tc_queue_head(const tc_queue *queue) {
    // How many more results are awaited across a cut before each place than before the last.
    int change[TC_QUEUE_CAPACITY + 1] = {0};
    for (tc_node_set rest = queue->pending; rest; rest &= rest - 1) {
        int place = tc_set_first(rest);
        const tc_storage *result = queue->nodes[place].operands[0].storage;
        tc_node_set readers = result->readers & tc_set_after(place);
        if (!readers || result->writers & tc_set_before(place)) continue;
        change[place + 1]++;
        change[tc_set_last(readers) + 1]--;
    }
    int best = 0, fewest = TC_QUEUE_CAPACITY, awaited = 0;
    for (int cut = 1; cut <= TC_QUEUE_CAPACITY - SHORTEST_TAIL; cut++) {
        awaited += change[cut];
        if (cut < TC_QUEUE_CAPACITY / 2 || awaited > fewest) continue;
        best = cut;
        fewest = awaited;
    }
    return queue->pending & tc_set_before(best);
}
