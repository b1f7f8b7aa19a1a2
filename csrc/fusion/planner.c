#include "fusion/planner.h"

#include "core/basics/stats.h"
#include "core/runtime/profile.h"
#include "fusion/cache.h"
#include "fusion/explain.h"

// How many nodes in a row a group looks past. It bounds what planning costs code that cannot fuse.
enum { LOOKAHEAD = 8 };

// Retiring each node at once frees every temporary after its last use.
static tc_status run_unfused(tc_queue *queue, tc_node_set nodes) {
    for (; nodes; nodes &= nodes - 1) {
        tc_status status = tc_node_run(&queue->nodes[tc_set_first(nodes)]);
        if (status != TC_OK) return status;
        tc_queue_retire(queue, tc_set_first(nodes));
    }
    return TC_OK;
}

static tc_text name_of(const tc_group *group) {
    tc_text name;
    size_t length = 0;
    for (tc_node_set rest = group->members; rest && length < sizeof name.text; rest &= rest - 1)
        length += (size_t)snprintf(name.text + length, sizeof name.text - length, "%s%s",
                                   length                            ? " "
                                   : tc_set_size(group->members) > 1 ? "fused: "
                                                                     : "",
                                   tc_node_name(&group->queue->nodes[tc_set_first(rest)]));
    return name;
}

static tc_status launch(const tc_group *group, const void *kernel, tc_loop *loop) {
    tc_device *device = group->queue->device;
    tc_storage *allocated[TC_MAX_OPERANDS];
    int count = 0;
    tc_status status = TC_OK;
    for (int i = 0; i < group->noperands; i++) {
        tc_storage *storage = group->operands[i].operand->storage;
        if (!storage) continue;
        bool is_new = !storage->data;
        TC_TRY(tc_storage_use(storage, storage->writers & group->members));
        if (is_new) allocated[count++] = storage;
        loop->operands[i].base = storage->data;
    }
    TC_TRY(TC_SPAN_AT(group->queue->nodes[tc_set_last(group->members)].site, device, TC_SPAN_KERNEL,
                      name_of(group).text, tc_loop_bytes(loop),
                      device->backend->compiler->launch(device, kernel, loop)));
    tc_stat_add(TC_STAT_FUSED_LAUNCHES, 1);
done:
    while (status == TC_ERROR_MEMORY && count > 0)
        tc_storage_deallocate(allocated[--count]);
    return status;
}

// A prebuilt kernel serves every layout, and so is slow on odd ones.
static bool finish_if_worthwhile(tc_group *group, tc_loop *loop) {
    const tc_compiler *compiler = group->queue->device->backend->compiler;
    bool is_lone = tc_set_size(group->members) == 1;
    if (is_lone && (!compiler->improves || group->closed == TC_END_TRANSPOSE ||
                    group->closed == TC_END_INEXACT ||
                    tc_dims_product(group->leader->shape, group->leader->ndim) < TC_LARGE_OPERATOR))
        return false;
    tc_group_finish(group, loop);
    return !is_lone || compiler->improves(&group->program, loop);
}

// Not inlined, which keeps the loop out of the frames that recurse.
__attribute__((noinline)) static tc_status run_group(tc_queue *queue, tc_group *group,
                                                     tc_ending ending, bool blocking) {
    tc_loop loop;
    if (!finish_if_worthwhile(group, &loop)) {
        tc_explain_node(group->leader, ending);
        return run_unfused(queue, group->members);
    }
    tc_explain_group(group, &loop, ending);
    const void *kernel = tc_cache_find(queue->cache, &group->program, &loop, blocking);
    if (!kernel) return run_unfused(queue, group->members);

    tc_status status = launch(group, kernel, &loop);
    // One by one, the nodes may not need all of their inputs and results at the same time.
    if (status == TC_ERROR_MEMORY) return run_unfused(queue, group->members);
    for (tc_node_set rest = group->members; rest && status == TC_OK; rest &= rest - 1)
        tc_queue_retire(queue, tc_set_first(rest));
    return status;
}

// Offers `candidates` to the group, and returns those that it passed over but waits for.
static tc_node_set grow(tc_group *group, tc_node_set candidates, tc_ending *ending) {
    tc_node_set later = 0, passed = 0, awaited = 0;
    tc_ending first_refusal = TC_JOINED;
    for (int refusals = 0; candidates && refusals < LOOKAHEAD; candidates &= candidates - 1) {
        int place = tc_set_first(candidates);
        tc_node_set predecessors = tc_queue_predecessors(group->queue, place);
        tc_ending refusal = predecessors & later ? TC_END_ORDER : tc_group_add(group, place);
        if (!refusal) {
            awaited |= predecessors & passed;
            first_refusal = TC_JOINED;
            refusals = 0;
            continue;
        }
        if (refusals++ == 0) first_refusal = refusal;
        if (!tc_group_look_past(group, place)) break;
        *(predecessors & (later | group->members) ? &later : &passed) |= tc_set_of(place);
    }
    if (first_refusal) *ending = first_refusal;

    for (tc_node_set unseen = awaited; unseen;) {
        int place = tc_set_last(unseen);
        tc_node_set more = tc_queue_predecessors(group->queue, place) & passed;
        awaited |= more;
        unseen = (unseen | more) & ~tc_set_of(place);
    }
    return awaited;
}

tc_status tc_plan_and_run(tc_queue *queue, tc_node_set nodes, tc_ending cause, bool blocking) {
    tc_status status = TC_OK;
    for (; nodes; nodes &= queue->pending) {
        tc_group group;
        tc_ending ending = cause;
        tc_group_init(&group, queue, tc_set_first(nodes));
        tc_node_set awaited = grow(&group, nodes & (nodes - 1), &ending);
        if (awaited) TC_TRY(tc_plan_and_run(queue, awaited, TC_END_ORDER, blocking));
        TC_TRY(run_group(queue, &group, ending, blocking));
    }
done:
    return status;
}
