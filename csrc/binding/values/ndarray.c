#include "binding/values/ndarray.h"

#include "binding/basics/dtypes.h"
#include "binding/basics/tensor.h"
#include "core/operators/transfer.h"
#include "core/tensor/trace.h"

_Static_assert(sizeof(npy_intp) == sizeof(int64_t), "shapes pass to NumPy as they are");

// The last release may come from any thread, or after Python has gone.
static void release_array(void *array) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)array);
    PyGILState_Release(state);
}

static bool is_shareable(PyArrayObject *array) {
    for (int axis = 0; axis < PyArray_NDIM(array); axis++)
        if (PyArray_DIM(array, axis) > 1 && PyArray_STRIDE(array, axis) % PyArray_ITEMSIZE(array))
            return false;
    return PyArray_ISALIGNED(array) && PyArray_ISNOTSWAPPED(array);
}

static PyObject *share_array(PyArrayObject *array, tc_dtype dtype) {
    tc_tensor x = {
        .dtype = dtype, .ndim = PyArray_NDIM(array), .readonly = !PyArray_ISWRITEABLE(array)};
    for (int axis = 0; axis < x.ndim; axis++) {
        x.shape[axis] = PyArray_DIM(array, axis);
        x.strides[axis] = PyArray_STRIDE(array, axis) / tc_itemsize(dtype);
    }
    int64_t low = 0, high = 0;
    if (tc_tensor_numel(&x) > 0) tc_tensor_span(&x, &low, &high);
    Py_INCREF((PyObject *)array);
    tc_status status =
        tc_storage_import(tc_cpu, PyArray_BYTES(array) + low, high - low, tc_itemsize(dtype),
                          release_array, array, &x.storage, &x.offset);
    if (status != TC_OK) Py_DECREF((PyObject *)array);
    x.offset -= low;
    return tcpy_wrap_steal(status, &x);
}

// After NumPy has failed: if it lacked memory, gives it the CPU pool's cache for a second try.
static bool made_room(void) {
    if (!PyErr_ExceptionMatches(PyExc_MemoryError)) return false;
    PyErr_Clear();
    tc_pool_trim(tc_cpu->pool);
    return true;
}

static PyArrayObject *new_like(PyArrayObject *array, PyArray_Descr *descr) {
    Py_INCREF((PyObject *)descr);
    return (PyArrayObject *)PyArray_NewLikeArray(array, NPY_KEEPORDER, descr, 0);
}

PyObject *tcpy_tensor_from_ndarray(const char *name, PyArrayObject *array, tc_copy_mode copy) {
    tc_dtype dtype;
    if (!tcpy_require_dtype(name, PyArray_DESCR(array), &dtype)) return NULL;
    if (PyArray_NDIM(array) > TC_MAX_DIMS)
        return PyErr_Format(PyExc_ValueError,
                            "%s: the array has %d dimensions, but a tensor has at most %d", name,
                            PyArray_NDIM(array), TC_MAX_DIMS);
    if (is_shareable(array)) {
        PyObject *shared = share_array(array, dtype);
        if (shared) ((tcpy_tensor *)shared)->owner = Py_NewRef((PyObject *)array);
        return shared;
    }
    if (copy == TC_COPY_NEVER)
        return PyErr_Format(PyExc_ValueError,
                            "%s: a misaligned or byte-swapped array needs a copy, but copy=False",
                            name);

    PyArray_Descr *descr = tcpy_descr_get(dtype);
    if (!descr) return NULL;
    PyArrayObject *native = new_like(array, descr);
    if (!native && made_room()) native = new_like(array, descr);
    PyObject *result =
        native && PyArray_CopyInto(native, array) == 0 ? share_array(native, dtype) : NULL;
    Py_XDECREF((PyObject *)native);
    return result;
}

static PyObject *new_array(tc_dtype dtype, int ndim, const int64_t *shape, const npy_intp *strides,
                           char *data, int flags) {
    PyArray_Descr *descr = tcpy_descr_get(dtype);
    if (!descr) return NULL;
    Py_INCREF((PyObject *)descr);
    return PyArray_NewFromDescr(&PyArray_Type, descr, ndim, shape, strides, data, flags, NULL);
}

PyObject *tcpy_ndarray_copy(const char *name, const tc_tensor *x) {
    PyObject *array = new_array(x->dtype, x->ndim, x->shape, NULL, NULL, 0);
    if (!array && made_room()) array = new_array(x->dtype, x->ndim, x->shape, NULL, NULL, 0);
    if (array && !tcpy_ok(tc_read(name, x, PyArray_DATA((PyArrayObject *)array)))) Py_CLEAR(array);
    return array;
}

PyObject *tcpy_ndarray_wrap(char *data, tc_dtype dtype, int ndim, const int64_t *shape,
                            const int64_t *strides, bool writable) {
    npy_intp byte_strides[TC_MAX_DIMS];
    for (int axis = 0; axis < ndim; axis++)
        byte_strides[axis] = strides[axis] * tc_itemsize(dtype);
    return new_array(dtype, ndim, shape, byte_strides, data, writable ? NPY_ARRAY_WRITEABLE : 0);
}

static const char export_name[] = "tinycuda.storage";

static void end_export(PyObject *capsule) {
    tc_storage *storage = PyCapsule_GetPointer(capsule, export_name);
    tc_storage_end_export(storage);
    tc_storage_release(storage);
}

PyObject *tcpy_ndarray_share(const tc_tensor *x) {
    if (tc_tensor_numel(x) == 0) return tcpy_ndarray_copy("__array__", x);
    char *data;
    if (!tcpy_ok(tc_check_untraced("a conversion to NumPy", x)) ||
        !tcpy_ok(tc_tensor_access(x, TC_ACCESS_EXPORT, &data)))
        return NULL;
    PyObject *owner = PyCapsule_New(x->storage, export_name, end_export);
    if (!owner) {
        tc_storage_end_export(x->storage);
        return NULL;
    }
    tc_storage_retain(x->storage);

    PyObject *array =
        tcpy_ndarray_wrap(data, x->dtype, x->ndim, x->shape, x->strides, !x->readonly);
    if (!array)
        Py_DECREF(owner);
    else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0)
        Py_CLEAR(array);
    return array;
}
