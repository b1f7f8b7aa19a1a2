#include "binding/numpy/containers.h"

#include "binding/basics/vectorcall.h"

// `originals` has a tuple of these for the address of each stand-in.
enum { STAND_IN, ORIGINAL };

bool tcpy_note_original(PyObject **originals, PyObject *stand_in, PyObject *original) {
    if (!*originals && !(*originals = PyDict_New())) return false;
    PyObject *entry = PyTuple_Pack(2, stand_in, original);
    PyObject *address = entry ? PyLong_FromVoidPtr(stand_in) : NULL;
    bool ok = address && PyDict_SetItem(*originals, address, entry) == 0;
    Py_XDECREF(address);
    Py_XDECREF(entry);
    return ok;
}

static bool swap_in(PyObject *originals) {
    PyObject *entry;
    for (Py_ssize_t at = 0; PyDict_Next(originals, &at, NULL, &entry);) {
        PyObject *to = PyTuple_GetItem(entry, ORIGINAL), *from = PyTuple_GetItem(entry, STAND_IN);
        if (PyList_CheckExact(to) && PyList_SetSlice(to, 0, PY_SSIZE_T_MAX, from) < 0) return false;
        if (PyDict_CheckExact(to) && PyDict_Update(to, from) < 0) return false;
    }
    return true;
}

static Py_ssize_t count_holders(PyObject *originals) {
    PyObject *entry;
    Py_ssize_t count = 0;
    for (Py_ssize_t at = 0; PyDict_Next(originals, &at, NULL, &entry);)
        if (tcpy_is_mutable(PyTuple_GetItem(entry, ORIGINAL)))
            count += Py_REFCNT(PyTuple_GetItem(entry, ORIGINAL));
    return count;
}

// NULL if it stands for nothing. Without memory it is left in place, which does no harm.
static PyObject *original_get(PyObject *originals, PyObject *item) {
    PyObject *address = PyLong_FromVoidPtr(item);
    PyObject *entry = address ? PyDict_GetItem(originals, address) : NULL;
    Py_XDECREF(address);
    return entry ? PyTuple_GetItem(entry, ORIGINAL) : NULL;
}

static void swap_out(PyObject *originals) {
    PyObject *type, *value, *traceback, *entry, *key, *item;
    PyErr_Fetch(&type, &value, &traceback);
    for (Py_ssize_t at = 0; PyDict_Next(originals, &at, NULL, &entry);) {
        PyObject *x = PyTuple_GetItem(entry, ORIGINAL);
        for (Py_ssize_t i = 0; PyList_CheckExact(x) && i < Py_SIZE(x); i++)
            if ((item = original_get(originals, PyList_GetItem(x, i))))
                PyList_SetItem(x, i, Py_NewRef(item));
        for (Py_ssize_t i = 0; PyDict_CheckExact(x) && PyDict_Next(x, &i, &key, &item);)
            if ((item = original_get(originals, item)) && PyDict_SetItem(x, key, item) < 0) break;
    }
    PyErr_Restore(type, value, traceback);
}

PyObject *tcpy_call_with_swapped_items(PyObject *originals, PyObject *callable,
                                       PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames) {
    if (!originals) return PyObject_Vectorcall(callable, args, nargs, kwnames);
    bool ok = swap_in(originals);
    Py_ssize_t holders = count_holders(originals);
    PyObject *result = ok ? PyObject_Vectorcall(callable, args, nargs, kwnames) : NULL;
    if (!result || count_holders(originals) <= holders) swap_out(originals);
    return result;
}
