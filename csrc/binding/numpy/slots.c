#include "binding/numpy/slots.h"

#include <structmember.h>

#include "binding/basics/callables.h"
#include "binding/basics/dtypes.h"
#include "binding/numpy/function.h"
#include "binding/numpy/guards.h"
#include "binding/numpy/shortcuts.h"

// The slot, the name in the module `operator`, and how many operands there are.
// clang-format off
#define OPERATORS(X) \
    X(nb_add, add, 2) X(nb_inplace_add, iadd, 2) \
    X(nb_subtract, sub, 2) X(nb_inplace_subtract, isub, 2) \
    X(nb_multiply, mul, 2) X(nb_inplace_multiply, imul, 2) \
    X(nb_true_divide, truediv, 2) X(nb_inplace_true_divide, itruediv, 2) \
    X(nb_floor_divide, floordiv, 2) X(nb_inplace_floor_divide, ifloordiv, 2) \
    X(nb_remainder, mod, 2) X(nb_inplace_remainder, imod, 2) \
    X(nb_lshift, lshift, 2) X(nb_inplace_lshift, ilshift, 2) \
    X(nb_rshift, rshift, 2) X(nb_inplace_rshift, irshift, 2) \
    X(nb_and, and_, 2) X(nb_inplace_and, iand, 2) \
    X(nb_or, or_, 2) X(nb_inplace_or, ior, 2) \
    X(nb_xor, xor, 2) X(nb_inplace_xor, ixor, 2) \
    X(nb_matrix_multiply, matmul, 2) X(nb_inplace_matrix_multiply, imatmul, 2) \
    X(nb_power, pow, 3) X(nb_inplace_power, ipow, 3) \
    X(nb_divmod, divmod, 2) \
    X(nb_negative, neg, 1) X(nb_positive, pos, 1) X(nb_absolute, abs, 1) X(nb_invert, invert, 1)

// Comparisons are in the order of Py_LT and the rest.
#define X(slot, name, arity) OP_##name,
enum { OP_lt, OP_le, OP_eq, OP_ne, OP_gt, OP_ge, OP_getitem, OP_setitem, OPERATORS(X) OPERATOR_COUNT };
#undef X

#define X(slot, name, arity) #name,
static const char *const operator_names[OPERATOR_COUNT] = {
    "lt", "le", "eq", "ne", "gt", "ge", "getitem", "setitem", OPERATORS(X)};
#undef X
// clang-format on

static tcpy_function *operators[OPERATOR_COUNT];

static PyObject *apply(int op, Py_ssize_t count, PyObject *a, PyObject *b, PyObject *c) {
    return tcpy_dispatch(operators[op], (PyObject *[]){a, b, c}, count, NULL);
}

static PyObject *apply_to_two(int op, PyObject *a, PyObject *b) {
    PyObject *result = NULL;
    return tcpy_shortcut_operator(operators[op], a, b, &result) ? result : apply(op, 2, a, b, NULL);
}

#define SLOT_1(name)                                                                               \
    static PyObject *slot_##name(PyObject *a) { return apply(OP_##name, 1, a, NULL, NULL); }
#define SLOT_2(name)                                                                               \
    static PyObject *slot_##name(PyObject *a, PyObject *b) { return apply_to_two(OP_##name, a, b); }
#define SLOT_3(name)                                                                               \
    static PyObject *slot_##name(PyObject *a, PyObject *b, PyObject *modulus) {                    \
        return modulus == Py_None ? apply_to_two(OP_##name, a, b) : Py_NewRef(Py_NotImplemented);  \
    }
#define X(slot, name, arity) SLOT_##arity(name)
OPERATORS(X)
#undef X

static PyObject *compare(PyObject *a, PyObject *b, int op) { return apply_to_two(op, a, b); }

static PyObject *get_subscript(PyObject *self, PyObject *key) {
    PyObject *result = NULL;
    return tcpy_shortcut_read(self, key, &result) ? result : apply(OP_getitem, 2, self, key, NULL);
}

static int set_subscript(PyObject *self, PyObject *key, PyObject *value) {
    if (!value) {
        PyErr_SetString(PyExc_ValueError, "cannot delete array elements");
        return -1;
    }
    int status = 0;
    if (tcpy_shortcut_write(self, key, value, &status)) return status;
    PyObject *none = apply(OP_setitem, 3, self, key, value);
    Py_XDECREF(none);
    return none ? 0 : -1;
}

static Py_ssize_t length(PyObject *self) {
    tcpy_extents extents = tcpy_extents_of(self);
    if (extents.ndim > 0) return extents.shape[0];
    PyErr_SetString(PyExc_TypeError, "len() of unsized object");
    return -1;
}

static PyObject *get_item(PyObject *self, Py_ssize_t position) {
    PyObject *item = NULL;
    if (position >= 0 && tcpy_shortcut_item(self, position, &item)) return item;
    // Iteration ends at this error, which must not cost a move.
    tcpy_extents extents = tcpy_extents_of(self);
    if (extents.ndim > 0 && (position < 0 || position >= extents.shape[0]))
        return PyErr_Format(PyExc_IndexError, "index %zd is out of bounds for axis 0 with size %zd",
                            position, extents.shape[0]);
    PyObject *key = PyLong_FromSsize_t(position);
    item = key ? get_subscript(self, key) : NULL;
    Py_XDECREF(key);
    return item;
}

static PyObject *iterate(PyObject *self) {
    if (tcpy_extents_of(self).ndim > 0) return PySeqIter_New(self);
    return PyErr_Format(PyExc_TypeError, "iteration over a 0-d array");
}

static int get_buffer(PyObject *self, Py_buffer *buffer, int flags) {
    PyObject *lent = tcpy_array_lend((tcpy_array *)self);
    buffer->obj = NULL;
    int status = lent ? PyObject_GetBuffer(lent, buffer, flags) : -1;
    Py_XDECREF(lent);
    return status;
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(name)) {
    tcpy_extents extents = tcpy_extents_of(self);
    return PyArray_IntTupleFromIntp(extents.ndim, extents.shape);
}

static PyObject *get_ndim(PyObject *self, void *Py_UNUSED(name)) {
    return PyLong_FromLong(tcpy_extents_of(self).ndim);
}
static PyObject *get_size(PyObject *self, void *Py_UNUSED(name)) {
    return PyLong_FromLong(tcpy_extents_of(self).size);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(name)) {
    const tcpy_array *array = (tcpy_array *)self;
    return Py_XNewRef((PyObject *)(array->ndarray
                                       ? PyArray_DESCR((PyArrayObject *)array->ndarray)
                                       : tcpy_descr_get(tcpy_tensor_get(array->tensor)->dtype)));
}

static PyObject *get_base(PyObject *self, void *Py_UNUSED(name)) {
    PyObject *owner = ((tcpy_array *)self)->owner;
    return Py_NewRef(owner ? owner : Py_None);
}

// These need no element, so nothing moves.
static PyObject *get_layout(PyObject *self, void *name) {
    PyObject *view = tcpy_array_ndarray_get((tcpy_array *)self);
    return view ? PyObject_GetAttrString(view, name) : NULL;
}

// An array that was made on the device owns its data, though its ndarray does not.
static PyObject *get_flags(PyObject *self, void *name) {
    PyArrayObject *view = (PyArrayObject *)tcpy_array_ndarray_get((tcpy_array *)self);
    if (!view) return NULL;
    int borrowed = ((tcpy_array *)self)->owner ? 0 : NPY_ARRAY_OWNDATA & ~PyArray_FLAGS(view);
    PyArray_ENABLEFLAGS(view, borrowed);
    PyObject *flags = PyObject_GetAttrString((PyObject *)view, name); // which copies them
    PyArray_CLEARFLAGS(view, borrowed);
    return flags;
}

static int set_layout(PyObject *self, PyObject *value, void *name) {
    tcpy_array *array = (tcpy_array *)self;
    PyObject *view = tcpy_array_ndarray_get(array);
    if (!view || PyObject_SetAttrString(view, name, value) < 0) return -1;
    Py_CLEAR(array->tensor);
    return 0;
}

static PyObject *install_operators(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *make, *stand_in;
    if (!PyArg_ParseTuple(args, "OO", &make, &stand_in)) return NULL;
    for (int op = 0; op < OPERATOR_COUNT; op++)
        if (!(operators[op] =
                  (tcpy_function *)PyObject_CallFunction(make, "s", operator_names[op])))
            return NULL;
    tcpy_ndarray_stand_in = Py_NewRef(stand_in);
    Py_RETURN_NONE;
}

static PyObject *lend(PyObject *Py_UNUSED(module), PyObject *args) {
    tcpy_array *array = NULL;
    int is_for_good = 0;
    if (!PyArg_ParseTuple(args, "O!|p", tcpy_array_type, &array, &is_for_good)) return NULL;
    PyObject *lent = tcpy_array_lend(array);
    if (lent) array->buffer->has_lent_address |= is_for_good;
    return lent;
}

static PyObject *layout_of(PyObject *Py_UNUSED(module), PyObject *args) {
    tcpy_array *array = NULL;
    if (!PyArg_ParseTuple(args, "O!", tcpy_array_type, &array)) return NULL;
    return Py_XNewRef(tcpy_array_ndarray_get(array));
}

static PyObject *side_of(PyObject *Py_UNUSED(module), PyObject *args) {
    static const char *const names[] = {"host", "both", "device"};
    tcpy_array *array = NULL;
    if (!PyArg_ParseTuple(args, "O!", tcpy_array_type, &array)) return NULL;
    return PyUnicode_FromString(names[array->buffer->valid]);
}

static PyObject *rebind(PyObject *Py_UNUSED(module), PyObject *args) {
    tcpy_array *array = NULL;
    PyObject *owner;
    if (!PyArg_ParseTuple(args, "O!O!", tcpy_array_type, &array, &PyArray_Type, &owner))
        return NULL;
    if (array->buffer->references > 1 || array->owner || tcpy_buffer_is_lent(array->buffer))
        return PyErr_Format(
            PyExc_ValueError,
            "cannot resize an array that references or is referenced by another array");
    tcpy_buffer *buffer = tcpy_buffer_of_ndarray(owner);
    if (!buffer) return NULL;
    tcpy_array old = *array;
    buffer->own_references++;
    array->buffer = buffer;
    array->ndarray = Py_NewRef(owner);
    array->tensor = NULL;
    Py_XDECREF(old.ndarray);
    Py_XDECREF(old.tensor);
    tcpy_buffer_release(old.buffer);
    Py_RETURN_NONE;
}

bool tcpy_array_type_init(void) {
    static PyMemberDef members[] = {
        {"__weaklistoffset__", T_PYSSIZET, offsetof(tcpy_array, weak_references), READONLY, NULL},
        {0}};
    static PyGetSetDef attributes[] = {
        {"shape", get_shape, set_layout, NULL, "shape"},
        {"dtype", get_dtype, set_layout, NULL, "dtype"},
        {"strides", get_layout, set_layout, NULL, "strides"},
        {"flags", get_flags, NULL, NULL, "flags"},
        {"ndim", get_ndim, NULL, NULL, NULL},
        {"size", get_size, NULL, NULL, NULL},
        {"base", get_base, NULL, NULL, NULL},
        {0},
    };
    static PyMethodDef methods[] = {
        {"__array_ufunc__", (PyCFunction)(void (*)(void))tcpy_array_ufunc,
         METH_FASTCALL | METH_KEYWORDS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {
#define X(slot, name, arity) {Py_##slot, slot_##name},
        OPERATORS(X)
#undef X
            {Py_tp_richcompare, compare},
        {Py_mp_subscript, get_subscript},
        {Py_mp_ass_subscript, set_subscript},
        {Py_mp_length, length},
        {Py_sq_length, length},
        {Py_sq_item, get_item},
        {Py_tp_iter, iterate},
        {Py_bf_getbuffer, get_buffer},
        {Py_tp_dealloc, tcpy_array_dealloc},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {Py_tp_getset, attributes},
        {0},
    };
    // The type stays mutable, so that the package can add the methods.
    PyType_Spec spec = {"tinycuda.numpy.ndarray", sizeof(tcpy_array), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    tcpy_array_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return tcpy_array_type != NULL;
}

tcpy_callable tcpy_array_callables[] = {
    TCPY_PRIVATE(
        "_install_operators", install_operators,
        "Takes what makes a Function of an operator's name, and the stand-in for ndarray."),
    TCPY_PRIVATE(
        "_lend", lend,
        "An Array as an ndarray. If its address is handed out, it stays on the host for good."),
    TCPY_PRIVATE("_layout_of", layout_of,
                 "An Array's own ndarray, whose elements may be stale. It must not be kept."),
    TCPY_PRIVATE("_side_of", side_of, "Where an Array is valid: host, device or both."),
    TCPY_PRIVATE("_rebind", rebind, "Make an Array that has no views one of a new ndarray."),
    {{0}, false},
};
