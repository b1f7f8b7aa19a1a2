// Decides when nodes wait and when they run.
#include <stdlib.h>

#include "fusion/cache.h"
#include "fusion/explain.h"
#include "fusion/fusion.h"
#include "fusion/planner.h"
#include "fusion/reshaping.h"

static _Atomic tc_fusion_mode current_mode;

static tc_fusion_mode mode_now(void) {
    return atomic_load_explicit(&current_mode, memory_order_relaxed);
}

static tc_status run(tc_queue *queue, tc_node_set nodes, tc_ending cause) {
    return tc_plan_and_run(queue, nodes, cause, mode_now() == TC_FUSION_BLOCKING);
}

static tc_status flush_because(tc_device *device, tc_ending cause) {
    tc_queue *queue = device->queue;
    if (!queue || !queue->pending) return TC_OK;
    tc_queue_drop_dead(queue);
    return run(queue, queue->pending, cause);
}

static tc_status flush(tc_device *device) { return flush_because(device, TC_END_FLUSH); }

static tc_status make_room(tc_queue *queue) {
    tc_queue_drop_dead(queue);
    tc_queue_compact(queue);
    // Dropping a few nodes at a time would go through the queue at almost every call.
    if (tc_set_size(queue->pending) <= TC_QUEUE_CAPACITY / 2) return TC_OK;
    tc_status status = run(queue, tc_queue_head(queue), TC_END_FULL_QUEUE);
    tc_queue_compact(queue);
    return status;
}

static tc_status start_queue(tc_device *device) {
    tc_queue *queue = calloc(1, sizeof *queue);
    if (queue) queue->cache = tc_cache_new(device);
    if (!queue || !queue->cache) {
        free(queue);
        return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    }
    queue->device = device;
    device->queue = queue;
    return TC_OK;
}

static bool touches_exposed_memory(const tc_node *node) {
    for (int i = 0; i < node->noperands; i++)
        if (node->operands[i].storage && tc_storage_is_exposed(node->operands[i].storage))
            return true;
    return false;
}

static tc_status record(tc_device *device, const tc_node *node) {
    tc_status status = TC_OK;
    if (mode_now() == TC_FUSION_OFF || touches_exposed_memory(node)) {
        TC_TRY(flush_because(device, TC_END_SHARED_MEMORY));
        tc_explain_node(node, TC_END_SHARED_MEMORY);
        return tc_node_run(node);
    }
    if (!device->queue) TC_TRY(start_queue(device));
    if (tc_queue_is_full(device->queue)) TC_TRY(make_room(device->queue));
    tc_queue_push(device->queue, node);
    tc_queue_match_shapes(device->queue);
done:
    return status;
}

static void discard(tc_device *device) {
    while (device->queue && device->queue->pending)
        tc_queue_retire(device->queue, tc_set_first(device->queue->pending));
}

void tc_fusion_init(void) {
    static const tc_scheduler scheduler = {.record = record, .flush = flush, .discard = discard};
    tc_active_scheduler = &scheduler;
}

tc_fusion_mode tc_fusion_set_mode(tc_fusion_mode mode) {
    return atomic_exchange(&current_mode, mode);
}

tc_status tc_fusion_flush(void) {
    tc_status status = TC_OK;
    for (tc_device *device = tc_device_first(); device && status == TC_OK; device = device->next) {
        // A forked child has its parent's GPUs in the list, and no use of them.
        const tc_backend *backend = device->backend;
        if (!backend->check_usable || backend->check_usable(device) == TC_OK)
            status = tc_device_flush(device);
    }
    return status;
}
