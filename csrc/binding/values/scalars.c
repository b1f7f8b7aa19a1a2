#include "binding/values/scalars.h"

#include "binding/basics/callables.h"
#include "core/operators/elementwise.h"

// Another Tensor, which is not a scalar.
static PyObject *duplicate(PyObject *object, bool copies) {
    const tc_tensor *x = tcpy_tensor_get(object);
    tc_tensor result;
    if (copies) return tcpy_wrap_steal(tc_cast(x, x->dtype, &result), &result);
    tc_tensor_share(x, &result);
    return tcpy_wrap_steal(TC_OK, &result);
}

PyObject *tcpy_derive_steal(PyObject *source, PyObject *result) {
    if (!result || result == source) return result;
    if (!tcpy_is_scalar_tensor(source)) return tcpy_mark_view(source, result);
    const tc_tensor *view = tcpy_tensor_get(result);
    if (view->storage != tcpy_tensor_get(source)->storage || view->readonly)
        return tcpy_mark_scalar(result);
    PyObject *copy = duplicate(result, true);
    Py_DECREF(result);
    return tcpy_mark_scalar(copy);
}

PyObject *tcpy_as_array_steal(PyObject *x, bool copies) {
    if (!x || !tcpy_is_scalar_tensor(x)) return x;
    PyObject *array = duplicate(x, copies);
    Py_DECREF(x);
    return array;
}

static PyObject *as_scalar(PyObject *Py_UNUSED(module), PyObject *x) {
    if (!tcpy_is_tensor(x)) return tcpy_wrong_type("_as_scalar", "a Tensor", x);
    if (tcpy_tensor_get(x)->ndim > 0 || tcpy_is_scalar_tensor(x)) return Py_NewRef(x);
    return tcpy_mark_scalar(duplicate(x, false));
}

static PyObject *is_scalar(PyObject *Py_UNUSED(module), PyObject *object) {
    return PyBool_FromLong(tcpy_is_scalar_tensor(object));
}

tcpy_callable tcpy_scalar_callables[] = {
    {{"_as_scalar", as_scalar, METH_O, "A new result as a scalar if it is 0-d, without a copy."},
     false},
    {{"_is_scalar", is_scalar, METH_O, "Whether this is a tensor that acts as NumPy's scalars do."},
     false},
    {{0}, false},
};
