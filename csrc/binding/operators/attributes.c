// A Tensor's attributes.
#include "binding/basics/callables.h"
#include "binding/basics/device.h"
#include "binding/basics/dtypes.h"
#include "binding/operators/views.h"
#include "binding/values/operands.h"
#include "binding/values/scalars.h"

static PyObject *scaled_tuple(int count, const int64_t *values, int64_t scale) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i] * scale);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    const tc_tensor *x = tcpy_tensor_get(self);
    return scaled_tuple(x->ndim, x->shape, 1);
}

static PyObject *get_strides(PyObject *self, void *Py_UNUSED(closure)) {
    const tc_tensor *x = tcpy_tensor_get(self);
    return scaled_tuple(x->ndim, x->strides, tc_itemsize(x->dtype));
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_XNewRef((PyObject *)tcpy_descr_get(tcpy_tensor_get(self)->dtype));
}

static PyObject *get_ndim(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(tcpy_tensor_get(self)->ndim);
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(tc_tensor_numel(tcpy_tensor_get(self)));
}

static PyObject *get_itemsize(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(tc_itemsize(tcpy_tensor_get(self)->dtype));
}

static PyObject *get_nbytes(PyObject *self, void *Py_UNUSED(closure)) {
    const tc_tensor *x = tcpy_tensor_get(self);
    return PyLong_FromLongLong(tc_tensor_numel(x) * tc_itemsize(x->dtype));
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return tcpy_device_new(tc_tensor_device(tcpy_tensor_get(self)));
}

static PyObject *get_is_cuda(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(tc_tensor_device(tcpy_tensor_get(self)) != tc_cpu);
}

static PyObject *get_transpose(PyObject *self, void *Py_UNUSED(closure)) {
    tc_tensor result;
    return tcpy_derive_steal(
        self, tcpy_wrap_steal(tcpy_reverse_axes(tcpy_tensor_get(self), &result), &result));
}

typedef PyObject *(*view_function)(PyObject *x);

static PyObject *get_view(PyObject *self, void *function) {
    return tcpy_derive_steal(self, ((view_function)function)(self));
}

static int set_view(PyObject *self, PyObject *value, void *function) {
    if (!value) {
        PyErr_SetString(PyExc_AttributeError, "cannot delete a part of a tensor");
        return -1;
    }
    PyObject *view = ((view_function)function)(self);
    bool ok = view && tcpy_assign("assignment", tcpy_tensor_get(view), value);
    Py_XDECREF(view);
    return ok ? 0 : -1;
}

static PyGetSetDef attributes[] = {
    {"shape", get_shape, NULL, "The length of each axis.", NULL},
    {"strides", get_strides, NULL, "The step along each axis, in bytes.", NULL},
    {"dtype", get_dtype, NULL, "The NumPy dtype of the elements.", NULL},
    {"ndim", get_ndim, NULL, "The number of axes.", NULL},
    {"size", get_size, NULL, "The number of elements.", NULL},
    {"itemsize", get_itemsize, NULL, "The bytes in one element.", NULL},
    {"nbytes", get_nbytes, NULL, "size * itemsize.", NULL},
    {"device", get_device, NULL, "Where the elements live.", NULL},
    {"is_cuda", get_is_cuda, NULL, "Whether the elements live on a GPU.", NULL},
    {"T", get_transpose, NULL, "A view with the axes reversed.", NULL},
    {"mT", get_view, NULL, "A view with the last two axes swapped.", tcpy_matrix_transpose},
    {"real", get_view, set_view, "A view of the real parts.", tcpy_real},
    {"imag", get_view, set_view, "A view of the imaginary parts.", tcpy_imag},
    {0},
};

const PyType_Slot tcpy_attribute_slots[] = {{Py_tp_getset, attributes}, {0}};
