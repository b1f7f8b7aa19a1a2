#include "binding/numpy/containers.h"

// `originals` has a tuple of these for the address of each stand-in.
enum { STAND_IN, ORIGINAL, FIRST_CONTENTS };

// A list of the items, or of the keys and then the values. Empty for what cannot change.
static PyObject *contents_of(PyObject *object) {
    if (PyList_CheckExact(object)) return PySequence_List(object);
    if (!PyDict_CheckExact(object)) return PyList_New(0);
    PyObject *keys = PyDict_Keys(object), *values = keys ? PyDict_Values(object) : NULL;
    PyObject *both = values ? PySequence_Concat(keys, values) : NULL;
    Py_XDECREF(keys);
    Py_XDECREF(values);
    return both;
}

bool tcpy_note_original(PyObject **originals, PyObject *stand_in, PyObject *original) {
    if (!*originals && !(*originals = PyDict_New())) return false;
    PyObject *entry = Py_BuildValue("OON", stand_in, original, contents_of(stand_in));
    PyObject *address = entry ? PyLong_FromVoidPtr(stand_in) : NULL;
    bool ok = address && PyDict_SetItem(*originals, address, entry) == 0;
    Py_XDECREF(address);
    Py_XDECREF(entry);
    return ok;
}

static bool have_same_items(PyObject *a, PyObject *b) {
    bool same = Py_SIZE(a) == Py_SIZE(b);
    for (Py_ssize_t i = 0; same && i < Py_SIZE(a); i++)
        same = PyList_GetItem(a, i) == PyList_GetItem(b, i);
    return same;
}

static bool restore_items(PyObject *originals, PyObject *list) {
    for (Py_ssize_t i = 0; i < Py_SIZE(list); i++) {
        PyObject *address = PyLong_FromVoidPtr(PyList_GetItem(list, i));
        if (!address) return false;
        PyObject *entry = PyDict_GetItem(originals, address);
        Py_DECREF(address);
        if (entry) PyList_SetItem(list, i, Py_NewRef(PyTuple_GetItem(entry, ORIGINAL)));
    }
    return true;
}

static bool set_contents(PyObject *container, PyObject *contents) {
    if (PyList_CheckExact(container))
        return PyList_SetSlice(container, 0, PY_SSIZE_T_MAX, contents) == 0;
    PyDict_Clear(container);
    for (Py_ssize_t i = 0, count = Py_SIZE(contents) / 2; i < count; i++)
        if (PyDict_SetItem(container, PyList_GetItem(contents, i),
                           PyList_GetItem(contents, count + i)) < 0)
            return false;
    return true;
}

// An unchanged copy says nothing, since a callback may have changed the original itself.
static bool update(PyObject *originals, PyObject *entry) {
    PyObject *contents = contents_of(PyTuple_GetItem(entry, STAND_IN));
    bool ok = contents && (have_same_items(contents, PyTuple_GetItem(entry, FIRST_CONTENTS)) ||
                           (restore_items(originals, contents) &&
                            set_contents(PyTuple_GetItem(entry, ORIGINAL), contents)));
    Py_XDECREF(contents);
    return ok;
}

bool tcpy_update_originals_steal(PyObject *originals) {
    PyObject *type, *value, *traceback, *entry;
    PyErr_Fetch(&type, &value, &traceback);
    bool ok = true;
    for (Py_ssize_t at = 0; ok && PyDict_Next(originals, &at, NULL, &entry);)
        ok = update(originals, entry);
    Py_DECREF(originals);
    if (type) PyErr_Restore(type, value, traceback);
    return ok;
}
