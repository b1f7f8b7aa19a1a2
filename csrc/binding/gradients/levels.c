#include "binding/gradients/levels.h"

#include "binding/basics/callables.h"
#include "binding/gradients/store.h"

// Equal keys mean the same place, in a store of the same dtype.
static PyObject *key_of_place(const tc_tensor *x, const tcpy_store *store) {
    int64_t words[3 + 2 * TC_MAX_DIMS] = {x->dtype, x->offset - store->start, store->dtype};
    for (int axis = 0; axis < x->ndim; axis++) {
        words[3 + 2 * axis] = x->shape[axis];
        words[4 + 2 * axis] = x->shape[axis] > 1 ? x->strides[axis] : 0;
    }
    return PyBytes_FromStringAndSize((char *)words, (3 + 2 * x->ndim) * 8L);
}

PyObject *tcpy_part_of(PyObject *stores, PyObject *exempt, PyObject *name, PyObject *object) {
    uint64_t variable = tcpy_variable_in(object);
    if (!variable) Py_RETURN_NONE;
    PyObject *number = PyLong_FromUnsignedLongLong(variable);
    int is_exempt = number ? PySet_Contains(exempt, number) : -1;
    PyObject *store = is_exempt ? NULL : Py_XNewRef(PyDict_GetItem(stores, number));
    Py_XDECREF(number);
    if (!store) return is_exempt < 0 ? NULL : Py_NewRef(Py_None);
    PyObject *key = key_of_place(tcpy_tensor_get(object), (tcpy_store *)store);
    PyObject *place = key ? Py_XNewRef(PyDict_GetItem(tcpy_hooks.places, key)) : NULL;
    if (key && !place)
        place = PyObject_CallFunctionObjArgs(tcpy_hooks.find_place, name, object, store, key, NULL);
    PyObject *part =
        place ? tcpy_named_tuple_new(tcpy_hooks.Part, 2, (PyObject *[]){store, place}) : NULL;
    Py_XDECREF(key);
    Py_XDECREF(place);
    Py_DECREF(store);
    return part;
}

static bool forget(PyObject *level, const uint64_t *variables, int count) {
    PyObject *stores = PyObject_GetAttr(level, tcpy_names.stores);
    bool ok = stores != NULL;
    for (int i = 0; ok && i < count; i++) {
        PyObject *number = PyLong_FromUnsignedLongLong(variables[i]);
        ok = number && (!PyDict_GetItem(stores, number) || PyDict_DelItem(stores, number) == 0);
        Py_XDECREF(number);
    }
    Py_XDECREF(stores);
    return ok;
}

bool tcpy_forget_abandoned(void) {
    uint64_t variables[TC_MAX_ABANDONED];
    int count = tc_storage_take_abandoned(variables);
    if (count == 0) return true;
    // A copy, since freeing a tensor may let another thread run.
    PyObject *levels = PySequence_List(tcpy_hooks.open_levels);
    bool ok = levels != NULL;
    for (Py_ssize_t i = 0; ok && i < PyList_Size(levels); i++)
        ok = forget(PyList_GetItem(levels, i), variables, count);
    Py_XDECREF(levels);
    return ok;
}

// These three give -1 after an error.
static int holds(PyObject *owner, PyObject *attribute, PyObject *item) {
    PyObject *container = PyObject_GetAttr(owner, attribute);
    int found = container ? PySequence_Contains(container, item) : -1;
    Py_XDECREF(container);
    return found;
}

static int traces(PyObject *level, PyObject *number) {
    int is_known = holds(level, tcpy_names.stores, number);
    if (is_known <= 0) return is_known;
    int is_paused = holds(tcpy_hooks.this_thread, tcpy_names.paused, level);
    return is_paused < 0 ? -1 : !is_paused;
}

static int is_live(PyObject *number) {
    int is_exempt = holds(tcpy_hooks.this_thread, tcpy_names.exempt, number);
    if (is_exempt) return is_exempt < 0 ? -1 : 0;
    PyObject *levels = PySequence_List(tcpy_hooks.open_levels);
    int found = levels ? 0 : -1;
    for (Py_ssize_t i = 0; !found && i < PyList_Size(levels); i++)
        found = traces(PyList_GetItem(levels, i), number);
    Py_XDECREF(levels);
    return found;
}

static PyObject *answer_is_live(PyObject *Py_UNUSED(module), PyObject *number) {
    int found = tc_is_tracing ? is_live(number) : 0;
    return found < 0 ? NULL : PyBool_FromLong(found);
}

static PyObject *is_traced(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs) {
    int found = 0;
    for (Py_ssize_t i = 0; tc_is_tracing && !found && i < nargs; i++) {
        uint64_t variable = tcpy_variable_in(args[i]);
        if (!variable) continue;
        PyObject *number = PyLong_FromUnsignedLongLong(variable);
        found = number ? is_live(number) : -1;
        Py_XDECREF(number);
    }
    return found < 0 ? NULL : PyBool_FromLong(found);
}

static PyObject *part_of(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *stores, *exempt, *name, *object;
    if (!PyArg_ParseTuple(args, "O!OUO", &PyDict_Type, &stores, &exempt, &name, &object))
        return NULL;
    return tcpy_part_of(stores, exempt, name, object);
}

static PyObject *forget_abandoned(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return tcpy_forget_abandoned() ? Py_NewRef(Py_None) : NULL;
}

tcpy_callable tcpy_level_callables[] = {
    {{"_is_live", answer_is_live, METH_O, "Whether a level traces the variable of that number."},
     false},
    {{"_is_traced", (PyCFunction)(void (*)(void))is_traced, METH_FASTCALL,
      "Whether a derivative is being taken with respect to any of the arguments."},
     false},
    TCPY_PRIVATE("_part_of", part_of, "See tinycuda._gradients.levels.Level.part_of."),
    TCPY_PRIVATE("_forget_abandoned", forget_abandoned, "Drop the variables that nobody holds."),
    {{0}, false},
};
