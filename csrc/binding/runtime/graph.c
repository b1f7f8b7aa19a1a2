// Graphs in capsules. _runtime/graphs.py decides when to warm up, capture and replay a function.
#include "core/graph/graph.h"
#include "binding/basics/arguments.h"
#include "binding/basics/device.h"
#include "binding/basics/tensor.h"
#include "binding/values/scalars.h"
#include "core/libraries/matmul.h"
#include "core/runtime/capture.h"
#include "fusion/fusion.h"
#include "gpu/api/devices.h"
#include "gpu/api/jit.h"

static const char graph_name[] = "tinycuda.graph";

static void delete_graph(PyObject *capsule) {
    tc_graph_delete(PyCapsule_GetPointer(capsule, graph_name));
}

// The tuple must outlive them. Free the items on failure too.
static bool read_tensors(PyObject *tuple, tc_tensors *out) {
    Py_ssize_t count = PyTuple_Size(tuple);
    *out = (tc_tensors){0, count < 0 ? NULL : PyMem_New(const tc_tensor *, count + 1)};
    if (!out->items) return count < 0 ? false : PyErr_NoMemory() != NULL;
    for (; out->count < count; out->count++) {
        PyObject *item = PyTuple_GetItem(tuple, out->count);
        if (!tcpy_is_tensor(item)) return tcpy_wrong_type("graph", "a tensor", item) != NULL;
        out->items[out->count] = tcpy_tensor_get(item);
    }
    return true;
}

static PyObject *describe_layouts(PyObject *Py_UNUSED(module), PyObject *args) {
    tc_tensors tensors;
    PyObject *layouts = NULL;
    if (read_tensors(args, &tensors)) {
        Py_ssize_t length = 0;
        for (int i = 0; i < tensors.count; i++)
            length += 1 + 2 * tensors.items[i]->ndim;
        layouts = PyBytes_FromStringAndSize(NULL, length * (Py_ssize_t)sizeof(int64_t));
    }
    int64_t *next = layouts ? (int64_t *)PyBytes_AsString(layouts) : NULL;
    for (int i = 0; layouts && i < tensors.count; i++) {
        const tc_tensor *x = tensors.items[i];
        *next++ = (tc_tensor_device(x)->index + 1) << 24 | x->dtype << 16 | x->ndim << 8 |
                  tcpy_is_scalar_tensor(PyTuple_GetItem(args, i)) << 1 | x->readonly;
        for (int axis = 0; axis < x->ndim; axis++) {
            *next++ = x->shape[axis];
            *next++ = x->shape[axis] > 1 ? x->strides[axis] : 0;
        }
    }
    PyMem_Free((void *)tensors.items);
    return layouts;
}

static PyObject *warm_up(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *call;
    if (!PyArg_ParseTuple(args, "O", &call) || !tcpy_ok(tc_fusion_flush())) return NULL;
    int64_t cold_groups = tc_fusion_cold_groups;
    tc_last_used_gpu = NULL;
    for (tc_device *device = tc_device_first(); device; device = device->next)
        tc_pool_take_rise(device->pool);
    PyObject *result = PyObject_CallNoArgs(call);
    if (result && !tcpy_ok(tc_fusion_flush())) Py_CLEAR(result);
    if (!result) return NULL;
    return Py_BuildValue("NNNl", result,
                         tc_last_used_gpu ? tcpy_device_new(tc_last_used_gpu) : Py_NewRef(Py_None),
                         PyBool_FromLong(tc_fusion_cold_groups == cold_groups),
                         tc_last_used_gpu ? tc_pool_take_rise(tc_last_used_gpu->pool) : 0);
}

static PyObject *has_started_gpu(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return PyBool_FromLong(tc_device_first() != tc_cpu);
}

static PyObject *describe_context(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return Py_BuildValue("iii", tc_gpu_current(), tcpy_default_device_index(), tc_tf32_is_allowed);
}

static PyObject *refuse_capture(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *doing;
    if (!PyArg_ParseTuple(args, "s", &doing) || !tcpy_ok(tc_capture_refuse(doing))) return NULL;
    Py_RETURN_NONE;
}

static PyObject *is_compiling(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return PyBool_FromLong(!tc_jit_wait(0));
}

static PyObject *hand_out(const tc_graph *graph, tc_tensors arguments) {
    int count = tc_graph_result_count(graph);
    tc_tensor *results = PyMem_New(tc_tensor, count + 1);
    if (!results) return PyErr_NoMemory();
    PyObject *tuple = NULL;
    if (tcpy_ok(tc_graph_hand_out(graph, arguments, results))) {
        tuple = PyTuple_New(count);
        for (int i = 0; i < count; i++) {
            PyObject *item = tuple ? tcpy_wrap_steal(TC_OK, &results[i]) : NULL;
            if (!tuple) tc_tensor_clear(&results[i]);
            if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
        }
    }
    PyMem_Free(results);
    return tuple;
}

static PyObject *call_on_stand_ins(const tc_graph *graph, PyObject *call, PyObject *arguments) {
    PyObject *parameters = PySequence_List(arguments);
    for (int i = 0; parameters && i < Py_SIZE(arguments); i++) {
        if (!tc_graph_stand_in_get(graph, i)) continue;
        tc_tensor shared;
        tc_tensor_share(tc_graph_stand_in_get(graph, i), &shared);
        PyObject *stand_in = tcpy_wrap_steal(TC_OK, &shared);
        if (tcpy_is_scalar_tensor(PyTuple_GetItem(arguments, i))) tcpy_mark_scalar(stand_in);
        if (!stand_in || PyList_SetItem(parameters, i, stand_in) < 0) Py_CLEAR(parameters);
    }
    PyObject *results = parameters ? PyObject_CallFunctionObjArgs(call, parameters, NULL) : NULL;
    Py_XDECREF(parameters);
    return results;
}

// Ends the capture whatever the function does. Its exception comes before any of ours.
static bool record(tc_graph *graph, const char *name, PyObject *call, PyObject *tuple,
                   tc_tensors arguments) {
    PyObject *returned = call_on_stand_ins(graph, call, tuple), *type, *value, *traceback;
    tc_tensors results = {0};
    bool called = returned && read_tensors(returned, &results);
    PyErr_Fetch(&type, &value, &traceback);
    tc_status status = tc_graph_end(graph, name, arguments, results);
    if (!called) PyErr_Restore(type, value, traceback);
    bool recorded = called && tcpy_ok(status);
    PyMem_Free((void *)results.items);
    Py_XDECREF(returned);
    return recorded;
}

static PyObject *capture(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *earlier_capsule, *tuple, *device_name, *call, *answer = NULL;
    const char *name;
    tc_device *device = NULL;
    int64_t nbytes;
    if (!PyArg_ParseTuple(args, "OsOOlO", &earlier_capsule, &name, &tuple, &device_name, &nbytes,
                          &call) ||
        !tcpy_read_device("graph", device_name, &device))
        return NULL;
    if (!device || !device->backend->graphs) Py_RETURN_NONE;
    tc_graph *earlier = NULL, *graph = NULL;
    if (earlier_capsule != Py_None &&
        !(earlier = PyCapsule_GetPointer(earlier_capsule, graph_name)))
        return NULL;
    tc_tensors arguments;
    if (read_tensors(tuple, &arguments) &&
        tcpy_ok(tc_graph_begin(device, earlier, arguments, nbytes, &graph)) && !graph)
        answer = Py_NewRef(Py_None);
    if (graph) {
        PyObject *capsule = record(graph, name, call, tuple, arguments)
                                ? PyCapsule_New(graph, graph_name, delete_graph)
                                : NULL;
        if (capsule)
            answer = Py_BuildValue("NN", capsule, hand_out(graph, arguments));
        else
            tc_graph_delete(graph);
    }
    PyMem_Free((void *)arguments.items);
    return answer;
}

static PyObject *replay(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *tuple, *answer = NULL;
    const char *name;
    if (!PyArg_ParseTuple(args, "OsO", &capsule, &name, &tuple)) return NULL;
    tc_graph *graph = PyCapsule_GetPointer(capsule, graph_name);
    tc_tensors arguments = {0};
    if (graph && read_tensors(tuple, &arguments)) {
        tc_graph_fit fit = tc_graph_judge(graph, arguments);
        if (fit != TC_GRAPH_FITS)
            answer = PyBool_FromLong(fit == TC_GRAPH_OUTDATED);
        else if (tcpy_ok(tc_graph_replay(graph, name, arguments)))
            answer = hand_out(graph, arguments);
    }
    PyMem_Free((void *)arguments.items);
    return answer;
}

tcpy_callable tcpy_graph_callables[] = {
    TCPY_PRIVATE("_describe_layouts", describe_layouts,
                 "All but the values and addresses, as bytes."),
    TCPY_PRIVATE(
        "_warm_up", warm_up,
        "Give a call's result and GPU, whether all its groups have kernels, and its memory."),
    TCPY_PRIVATE("_has_started_gpu", has_started_gpu, "Whether any GPU is in use."),
    TCPY_PRIVATE("_graph_context", describe_context,
                 "This thread's settings that a graph depends on."),
    TCPY_PRIVATE("_refuse_capture", refuse_capture, "Raise if this thread is capturing."),
    TCPY_PRIVATE("_is_compiling", is_compiling, "Whether fused kernels are being compiled."),
    TCPY_PRIVATE("_capture", capture, "Give a graph and its first results, or None for not now."),
    TCPY_PRIVATE("_replay", replay, "Give the results, or else whether a new capture would help."),
    {{0}, false},
};
