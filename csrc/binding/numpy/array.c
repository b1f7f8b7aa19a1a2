#include "binding/numpy/array.h"

#include "binding/basics/dtypes.h"
#include "binding/values/ndarray.h"

PyTypeObject *tcpy_array_type;

tcpy_extents tcpy_extents_of(PyObject *object) {
    tcpy_extents out;
    PyObject *view = tcpy_is_array(object) ? ((tcpy_array *)object)->ndarray : object;
    if (view) {
        PyArrayObject *x = (PyArrayObject *)view;
        out = (tcpy_extents){PyArray_NDIM(x), (int)PyArray_ITEMSIZE(x), PyArray_DIMS(x), 0};
    } else {
        const tc_tensor *x = tcpy_tensor_get(((tcpy_array *)object)->tensor);
        out = (tcpy_extents){x->ndim, tc_itemsize(x->dtype), x->shape, 0};
    }
    out.size = tc_dims_product(out.shape, out.ndim);
    return out;
}

bool tcpy_dtype_suits_device(PyArray_Descr *descr) {
    int type = descr->type_num;
    // A tensor would turn long long into long, whose dtype is equal but whose scalars are not.
    bool is_number = type <= NPY_ULONG || type == NPY_FLOAT || type == NPY_DOUBLE ||
                     type == NPY_CFLOAT || type == NPY_CDOUBLE || type == NPY_HALF;
    return is_number && PyDataType_ISNOTSWAPPED(descr) && !PyDataType_METADATA(descr);
}

bool tcpy_suits_device(PyArrayObject *array, bool in_place) {
    if (!tcpy_dtype_suits_device(PyArray_DESCR(array)) || PyArray_NDIM(array) > TC_MAX_DIMS)
        return false;
    if (!in_place) return true;
    int64_t places = (int64_t)(uintptr_t)PyArray_DATA(array);
    for (int axis = 0; axis < PyArray_NDIM(array); axis++)
        places |= PyArray_STRIDE(array, axis);
    return (places & (PyArray_ITEMSIZE(array) - 1)) == 0;
}

PyObject *tcpy_array_new(tcpy_buffer *buffer, PyObject *view, tcpy_array *source) {
    tcpy_array *array = PyObject_Malloc(sizeof *array);
    if (!array) return PyErr_NoMemory();
    bool is_tensor = tcpy_is_tensor(view);
    *array = (tcpy_array){.buffer = buffer};
    *(is_tensor ? &array->tensor : &array->ndarray) = Py_NewRef(view);
    if (source) array->owner = Py_NewRef(source->owner ? source->owner : (PyObject *)source);
    buffer->references++;
    buffer->own_references += !is_tensor;
    return PyObject_Init((PyObject *)array, tcpy_array_type);
}

void tcpy_array_dealloc(PyObject *self) {
    tcpy_array *array = (tcpy_array *)self;
    if (array->weak_references) PyObject_ClearWeakRefs(self);
    array->buffer->own_references -= array->ndarray != NULL;
    Py_XDECREF(array->ndarray);
    Py_XDECREF(array->tensor);
    tcpy_buffer_release(array->buffer);
    Py_XDECREF(array->owner);
    PyObject_Free(self);
    Py_DECREF((PyObject *)tcpy_array_type);
}

PyObject *tcpy_array_ndarray_get(tcpy_array *array) {
    tcpy_buffer *buffer = array->buffer;
    if (array->ndarray) return array->ndarray;
    if (!tcpy_buffer_add_host(buffer)) return NULL;
    const tc_tensor *x = tcpy_tensor_get(array->tensor);
    PyObject *view = tcpy_ndarray_wrap(buffer->data + x->offset, x->dtype, x->ndim, x->shape,
                                       x->strides, !x->readonly);
    if (!view || PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(buffer->host)) < 0 ||
        array->ndarray) {
        Py_XDECREF(view);
        return PyErr_Occurred() ? NULL : array->ndarray;
    }
    buffer->own_references++;
    return array->ndarray = view;
}

static bool is_same_view(const tc_tensor *a, const tc_tensor *b) {
    size_t nbytes = (size_t)a->ndim * sizeof(int64_t);
    return a->dtype == b->dtype && a->ndim == b->ndim && memcmp(a->shape, b->shape, nbytes) == 0 &&
           memcmp(a->strides, b->strides, nbytes) == 0;
}

// Whoever has had the ndarray may have assigned its shape, strides, dtype or flags.
PyObject *tcpy_array_tensor_get(tcpy_array *array) {
    PyArrayObject *view = (PyArrayObject *)array->ndarray;
    if (!view) return array->tensor;
    tc_tensor x = {.offset = PyArray_BYTES(view) - array->buffer->data, .ndim = PyArray_NDIM(view)};
    if (!tcpy_suits_device(view, true) || x.offset % PyArray_ITEMSIZE(view) != 0)
        return PyErr_Format(tcpy_not_supported_error, "a tensor cannot have this layout");
    if (!tcpy_buffer_add_storage(array->buffer) || !tcpy_find_dtype(PyArray_DESCR(view), &x.dtype))
        return NULL;
    for (int axis = 0; axis < x.ndim; axis++) {
        x.shape[axis] = PyArray_DIM(view, axis);
        x.strides[axis] = PyArray_STRIDE(view, axis) / PyArray_ITEMSIZE(view);
    }
    if (array->tensor && !is_same_view(tcpy_tensor_get(array->tensor), &x)) Py_CLEAR(array->tensor);
    if (!array->tensor) {
        tc_storage_retain(x.storage = array->buffer->storage);
        if (!(array->tensor = tcpy_wrap_steal(TC_OK, &x))) return NULL;
    }
    ((tcpy_tensor *)array->tensor)->tensor.readonly = !PyArray_ISWRITEABLE(view);
    return array->tensor;
}

void tcpy_array_check_memory(tcpy_array *array) {
    tcpy_buffer *buffer = array->buffer;
    PyArrayObject *view = (PyArrayObject *)array->ndarray;
    buffer->has_lent_address |=
        array->ndarray == buffer->host
            ? PyArray_BYTES(view) != buffer->data || PyArray_NBYTES(view) != buffer->nbytes
            : PyArray_BASE(view) != buffer->host;
}

bool tcpy_array_settle(tcpy_array *array) {
    PyObject *kept = array->ndarray;
    // The owner's own count says it already.
    if (kept != array->buffer->host && Py_REFCNT(kept) > 1) {
        PyObject *fresh = PyArray_View((PyArrayObject *)kept, NULL, NULL);
        if (!fresh) return false;
        kept = array->ndarray;
        array->ndarray = fresh;
        Py_DECREF(kept);
    }
    tcpy_buffer *buffer = array->buffer;
    bool is_kept = buffer->host && Py_REFCNT(buffer->host) > buffer->own_references;
    return buffer->valid == TCPY_ON_HOST || !is_kept || tcpy_buffer_to_host(buffer, true);
}

PyObject *tcpy_array_lend(tcpy_array *array) {
    PyObject *view = tcpy_array_ndarray_get(array);
    PyObject *lent = view ? PyArray_View((PyArrayObject *)view, NULL, NULL) : NULL;
    if (lent && !tcpy_buffer_to_host(array->buffer, true)) Py_CLEAR(lent);
    return lent;
}
