#include "fusion/queue.h"

#include <stdlib.h>

static const size_t NODE_BYTES =
    offsetof(tc_node, operands) + TC_MAX_QUEUED_OPERANDS * sizeof(tc_node_operand);

tc_queue *tc_queue_new(tc_device *device) {
    tc_queue *queue = calloc(1, sizeof *queue + TC_QUEUE_CAPACITY * NODE_BYTES);
    if (!queue) return NULL;
    queue->device = device;
    for (int i = TC_QUEUE_CAPACITY - 1; i >= 0; i--)
        queue->spare[queue->nspare++] = (tc_node *)((char *)(queue + 1) + i * NODE_BYTES);
    return queue;
}

// Without axes of extent 1, results with and without `keepdims` have one shape.
static void copy_squeezed(tc_node *to, const tc_node *from) {
    to->kind = from->kind;
    to->op = from->op;
    to->site = from->site;
    to->noperands = from->noperands;
    int ndim = 0;
    uint32_t axes = 0;
    for (int axis = 0; axis < from->ndim; axis++) {
        if (from->shape[axis] == 1 && from->operands[0].stride[axis] == 0) continue;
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
        to->operands[i].scalar = operand->scalar;
    }
}

void tc_queue_push(tc_queue *queue, const tc_node *node) {
    copy_squeezed(queue->nodes[queue->count++] = queue->spare[--queue->nspare], node);
    for (int i = 0; i < node->noperands; i++) {
        tc_storage *storage = node->operands[i].storage;
        if (!storage) continue;
        if (!storage->pending) {
            tc_pending *record = queue->spare_records;
            if (record) queue->spare_records = record->next_spare;
            storage->pending = record ? record : &queue->records[queue->records_taken++];
            tc_storage_pin(storage);
        }
        storage->pending->uses++;
    }
}

void tc_queue_retire(tc_queue *queue, int place) {
    const tc_node *node = queue->spare[queue->nspare++] = queue->nodes[place];
    queue->nodes[place] = NULL;
    for (int i = 0; i < node->noperands; i++) {
        tc_storage *storage = node->operands[i].storage;
        if (!storage || --storage->pending->uses > 0) continue;
        storage->pending->next_spare = queue->spare_records;
        queue->spare_records = storage->pending;
        storage->pending = NULL;
        tc_storage_unpin(storage);
    }
}

void tc_queue_compact(tc_queue *queue) {
    int count = 0;
    for (int place = 0; place < queue->count; place++)
        if (queue->nodes[place]) queue->nodes[count++] = queue->nodes[place];
    queue->count = count;
    if (count == 0) queue->passed_over = 0;
}
