// The primitives that sorts, searches and scans are composed of. Each takes Tensors.
#include "core/indexing/ordering.h"
#include "binding/basics/arguments.h"
#include "binding/basics/dtypes.h"
#include "binding/basics/tensor.h"
#include "binding/values/scalars.h"
#include "binding/values/tracing.h"
#include "core/indexing/scan.h"
#include "core/operators/elementwise.h"

static const tc_tensor *read_tensor(const char *name, PyObject *object) {
    if (tcpy_is_tensor(object)) return tcpy_tensor_get(object);
    tcpy_wrong_type(name, "a Tensor", object);
    return NULL;
}

static PyObject *sort(TCPY_PARAMETERS) {
    static const tcpy_signature signature = {"sort", 3, 4, 4, {"x", "axis", "descending", "count"}};
    PyObject *values[4] = {0};
    const tc_tensor *x = NULL;
    int axis = 0;
    bool descending = false;
    int64_t count = 0;
    tc_tensor result;
    if (!tcpy_parse(&signature, TCPY_ARGUMENTS, values) || !(x = read_tensor("sort", values[0])) ||
        !tcpy_read_axis("sort", values[1], x->ndim, &axis) ||
        !tcpy_read_flag(values[2], &descending))
        return NULL;
    if (!values[3] && tc_may_be_traced(x))
        return PyObject_CallMethod(tcpy_hook, "sort", "Oii", values[0], axis, descending);
    if (!values[3]) return tcpy_wrap_steal(tc_sort(x, axis, descending, &result), &result);
    if (!tcpy_read_integer("top_k", "k", values[3], &count)) return NULL;
    if (count < 0 || count > x->shape[axis])
        return PyErr_Format(PyExc_ValueError, "top_k: k is %ld, but the axis has %ld elements",
                            count, x->shape[axis]);
    tc_tensor keys = tc_as_constant(x);
    return tcpy_wrap_steal(tc_argsort(&keys, axis, descending, count, &result), &result);
}

static PyObject *search(TCPY_PARAMETERS) {
    static const tcpy_signature signature = {"searchsorted", 3, 3, 3, {"x1", "x2", "right"}};
    const char *name = signature.name;
    PyObject *values[3] = {0};
    const tc_tensor *sorted = NULL, *queries = NULL;
    bool right = false;
    tc_tensor result;
    if (!tcpy_parse(&signature, TCPY_ARGUMENTS, values) ||
        !(sorted = read_tensor(name, values[0])) || !(queries = read_tensor(name, values[1])) ||
        !tcpy_read_flag(values[2], &right) || !tcpy_ok(tc_check_same_device(name, sorted, queries)))
        return NULL;
    if (sorted->ndim != 1 || sorted->dtype != queries->dtype)
        return PyErr_Format(PyExc_ValueError, "%s: needs a sorted vector, not a tensor of shape %s",
                            name, tc_shape_text(sorted->ndim, sorted->shape).text);
    tc_tensor keys = tc_as_constant(sorted), wanted = tc_as_constant(queries);
    return tcpy_mark_scalar(
        tcpy_wrap_steal(tc_searchsorted(&keys, &wanted, right, &result), &result));
}

static PyObject *flatnonzero(TCPY_PARAMETERS) {
    static const tcpy_signature signature = {"flatnonzero", 1, 1, 1, {"x"}};
    PyObject *value = NULL;
    const tc_tensor *x = NULL;
    tc_tensor result;
    if (!tcpy_parse(&signature, TCPY_ARGUMENTS, &value) ||
        !(x = read_tensor(signature.name, value)))
        return NULL;
    return tcpy_wrap_steal(tc_flatnonzero(x, &result), &result);
}

static PyObject *scan(TCPY_PARAMETERS) {
    static const tcpy_signature signature = {
        "_scan", 4, 4, 4, {"x", "multiplies", "axis", "dtype"}};
    PyObject *values[4] = {0};
    bool multiplies = false;
    if (!tcpy_parse(&signature, TCPY_ARGUMENTS, values) || !tcpy_read_flag(values[1], &multiplies))
        return NULL;
    const char *name = multiplies ? "cumulative_prod" : "cumulative_sum";
    const tc_tensor *x = read_tensor(name, values[0]);
    int axis = 0;
    tc_dtype dtype = TC_DTYPE_NONE;
    tc_tensor result;
    if (!x || !tcpy_read_axis(name, values[2], x->ndim, &axis) ||
        !tcpy_read_dtype(name, values[3], &dtype))
        return NULL;
    if (tc_may_be_traced(x))
        return PyObject_CallMethod(tcpy_hook, "scan", "OiiO", values[0], multiplies, axis,
                                   values[3]);
    return tcpy_wrap_steal(
        tc_accumulate(multiplies ? TC_OP_multiply : TC_OP_add, x, axis, dtype, &result), &result);
}

static PyObject *running_extreme(TCPY_PARAMETERS) {
    static const tcpy_signature signature = {"accumulate", 3, 3, 3, {"x", "is_maximum", "axis"}};
    PyObject *values[3] = {0};
    bool is_maximum = false;
    if (!tcpy_parse(&signature, TCPY_ARGUMENTS, values) || !tcpy_read_flag(values[1], &is_maximum))
        return NULL;
    const tc_tensor *x = read_tensor(signature.name, values[0]);
    int axis = 0;
    tc_tensor result;
    if (!x || !tcpy_ok(tc_check_untraced(signature.name, x)) ||
        !tcpy_read_axis(signature.name, values[2], x->ndim, &axis))
        return NULL;
    return tcpy_wrap_steal(
        tc_accumulate(is_maximum ? TC_OP_maximum : TC_OP_minimum, x, axis, x->dtype, &result),
        &result);
}

static PyObject *reduce_segments(PyObject *Py_UNUSED(module), PyObject *args) {
    static const tc_op ops[] = {TC_OP_add, TC_OP_multiply, TC_OP_maximum, TC_OP_minimum};
    PyObject *name, *object, *along, *starts;
    if (!PyArg_ParseTuple(args, "UO!OO!", &name, tcpy_tensor_type, &object, &along,
                          tcpy_tensor_type, &starts))
        return NULL;
    const tc_tensor *x = tcpy_tensor_get(object);
    int axis = 0;
    tc_tensor result;
    if (!tcpy_read_axis("reduceat", along, x->ndim, &axis)) return NULL;
    for (size_t i = 0; i < sizeof ops / sizeof *ops; i++)
        if (tcpy_is_text(name, tc_ops[ops[i]].name))
            return tcpy_wrap_steal(
                tc_reduce_segments(ops[i], x, axis, tcpy_tensor_get(starts), &result), &result);
    return PyErr_Format(PyExc_ValueError, "%U has no kernel for segments", name);
}

tcpy_callable tcpy_ordering_callables[] = {
    TCPY_FUNCTION("_sort", sort, "x, axis, descending, count=..., /",
                  "The sorted values or, given a count, that many of their positions."),
    TCPY_FUNCTION("_search", search, "x1, x2, right, /", "searchsorted for one dtype."),
    TCPY_FUNCTION("_flatnonzero", flatnonzero, "x, /", "The flat positions of nonzero elements."),
    TCPY_FUNCTION("_scan", scan, "x, multiplies, axis, dtype, /", "Running sums or products."),
    TCPY_FUNCTION("_running_extreme", running_extreme, "x, is_maximum, axis, /",
                  "Running maxima or minima, of any dtype but uint64."),
    TCPY_PRIVATE("_reduce_segments", reduce_segments,
                 "reduceat for (operator's name, x, axis, starts)."),
    {{0}, false},
};
