// A Tensor's life, and its attributes.
#include "binding/tensor.h"

#include <structmember.h>

#include "binding/arguments.h"
#include "binding/device.h"
#include "binding/dtypes.h"
#include "binding/operands.h"
#include "binding/scalars.h"
#include "core/dims.h"
#include "core/poison.h"

PyTypeObject *tcpy_tensor_type;

// Most results die within a few operators, so their memory is kept for the next ones.
enum { MAX_SPARES = 128 };
static tcpy_tensor *spares[MAX_SPARES];
static int nspares;

PyObject *tcpy_wrap_steal(tc_status status, tc_tensor *result) {
    if (status != TC_OK) return tcpy_raise(status);
    tcpy_tensor *object = nspares ? spares[--nspares] : PyObject_Malloc(sizeof *object);
    if (!object) {
        tc_tensor_clear(result);
        return PyErr_NoMemory();
    }
    object->weak_references = NULL;
    object->is_scalar = object->has_lent_buffer = false;
    // Not by assignment, which would copy the room for all the unused dimensions too.
    memcpy(&object->tensor, result, offsetof(tc_tensor, shape));
    tc_dims_copy(object->tensor.shape, result->shape, result->ndim);
    tc_dims_copy(object->tensor.strides, result->strides, result->ndim);
    return PyObject_Init(&object->base, tcpy_tensor_type);
}

static void tensor_dealloc(PyObject *self) {
    tcpy_tensor *object = (tcpy_tensor *)self;
    if (object->weak_references) PyObject_ClearWeakRefs(self);
    if (object->has_lent_buffer) tc_storage_end_export(object->tensor.storage);
    tc_tensor_clear(&object->tensor);
    if (TC_RECYCLES_RECORDS && nspares < MAX_SPARES)
        spares[nspares++] = object;
    else
        PyObject_Free(object);
    Py_DECREF(tcpy_tensor_type);
}

static PyObject *tensor_new(PyTypeObject *Py_UNUSED(type), PyObject *Py_UNUSED(args),
                            PyObject *Py_UNUSED(kwargs)) {
    return PyErr_Format(PyExc_TypeError, "Tensor has no constructor; use asarray, tensor or empty");
}

bool tcpy_read_out(const char *name, PyObject *object, PyObject **out) {
    if (object && PyTuple_CheckExact(object) && Py_SIZE(object) == 1)
        object = PyTuple_GetItem(object, 0);
    *out = tcpy_is_given(object) ? object : NULL;
    if (!*out || tcpy_is_tensor(object)) return true;
    tcpy_wrong_type(name, "a Tensor for out", object);
    return false;
}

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

static PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(tcpy_tensor, weak_references), READONLY, NULL},
    {0},
};

const PyType_Slot tcpy_tensor_slots[] = {
    {Py_tp_doc, "An n-dimensional array on the CPU or a GPU, with NumPy's semantics.\n\n"
                "Make one with asarray, tensor or a creation function such as zeros."},
    {Py_tp_new, tensor_new},
    {Py_tp_dealloc, tensor_dealloc},
    {Py_tp_getset, attributes},
    {Py_tp_members, members},
    {0},
};
