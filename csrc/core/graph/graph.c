#include "core/graph/graph.h"

#include <stdlib.h>

#include "core/graph/compaction.h"
#include "core/runtime/capture.h"
#include "core/runtime/child_pool.h"
#include "core/runtime/profile.h"
#include "core/tensor/node.h"
#include "core/tensor/trace.h"

enum { FIRST_PATIENCE = 8 };

typedef struct {
    tc_tensor tensor; // the argument of the capture, or its stand-in
    bool stands_in;
    uint64_t last_serial; // where the last call's argument lay,
    int64_t last_offset;
    int64_t streak; // and how many calls before it had theirs there
} parameter;

typedef struct {
    tc_tensor view;
    int parameter; // whose stand-in it is a view of, or -1
    int first;     // if it is in the graph's memory, the first result with that storage; else -1
} result;

struct tc_graph {
    tc_capture capture;
    void *executable;
    _Atomic tc_stream_set streams; // that have used its memory
    atomic_int holders;
    int64_t patience; // the streak at which a stand-in is given up; it doubles when one is
    int nparameters, nresults;
    parameter *parameters;
    result *results;
};

static tc_status out_of_host_memory(void) { return tc_fail(TC_ERROR_MEMORY, "out of host memory"); }

// Not by tc_assign, since either may be read-only.
static tc_status copy(const tc_tensor *target, const tc_tensor *source) {
    if (tc_tensor_numel(target) == 0) return TC_OK;
    tc_tensor to = *target, from = *source;
    for (int axis = 0; axis < to.ndim; axis++)
        if (to.strides[axis] == 0) to.shape[axis] = from.shape[axis] = 1;
    tc_node node;
    tc_node_init(&node, TC_OP_CAST, to.ndim, to.shape);
    tc_node_add_tensor(&node, &to);
    tc_node_add_tensor(&node, &from);
    return tc_submit(&node);
}

static tc_tensor whole_of(tc_storage *storage) {
    tc_dtype dtype = storage->nbytes % 4 ? TC_U8 : TC_U32;
    return (tc_tensor){.storage = storage,
                       .dtype = dtype,
                       .ndim = 1,
                       .shape = {storage->nbytes / tc_itemsize(dtype)},
                       .strides = {1}};
}

static tc_status copy_storage(tc_storage *target, tc_storage *source) {
    tc_tensor to = whole_of(target), from = whole_of(source);
    return copy(&to, &from);
}

static bool is_written(const tc_graph *graph, const parameter *p) {
    const tc_touch *touch = tc_capture_find(&graph->capture, p->tensor.storage);
    return touch && touch->is_written;
}

static bool needs_stand_in(const parameter *p, const tc_tensor *x) {
    return p->stands_in || p->tensor.storage != x->storage || p->tensor.offset != x->offset;
}

static bool shares_with_graph(const tc_graph *graph, const tc_tensor *x, bool writes) {
    const tc_capture *capture = &graph->capture;
    const tc_touch *touch = tc_capture_find(capture, x->storage);
    if (touch && (writes || touch->is_written)) return true;
    // Imports of one array are distinct storages.
    if (!tc_storage_is_exposed(x->storage)) return false;
    for (touch = capture->touches; touch < capture->touches + capture->capacity; touch++) {
        if (!touch->storage || !(writes || touch->is_written)) continue;
        tc_tensor whole = whole_of(touch->storage);
        if (tc_tensor_may_overlap(x, &whole)) return true;
    }
    return false;
}

static bool is_aliased(const tc_graph *graph, tc_tensors arguments, int index) {
    const tc_tensor *x = arguments.items[index];
    bool writes = is_written(graph, &graph->parameters[index]);
    for (int other = 0; other < arguments.count; other++)
        if (other != index && tc_tensor_may_overlap(x, arguments.items[other]) &&
            (writes || is_written(graph, &graph->parameters[other])))
            return true;
    return shares_with_graph(graph, x, writes);
}

tc_graph_fit tc_graph_judge(tc_graph *graph, tc_tensors arguments) {
    bool aliased = false, outdated = false;
    for (int i = 0; i < arguments.count; i++) {
        parameter *p = &graph->parameters[i];
        const tc_tensor *x = arguments.items[i];
        bool stayed = p->last_serial == x->storage->serial && p->last_offset == x->offset;
        p->streak = stayed ? p->streak + 1 : 0;
        p->last_serial = x->storage->serial;
        p->last_offset = x->offset;
        if (!needs_stand_in(p, x)) continue;
        bool has_settled = p->streak >= graph->patience;
        outdated |= has_settled || !p->stands_in;
        aliased |= !has_settled && is_aliased(graph, arguments, i);
    }
    return aliased ? TC_GRAPH_ALIASED : outdated ? TC_GRAPH_OUTDATED : TC_GRAPH_FITS;
}

static tc_status make_stand_in(const tc_tensor *x, tc_tensor *out) {
    int64_t low = 0, high = 0;
    *out = *x;
    if (tc_tensor_numel(x)) tc_compact_strides(out);
    tc_tensor_span(out, &low, &high);
    out->offset = -low;
    out->storage = NULL;
    tc_status status = tc_storage_new(tc_tensor_device(x), high - low, &out->storage);
    return status == TC_OK ? copy(out, x) : status;
}

static tc_status take_arguments(tc_graph *graph, const tc_graph *earlier, tc_tensors arguments) {
    graph->patience = earlier ? earlier->patience : FIRST_PATIENCE;
    graph->parameters = calloc((size_t)arguments.count + 1, sizeof *graph->parameters);
    if (!graph->parameters) return out_of_host_memory();
    graph->nparameters = arguments.count;
    tc_status status = TC_OK;
    for (int i = 0; i < arguments.count; i++) {
        const tc_tensor *x = arguments.items[i];
        parameter *p = &graph->parameters[i];
        *p = (parameter){.last_serial = x->storage->serial, .last_offset = x->offset};
        if (earlier && needs_stand_in(&earlier->parameters[i], x)) {
            p->stands_in = earlier->parameters[i].streak < earlier->patience;
            if (!p->stands_in) graph->patience = 2 * earlier->patience;
        }
        if (p->stands_in)
            TC_TRY(make_stand_in(x, &p->tensor));
        else
            tc_tensor_share(x, &p->tensor);
    }
done:
    return status;
}

tc_status tc_graph_begin(tc_device *device, const tc_graph *earlier, tc_tensors arguments,
                         int64_t nbytes, tc_graph **out) {
    tc_graph *graph = calloc(1, sizeof *graph);
    if (!graph) return out_of_host_memory();
    graph->capture.device = device;
    graph->holders = 1;
    bool began = false;
    tc_status status = TC_OK;
    TC_TRY(take_arguments(graph, earlier, arguments));
    TC_TRY(tc_pool_new_child(device->pool, &graph->capture.pool));
    TC_TRY(tc_device_flush(tc_cpu));
    TC_TRY(tc_device_flush(device));
    tc_device_await_others(device, device->returns); // which nobody can do during the capture
    tc_pool_reserve(graph->capture.pool, nbytes + nbytes / 4); // with room for gaps
    if (tc_capturing || !tc_capture_claim(&graph->capture)) goto done;
    status = device->backend->graphs->begin(device, &began);
    if (began) {
        tc_capturing = &graph->capture;
        tc_captures_in_progress++;
    } else {
        tc_capture_unclaim(&graph->capture);
    }
done:
    if (!began) tc_graph_delete(graph);
    if (status == TC_OK) *out = began ? graph : NULL;
    return status;
}

const tc_tensor *tc_graph_stand_in_get(const tc_graph *graph, int index) {
    return graph->parameters[index].stands_in ? &graph->parameters[index].tensor : NULL;
}

static tc_status note_results(tc_graph *graph, tc_tensors results) {
    graph->results = calloc((size_t)results.count + 1, sizeof *graph->results);
    if (!graph->results) return out_of_host_memory();
    for (int i = 0; i < results.count; i++) {
        tc_storage *storage = results.items[i]->storage;
        result *noted = &graph->results[graph->nresults++];
        *noted = (result){.parameter = -1, .first = -1};
        tc_tensor_share(results.items[i], &noted->view);
        for (int j = 0; j < graph->nparameters; j++)
            if (graph->parameters[j].stands_in && graph->parameters[j].tensor.storage == storage)
                noted->parameter = j;
        if (!storage->capture) continue;
        if (storage->device != graph->capture.device)
            return tc_capture_refuse("a result that is not on the graph's GPU");
        for (noted->first = 0; results.items[noted->first]->storage != storage;)
            noted->first++;
        char *data = NULL;
        tc_status status = tc_storage_access(storage, TC_ACCESS_READ, &data);
        if (status != TC_OK) return status;
    }
    return TC_OK;
}

// Leaves nothing in any queue that refers to the capture.
static tc_status stop_recording(tc_graph *graph) {
    tc_status status = TC_OK;
    tc_capturing = NULL;
    for (tc_device *device = tc_device_first(); device; device = device->next) {
        tc_status flushed = tc_device_flush(device);
        if (flushed == TC_OK) continue;
        status = flushed;
        tc_device_abandon_capture(device, &graph->capture);
    }
    return status;
}

static tc_status launch(tc_graph *graph, const char *name) {
    tc_capture *capture = &graph->capture;
    tc_device *device = capture->device;
    tc_status status = tc_device_lock(device);
    if (status != TC_OK) return status;
    TC_TRY(tc_device_flush_locked(device));
    for (tc_touch *each = capture->touches; each < capture->touches + capture->capacity; each++)
        if (each->storage) TC_TRY(tc_storage_use(each->storage, each->is_written));
    graph->streams |= tc_usage_current(device).streams;
    TC_TRY(TC_TIMED(device, name, 0, device->backend->graphs->launch(device, graph->executable)));
done:
    tc_device_unlock(device);
    for (tc_touch *each = capture->touches; each < capture->touches + capture->capacity; each++)
        if (each->storage) each->storage->version += each->is_written;
    return status;
}

static void finish_deleting(void *argument) {
    tc_graph *graph = argument;
    tc_capture *capture = &graph->capture;
    if (graph->executable)
        capture->device->backend->graphs->discard(capture->device, graph->executable);
    tc_callbacks_run(capture->holds);
    if (capture->pool) tc_pool_delete_child(capture->pool, (tc_usage){graph->streams, TC_NOW});
    free(graph);
}

// Pending copies of its results keep the graph's memory, too.
static void release_reference(void *owner, tc_usage used) {
    tc_graph *graph = owner;
    graph->streams |= used.streams;
    if (--graph->holders == 0) tc_outside_capture(graph->capture.device, finish_deleting, graph);
}

// Gives a storage that the capture made bytes of its own, and leaves the old ones to the graph.
static tc_status move_out(tc_graph *graph, tc_storage *survivor, bool has_run) {
    if (survivor->device != graph->capture.device || !survivor->block) return TC_OK;
    tc_storage *twin = NULL;
    tc_status status = has_run ? tc_storage_new(survivor->device, survivor->nbytes, &twin) : TC_OK;
    char *data = survivor->data;
    survivor->block = NULL;
    survivor->data = NULL;
    if (!twin) return status;
    twin->data = data;
    twin->written = twin->used = tc_usage_current(twin->device);
    twin->on_release = release_reference;
    twin->owner = graph;
    graph->holders++;
    for (result *each = graph->results; each < graph->results + graph->nresults; each++) {
        if (each->view.storage != survivor) continue;
        tc_storage_retain(twin);
        each->view.storage = twin;
        tc_storage_release(survivor);
    }
    // As something that the graph writes, so that no replay overtakes a copy of it.
    TC_TRY(tc_capture_keep(&graph->capture, twin, true));
    TC_TRY(copy_storage(survivor, twin));
done:
    tc_storage_release(twin);
    return status;
}

static tc_status copy_back(const tc_graph *graph, tc_tensors arguments) {
    tc_status status = TC_OK;
    for (int i = 0; i < arguments.count && status == TC_OK; i++)
        if (graph->parameters[i].stands_in && is_written(graph, &graph->parameters[i]))
            status = copy(arguments.items[i], &graph->parameters[i].tensor);
    return status;
}

tc_status tc_graph_end(tc_graph *graph, const char *name, tc_tensors arguments,
                       tc_tensors results) {
    tc_device *device = graph->capture.device;
    // A function that cannot be replayed has still been called, so its work runs.
    tc_status noted = note_results(graph, results);
    tc_status status = stop_recording(graph);
    tc_status ended = device->backend->graphs->end(device, &graph->executable);
    tc_capture_unclaim(&graph->capture);
    tc_pool_settle(graph->capture.pool);
    if (ended != TC_OK) status = ended;
    if (status == TC_OK) status = launch(graph, name);
    bool has_run = status == TC_OK;
    for (tc_storage *made = NULL; (made = tc_capture_take_made(&graph->capture));) {
        tc_status moved = move_out(graph, made, has_run);
        if (moved != TC_OK) status = moved;
        tc_storage_release(made);
    }
    tc_captures_in_progress--;
    if (status == TC_OK) status = copy_back(graph, arguments);
    return status == TC_OK ? noted : status;
}

// A thread that traces replays nothing, but another may have been handed its tensors.
static tc_status check_untraced(const tc_capture *capture, const char *name, tc_tensors arguments) {
    tc_status status = TC_OK;
    for (int i = 0; i < arguments.count; i++)
        TC_TRY(tc_check_untraced(name, arguments.items[i]));
    for (tc_touch *each = capture->touches; each < capture->touches + capture->capacity; each++)
        if (each->storage) TC_TRY(tc_check_untraced(name, &(tc_tensor){.storage = each->storage}));
done:
    return status;
}

tc_status tc_graph_replay(tc_graph *graph, const char *name, tc_tensors arguments) {
    tc_status status = TC_OK;
    if (tc_is_tracing) TC_TRY(check_untraced(&graph->capture, name, arguments));
    for (int i = 0; i < arguments.count; i++)
        if (graph->parameters[i].stands_in)
            TC_TRY(copy(&graph->parameters[i].tensor, arguments.items[i]));
    TC_TRY(launch(graph, name));
    TC_TRY(copy_back(graph, arguments));
done:
    return status;
}

int tc_graph_result_count(const tc_graph *graph) { return graph->nresults; }

static tc_status hand_out(const tc_graph *graph, int index, tc_tensors arguments,
                          tc_tensor *results) {
    const result *source = &graph->results[index];
    tc_tensor view = source->view;
    if (source->first == index) {
        tc_status status =
            tc_storage_new(graph->capture.device, view.storage->nbytes, &view.storage);
        if (status != TC_OK) return status;
        results[index] = view;
        return copy_storage(view.storage, source->view.storage);
    }
    if (source->first >= 0) view.storage = results[source->first].storage;
    if (source->parameter >= 0)
        tc_view_expand(&graph->parameters[source->parameter].tensor,
                       arguments.items[source->parameter], &view);
    tc_tensor_share(&view, &results[index]);
    return TC_OK;
}

tc_status tc_graph_hand_out(const tc_graph *graph, tc_tensors arguments, tc_tensor *results) {
    tc_status status = TC_OK;
    for (int i = 0; i < graph->nresults; i++)
        results[i].storage = NULL;
    for (int i = 0; i < graph->nresults && status == TC_OK; i++)
        status = hand_out(graph, i, arguments, results);
    for (int i = 0; i < graph->nresults && status != TC_OK; i++)
        tc_tensor_clear(&results[i]);
    return status;
}

void tc_graph_delete(tc_graph *graph) {
    tc_capture *capture = &graph->capture;
    for (int i = 0; i < graph->nparameters; i++)
        tc_tensor_clear(&graph->parameters[i].tensor);
    for (int i = 0; i < graph->nresults; i++)
        tc_tensor_clear(&graph->results[i].view);
    for (size_t i = 0; i < capture->capacity; i++)
        tc_storage_release(capture->touches[i].storage);
    free(graph->parameters);
    free(graph->results);
    free(capture->touches);
    release_reference(graph, tc_usage_current(capture->device));
}
