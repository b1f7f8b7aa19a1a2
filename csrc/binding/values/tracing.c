#include "binding/values/tracing.h"

#include "binding/basics/callables.h"
#include "binding/values/scalars.h"

PyObject *tcpy_hook;

static PyObject *locate(PyObject *Py_UNUSED(module), PyObject *object) {
    if (!tcpy_is_tensor(object)) return tcpy_wrong_type("_locate", "a Tensor", object);
    const tc_tensor *x = tcpy_tensor_get(object);
    const tc_storage *storage = x->storage;
    return Py_BuildValue("kllkkNN", tc_variable_of(x->variable, storage), x->offset,
                         storage->nbytes, storage->serial, storage->version,
                         PyBool_FromLong(tc_storage_is_exposed(storage)),
                         PyBool_FromLong(x->readonly));
}

static PyObject *variable_of(PyObject *Py_UNUSED(module), PyObject *object) {
    return PyLong_FromUnsignedLongLong(tcpy_variable_in(object));
}

static PyObject *last_serial(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return PyLong_FromUnsignedLongLong(tc_storage_last_serial());
}

PyObject *tcpy_alias(PyObject *x, uint64_t variable, bool writable) {
    tc_tensor view;
    tc_tensor_share(tcpy_tensor_get(x), &view);
    view.variable = variable;
    view.readonly |= !writable;
    PyObject *result = tcpy_wrap_steal(TC_OK, &view);
    return tcpy_is_scalar_tensor(x) ? tcpy_mark_scalar(result) : result;
}

static PyObject *alias(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object;
    unsigned long long variable = TC_CONSTANT;
    int writable = false;
    if (!PyArg_ParseTuple(args, "O!|Kp", tcpy_tensor_type, &object, &variable, &writable))
        return NULL;
    return tcpy_alias(object, variable, writable);
}

tcpy_callable tcpy_tracing_callables[] = {
    {{"_locate", locate, METH_O, "The fields of a tinycuda._gradients.levels.Location."}, false},
    {{"_variable_of", variable_of, METH_O, "A tensor's variable; 0 for anything else."}, false},
    TCPY_PRIVATE("_last_serial", last_serial, "Storages that are made later have greater ones."),
    TCPY_PRIVATE("_alias", alias, "A view with a number of its own; by default a constant one."),
    {{0}, false},
};
