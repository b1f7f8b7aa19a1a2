// Goes through a tape backwards. Most gradients are of a whole variable, and pass from one rule to
// the next right here. tinycuda._gradients.adjoints takes all others.
#include "binding/gradients/hook.h"

#include "binding/basics/callables.h"
#include "binding/gradients/store.h"
#include "core/basics/dtype.h"

static bool check_saved(PyObject *name, PyObject *saved, PyObject *versions) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(saved); i++) {
        PyObject *x = PyTuple_GetItem(saved, i), *version = PyTuple_GetItem(versions, i);
        if (!version) return false;
        if (version == Py_None || !tcpy_is_tensor(x) ||
            tcpy_tensor_get(x)->storage->version == PyLong_AsUnsignedLongLong(version))
            continue;
        PyObject *shape = PyObject_GetAttr(x, tcpy_names.shape);
        if (shape)
            PyErr_Format(PyExc_RuntimeError,
                         "grad: the gradient of %U needs a tensor of shape %R whose memory has "
                         "since been overwritten, or shared with another library; write x = x + y "
                         "instead of x += y, or use a copy",
                         name, shape);
        Py_XDECREF(shape);
        return false;
    }
    return true;
}

// The values that a store holds as a whole, if they are for that very place; or else NULL.
static PyObject *whole_at_get(const tcpy_store *store, PyObject *place) {
    bool is_there = store->whole != Py_None && PyTuple_GetItem(store->whole, 0) == place;
    return is_there ? PyTuple_GetItem(store->whole, 1) : NULL;
}

static void set_whole_steal(tcpy_store *store, PyObject *whole) {
    PyObject *before = store->whole;
    store->whole = whole;
    Py_DECREF(before);
}

// The gradient of an entry's result, or None.
static PyObject *take_gradient(PyObject *entry, bool is_nested) {
    PyObject *part = PyTuple_GetItem(entry, TCPY_ENTRY_RESULT);
    PyObject *adjoint = PyTuple_GetItem(part, TCPY_PART_STORE);
    PyObject *place = PyTuple_GetItem(part, TCPY_PART_PLACE);
    if (PyTuple_GetItem(entry, TCPY_ENTRY_IS_INDEXED) == Py_True)
        return PyObject_CallMethodObjArgs(adjoint, tcpy_names.writable, place, NULL);
    tcpy_store *store = (tcpy_store *)adjoint;
    PyObject *gradient = whole_at_get(store, place);
    if (gradient && tcpy_tensor_get(gradient)->dtype == store->dtype &&
        PyTuple_Size(store->pieces) == 0) {
        Py_INCREF(gradient);
        set_whole_steal(store, Py_NewRef(Py_None));
    } else {
        gradient = PyObject_CallMethodObjArgs(adjoint, tcpy_names.take, place,
                                              PyTuple_GetItem(entry, TCPY_ENTRY_IS_FIRST), NULL);
        if (!gradient || gradient == Py_None) return gradient;
    }
    // It may be another variable's gradient too.
    uint64_t variable = is_nested ? tcpy_variable_in(gradient) : 0;
    PyObject *read_only = tcpy_alias(gradient, variable ? variable : TC_CONSTANT, false);
    Py_DECREF(gradient);
    return read_only;
}

static PyObject *call_rule(PyObject *entry, PyObject *gradient) {
    PyObject *inputs = PyTuple_GetItem(entry, TCPY_ENTRY_INPUTS);
    PyObject *saved = PyTuple_GetItem(entry, TCPY_ENTRY_SAVED);
    if (!check_saved(PyTuple_GetItem(entry, TCPY_ENTRY_NAME), saved,
                     PyTuple_GetItem(entry, TCPY_ENTRY_VERSIONS)))
        return NULL;
    PyObject *wanted = PyTuple_New(PyTuple_Size(inputs));
    for (Py_ssize_t i = 0; wanted && i < PyTuple_Size(inputs); i++)
        PyTuple_SetItem(wanted, i, PyBool_FromLong(PyTuple_GetItem(inputs, i) != Py_None));
    PyObject *first = wanted ? PyTuple_Pack(2, gradient, wanted) : NULL;
    PyObject *arguments = first ? PySequence_Concat(first, saved) : NULL;
    PyObject *given =
        arguments ? PyObject_CallObject(PyTuple_GetItem(entry, TCPY_ENTRY_BACKWARD), arguments)
                  : NULL;
    PyObject *gradients = given ? PySequence_Tuple(given) : NULL;
    Py_XDECREF(given);
    Py_XDECREF(arguments);
    Py_XDECREF(first);
    Py_XDECREF(wanted);
    return gradients;
}

// A tuple with the gradient of each input, which is empty if all are zero.
static PyObject *gradients_of(PyObject *entry, bool is_nested) {
    PyObject *gradient = take_gradient(entry, is_nested);
    if (!gradient) return NULL;
    bool is_zero = gradient == Py_None || PyTuple_GetItem(entry, TCPY_ENTRY_BACKWARD) == Py_None;
    PyObject *gradients = is_zero ? PyTuple_New(0) : call_rule(entry, gradient);
    Py_DECREF(gradient);
    return gradients;
}

static bool is_number(PyObject *object, int64_t number) {
    return object && PyLong_AsLongLong(object) == number;
}

// Whether x has the dtype, device and shape of a place that covers the store. It may raise.
static bool fits_whole(const tc_tensor *x, const tcpy_store *store, PyObject *place) {
    if (x->dtype != store->dtype || tc_tensor_device(x) != store->device ||
        !is_number(PyTuple_GetItem(place, TCPY_PLACE_OFFSET), 0))
        return false;
    PyObject *layout = PyTuple_GetItem(place, TCPY_PLACE_LAYOUT);
    PyObject *size = PyObject_GetAttr(layout, tcpy_names.packed_size);
    PyObject *itemsize = size ? PyObject_GetAttr(layout, tcpy_names.itemsize) : NULL;
    PyObject *shape = itemsize ? PyObject_GetAttr(layout, tcpy_names.shape) : NULL;
    bool fits = shape && is_number(size, store->size) &&
                is_number(itemsize, tc_itemsize(x->dtype)) && PyTuple_Size(shape) == x->ndim;
    for (int axis = 0; fits && axis < x->ndim; axis++)
        fits = is_number(PyTuple_GetItem(shape, axis), x->shape[axis]);
    Py_XDECREF(shape);
    Py_XDECREF(itemsize);
    Py_XDECREF(size);
    return fits;
}

static bool add_gradient(PyObject *name, Py_ssize_t position, PyObject *part, PyObject *given) {
    tcpy_store *store = (tcpy_store *)PyTuple_GetItem(part, TCPY_PART_STORE);
    PyObject *place = PyTuple_GetItem(part, TCPY_PART_PLACE);
    PyObject *before = whole_at_get(store, place);
    // A sum of half floats must be widened.
    bool is_plain = tcpy_is_tensor(given) && store->buffer == Py_None &&
                    (before ? tc_itemsize(store->dtype) > 2 : store->whole == Py_None) &&
                    fits_whole(tcpy_tensor_get(given), store, place);
    if (!is_plain)
        return !PyErr_Occurred() &&
               tcpy_succeeded_steal(PyObject_CallFunction(tcpy_hooks.add_gradient, "OnOO", name,
                                                          position, part, given));
    PyObject *sum = before ? PyNumber_Add(before, given) : Py_NewRef(given);
    PyObject *whole = sum ? PyTuple_Pack(2, place, sum) : NULL;
    Py_XDECREF(sum);
    if (whole) set_whole_steal(store, whole);
    return whole != NULL;
}

static bool propagate_entry_steal(PyObject *entry, bool is_nested) {
    PyObject *name = Py_NewRef(PyTuple_GetItem(entry, TCPY_ENTRY_NAME));
    PyObject *inputs = Py_NewRef(PyTuple_GetItem(entry, TCPY_ENTRY_INPUTS));
    PyObject *gradients = gradients_of(entry, is_nested);
    Py_DECREF(entry); // and so its saved tensors, before any more memory is taken
    bool ok = gradients != NULL;
    for (Py_ssize_t i = 0; ok && i < PyTuple_Size(gradients); i++) {
        PyObject *given = PyTuple_GetItem(gradients, i), *part = PyTuple_GetItem(inputs, i);
        ok = part && (given == Py_None || part == Py_None || add_gradient(name, i, part, given));
    }
    Py_XDECREF(gradients);
    Py_DECREF(inputs);
    Py_DECREF(name);
    return ok;
}

static PyObject *propagate(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *steps;
    int is_nested;
    if (!PyArg_ParseTuple(args, "O!p", &PyList_Type, &steps, &is_nested)) return NULL;
    for (Py_ssize_t count; (count = PyList_Size(steps)) > 0;) {
        PyObject *step = Py_NewRef(PyList_GetItem(steps, count - 1));
        bool ok = PyList_SetSlice(steps, count - 1, count, NULL) == 0;
        if (ok && Py_IS_TYPE(step, (PyTypeObject *)tcpy_hooks.Entry)) {
            ok = propagate_entry_steal(step, is_nested);
        } else {
            ok = ok &&
                 tcpy_succeeded_steal(PyObject_CallMethodObjArgs(step, tcpy_names.propagate, NULL));
            Py_DECREF(step);
        }
        if (!ok) return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *check_versions(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *name, *saved, *versions;
    if (!PyArg_ParseTuple(args, "UO!O!", &name, &PyTuple_Type, &saved, &PyTuple_Type, &versions))
        return NULL;
    return check_saved(name, saved, versions) ? Py_NewRef(Py_None) : NULL;
}

tcpy_callable tcpy_backward_callables[] = {
    TCPY_PRIVATE("_propagate", propagate, "See tinycuda._gradients.tape.propagate."),
    TCPY_PRIVATE("_check_saved", check_versions, "Raise if a tensor has another version by now."),
    {{0}, false},
};
