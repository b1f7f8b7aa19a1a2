#include "binding/numpy/shortcuts.h"

#include <numpy/arrayscalars.h>

enum {
    // NumPy keeps the GIL for so few elements, so no other thread can move an array meanwhile.
    FEW_ELEMENTS = 500,
    SHORT_VECTOR = 4096, // whose product takes less than a launch and a wait
    // Lending a buffer of this size costs little, even if the view is kept.
    SMALL_BUFFER = 1 << 16,
};

static bool is_integer(PyObject *object) {
    return PyLong_CheckExact(object) || PyArray_IsScalar(object, Integer);
}

static bool is_number(PyObject *object) {
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object) ||
           Py_IS_TYPE(object, &PyDoubleArrType_Type) || PyComplex_CheckExact(object) ||
           PyBool_Check(object) || PyArray_IsScalar(object, Number) ||
           PyArray_IsScalar(object, Bool);
}

// NumPy's view of an Array whose side is no further from the host than `side`, or NULL.
static PyObject *view_get(PyObject *object, tcpy_side side) {
    const tcpy_array *array = (tcpy_array *)object;
    bool is_plain = array->buffer->valid <= side && array->buffer->device_calls == 0 &&
                    !tcpy_engine.observer && !tcpy_engine.rates.is_forced;
    return is_plain ? array->ndarray : NULL;
}

static int64_t size_of(PyObject *view) {
    return tc_dims_product(PyArray_DIMS((PyArrayObject *)view),
                           PyArray_NDIM((PyArrayObject *)view));
}

// A number, or NumPy's view of at most so many; otherwise NULL.
static PyObject *small_operand_get(PyObject *object, int64_t most) {
    PyObject *view = tcpy_is_array(object)        ? view_get(object, TCPY_ON_HOST)
                     : PyArray_CheckExact(object) ? object
                                                  : NULL;
    if (!view) return is_number(object) ? object : NULL;
    return PyArray_ISNUMBER((PyArrayObject *)view) && size_of(view) <= most ? view : NULL;
}

typedef enum { ELEMENT, VIEW, SELECTION } key_kind;

static key_kind kind_of(PyObject *view, PyObject *key) {
    bool is_tuple = PyTuple_CheckExact(key);
    Py_ssize_t count = is_tuple ? Py_SIZE(key) : 1;
    key_kind kind = count == PyArray_NDIM((PyArrayObject *)view) ? ELEMENT : VIEW;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *entry = is_tuple ? PyTuple_GetItem(key, i) : key;
        if (PySlice_Check(entry) || entry == Py_None || entry == Py_Ellipsis)
            kind = VIEW;
        else if (!is_integer(entry))
            return SELECTION;
    }
    return kind;
}

static PyObject *wrap_view_steal(PyObject *source, PyObject *view) {
    tcpy_buffer *buffer = ((tcpy_array *)source)->buffer;
    if (!view || !PyArray_CheckExact(view) ||
        (buffer->nbytes <= SMALL_BUFFER && buffer->valid == TCPY_ON_HOST &&
         size_of(view) < tcpy_engine.rates.smallest))
        return view;
    PyObject *array = tcpy_array_new(buffer, view, (tcpy_array *)source);
    Py_DECREF(view);
    return array;
}

bool tcpy_shortcut_read(PyObject *array, PyObject *key, PyObject **out) {
    PyObject *view = view_get(array, TCPY_ON_BOTH);
    key_kind kind = view ? kind_of(view, key) : SELECTION;
    if (kind == SELECTION || (kind == VIEW && !view_get(array, TCPY_ON_HOST))) return false;
    *out = wrap_view_steal(array, PyObject_GetItem(view, key));
    return true;
}

bool tcpy_shortcut_item(PyObject *array, Py_ssize_t position, PyObject **out) {
    PyObject *view = view_get(array, TCPY_ON_HOST);
    if (view) *out = wrap_view_steal(array, PySequence_GetItem(view, position));
    return view != NULL;
}

bool tcpy_shortcut_write(PyObject *array, PyObject *key, PyObject *value, int *out) {
    PyObject *view = view_get(array, TCPY_ON_HOST);
    PyObject *source = view ? small_operand_get(value, FEW_ELEMENTS) : NULL;
    key_kind kind = source ? kind_of(view, key) : SELECTION;
    if (kind == SELECTION) return false;
    if (kind == ELEMENT || size_of(view) <= FEW_ELEMENTS) {
        *out = PyObject_SetItem(view, key, source);
        return true;
    }
    PyObject *target = PyObject_GetItem(view, key);
    bool is_plain = target && size_of(target) <= FEW_ELEMENTS && view_get(array, TCPY_ON_HOST);
    if (is_plain) *out = PyObject_SetItem(target, Py_Ellipsis, source);
    if (!target) PyErr_Clear(); // the whole call will say what is wrong
    Py_XDECREF(target);
    return is_plain;
}

// The result is no larger than an operand, unless they broadcast against each other.
static bool stays_small(PyObject *a, PyObject *b) {
    if (!PyArray_CheckExact(a) || !PyArray_CheckExact(b)) return true;
    return (PyArray_NDIM((PyArrayObject *)a) <= 1 && PyArray_NDIM((PyArrayObject *)b) <= 1) ||
           size_of(a) * size_of(b) <= FEW_ELEMENTS;
}

bool tcpy_shortcut_operator(const tcpy_function *function, PyObject *a, PyObject *b,
                            PyObject **out) {
    if (function->kind != TCPY_ELEMENTWISE && function->kind != TCPY_PRODUCT) return false;
    int64_t most =
        function->kind == TCPY_PRODUCT && !function->writes_first ? SHORT_VECTOR : FEW_ELEMENTS;
    PyObject *args[] = {small_operand_get(a, most), small_operand_get(b, most)};
    if (!args[0] || !args[1] || !stays_small(args[0], args[1])) return false;
    // A result that is large enough to be ours needs the whole call.
    for (int i = 0; i < 2 && function->kind == TCPY_ELEMENTWISE && !function->writes_first; i++)
        if (PyArray_CheckExact(args[i]) && size_of(args[i]) >= tcpy_engine.rates.smallest)
            return false;
    *out = PyObject_Vectorcall(function->host, args, 2, NULL);
    if (*out != args[0]) return true;
    Py_DECREF(*out);
    *out = Py_NewRef(a);
    return true;
}
