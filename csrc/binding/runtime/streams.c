// Streams by their numbers, and events in capsules. _runtime/streams.py makes classes of them.
#include "gpu/api/streams.h"
#include "binding/basics/arguments.h"
#include "binding/basics/device.h"
#include "binding/basics/errors.h"
#include "core/runtime/capture.h"
#include "gpu/api/devices.h"
#include "gpu/api/sharing.h"

static const char event_name[] = "tinycuda.event";

static int as_gpu(PyObject *object, void *out) {
    int index;
    return tcpy_read_gpu_index("Stream", object, &index) && tcpy_start_device(index, out);
}

typedef struct {
    tc_device *device;
    int number;
} stream;

// From a GPU and a number. Starts both.
static int as_stream(PyObject *pair, void *argument) {
    stream *out = argument;
    if (!PyArg_ParseTuple(pair, "O&i", as_gpu, &out->device, &out->number)) return false;
    if (out->number < 0 || out->number >= TC_MAX_STREAMS)
        return tcpy_fail(PyExc_ValueError, "there is no stream %d", out->number);
    return tcpy_ok(tc_gpu_start_stream(out->device, out->number));
}

static int as_event(PyObject *capsule, void *out) {
    return (*(tc_event **)out = PyCapsule_GetPointer(capsule, event_name)) != NULL;
}

static PyObject *none_if_ok(tc_status status) {
    return tcpy_ok(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *current_stream(PyObject *Py_UNUSED(module), PyObject *args) {
    int index;
    if (!PyArg_ParseTuple(args, "i", &index)) return NULL;
    tc_device *device = tc_gpu_get_started(index);
    int number = device ? tc_stream_current(device) : 0;
    return Py_BuildValue("in", number,
                         number ? tc_gpu_stream_handle(device, number) : TC_STREAM_LEGACY);
}

static PyObject *stream_handle(PyObject *Py_UNUSED(module), PyObject *args) {
    stream s;
    if (!PyArg_ParseTuple(args, "O&", as_stream, &s)) return NULL;
    return PyLong_FromSsize_t(s.number ? tc_gpu_stream_handle(s.device, s.number) : 0);
}

static PyObject *select_stream(PyObject *Py_UNUSED(module), PyObject *args) {
    stream s;
    if (!PyArg_ParseTuple(args, "O&", as_stream, &s)) return NULL;
    return none_if_ok(tc_stream_select(s.device, s.number));
}

static PyObject *synchronize_stream(PyObject *Py_UNUSED(module), PyObject *args) {
    stream s;
    if (!PyArg_ParseTuple(args, "O&", as_stream, &s)) return NULL;
    return none_if_ok(tc_device_synchronize(s.device, tc_stream_bit(s.number)));
}

static PyObject *query_stream(PyObject *Py_UNUSED(module), PyObject *args) {
    stream s;
    if (!PyArg_ParseTuple(args, "O&", as_stream, &s) ||
        !tcpy_ok(tc_capture_refuse("Stream.query")) || !tcpy_ok(tc_device_flush(s.device)))
        return NULL;
    return PyBool_FromLong(
        tc_stream_is_done(s.device, (tc_usage){tc_stream_bit(s.number), TC_NOW}));
}

static void delete_event(PyObject *capsule) {
    tc_event_delete(PyCapsule_GetPointer(capsule, event_name));
}

static PyObject *new_event(PyObject *Py_UNUSED(module), PyObject *args) {
    tc_device *device;
    int is_timed;
    tc_event *event;
    if (!PyArg_ParseTuple(args, "O&p", as_gpu, &device, &is_timed) ||
        !tcpy_ok(tc_event_new(device, is_timed, &event)))
        return NULL;
    PyObject *capsule = PyCapsule_New(event, event_name, delete_event);
    if (!capsule) tc_event_delete(event);
    return capsule;
}

static PyObject *record_event(PyObject *Py_UNUSED(module), PyObject *args) {
    tc_event *event;
    stream s;
    if (!PyArg_ParseTuple(args, "O&O&", as_event, &event, as_stream, &s)) return NULL;
    return none_if_ok(tc_event_record(event, s.number));
}

static PyObject *await_event(PyObject *Py_UNUSED(module), PyObject *args) {
    tc_event *event;
    stream s = {0};
    if (!PyArg_ParseTuple(args, "O&|O&", as_event, &event, as_stream, &s)) return NULL;
    return none_if_ok(s.device ? tc_event_precede(event, s.device, s.number)
                               : tc_event_synchronize(event));
}

static PyObject *query_event(PyObject *Py_UNUSED(module), PyObject *args) {
    tc_event *event;
    bool is_done = false;
    if (!PyArg_ParseTuple(args, "O&", as_event, &event) ||
        !tcpy_ok(tc_event_query(event, &is_done)))
        return NULL;
    return PyBool_FromLong(is_done);
}

static PyObject *measure_events(PyObject *Py_UNUSED(module), PyObject *args) {
    tc_event *start, *end;
    float milliseconds = 0;
    if (!PyArg_ParseTuple(args, "O&O&", as_event, &start, as_event, &end) ||
        !tcpy_ok(tc_event_measure(start, end, &milliseconds)))
        return NULL;
    return PyFloat_FromDouble(milliseconds);
}

tcpy_callable tcpy_stream_callables[] = {
    TCPY_PRIVATE("_current_stream", current_stream, "Its number, and DLPack's, on a GPU's index."),
    TCPY_PRIVATE("_stream_handle", stream_handle, "CUDA's handle of a stream."),
    TCPY_PRIVATE("_select_stream", select_stream, "Make a stream current on this thread."),
    TCPY_PRIVATE("_synchronize_stream", synchronize_stream, "Wait for a stream."),
    TCPY_PRIVATE("_query_stream", query_stream, "Whether a stream has finished its work."),
    TCPY_PRIVATE("_new_event", new_event, "An event of a GPU, timed or not."),
    TCPY_PRIVATE("_record_event", record_event, "Move an event to the end of a stream."),
    TCPY_PRIVATE("_await_event", await_event, "Make a stream, or else the host, wait for it."),
    TCPY_PRIVATE("_query_event", query_event, "Whether an event has happened."),
    TCPY_PRIVATE("_measure_events", measure_events, "The milliseconds between two events."),
    {{0}, false},
};
