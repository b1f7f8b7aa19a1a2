// Takes profiles, and finds the user's line behind each call. _runtime/profiles.py presents them.
#include "core/runtime/profile.h"
#include "binding/basics/arguments.h"
#include "binding/basics/errors.h"
#include "core/backend/host.h"

// A number for each (file, line), from 1; and the start of the names of the package's own files.
static PyObject *sites, *package_folder;

// NULL, maybe with no exception, for a frame of the package.
static PyObject *place_of(PyFrameObject *frame) {
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);
    PyObject *file = PyObject_GetAttrString(code, "co_filename");
    bool is_users = file && PyUnicode_Tailmatch(file, package_folder, 0, PY_SSIZE_T_MAX, -1) == 0;
    PyObject *place = is_users ? Py_BuildValue("Oi", file, PyFrame_GetLineNumber(frame)) : NULL;
    Py_XDECREF(file);
    Py_DECREF(code);
    return place;
}

static uint32_t number_of(PyObject *place) {
    PyObject *known = PyDict_GetItem(sites, place);
    if (known) return (uint32_t)PyLong_AsLong(known);
    long next = PyDict_Size(sites) + 1;
    PyObject *number = PyLong_FromLong(next);
    bool added = number && PyDict_SetItem(sites, place, number) == 0;
    Py_XDECREF(number);
    return added ? (uint32_t)next : 0;
}

// It runs no Python, which could raise KeyboardInterrupt where nobody can pass that on.
static uint32_t find_site(void) {
    PyObject *type, *value, *traceback, *place = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    while (frame && frame != Py_None && !(place = place_of((PyFrameObject *)frame)) &&
           !PyErr_Occurred()) {
        PyObject *caller = PyObject_GetAttrString(frame, "f_back");
        Py_DECREF(frame);
        frame = caller;
    }
    uint32_t site = place ? number_of(place) : 0;
    Py_XDECREF(place);
    Py_XDECREF(frame);
    PyErr_Restore(type, value, traceback);
    return site;
}

static PyObject *start(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *folder;
    if (!PyArg_ParseTuple(args, "U", &folder)) return NULL;
    if (!sites) {
        if (!(sites = PyDict_New())) return NULL;
        package_folder = Py_NewRef(folder);
        tc_host.find_site = find_site;
    }
    return tcpy_ok(tc_profile_start()) ? PyFloat_FromDouble(tc_clock()) : NULL;
}

static PyObject *list_spans(const tc_profile *profile) {
    static const char *const kinds[] = {"kernel", "transfer", "download", "wait"};
    PyObject *list =
        profile->is_partial ? PyErr_NoMemory() : PyList_New((Py_ssize_t)profile->count);
    for (size_t i = 0; list && i < profile->count; i++) {
        const tc_span *span = &profile->spans[i];
        PyObject *name =
            PyUnicode_DecodeUTF8(span->name, (Py_ssize_t)strlen(span->name), "replace");
        PyObject *item =
            Py_BuildValue("sNsiilI(dd)(dd)", kinds[span->kind], name, span->device->name,
                          span->stream, span->thread, span->nbytes, span->site, span->on_host.start,
                          span->on_host.end, span->on_device.start, span->on_device.end);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0) Py_CLEAR(list);
    }
    return list;
}

static PyObject *stop(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    PyThreadState *state = PyEval_SaveThread();
    tc_profile profile = tc_profile_stop();
    PyEval_RestoreThread(state);
    PyObject *spans = list_spans(&profile);
    tc_profile_clear(&profile);
    return Py_BuildValue("NN", spans, spans && sites ? PyDict_Keys(sites) : NULL);
}

tcpy_callable tcpy_profile_callables[] = {
    TCPY_PRIVATE("_start_profile", start, "Takes the package's folder, and gives the time."),
    TCPY_PRIVATE("_stop_profile", stop, "Gives the spans, and the places that they number from 1."),
    {{0}, false},
};
