// The private view from which the package makes diagonals and sliding windows.
#include "core/tensor/strided.h"

#include "binding/basics/arguments.h"
#include "binding/basics/tensor.h"

static PyObject *strided(TCPY_PARAMETERS) {
    static const tcpy_signature signature = {
        "_strided", 3, 3, 3, {"x", "shape", "strides", "writable"}};
    const char *name = signature.name;
    PyObject *values[4] = {0};
    tcpy_integers shape, strides;
    bool writable = false;
    if (!tcpy_parse(&signature, TCPY_ARGUMENTS, values) ||
        !tcpy_read_integers(name, "shape", values[1], &shape) ||
        !tcpy_read_integers(name, "strides", values[2], &strides) ||
        !tcpy_read_flag(values[3], &writable))
        return NULL;
    if (!tcpy_is_tensor(values[0])) return tcpy_wrong_type(name, "a tensor", values[0]);
    if (shape.count != strides.count)
        return PyErr_Format(PyExc_ValueError, "%s: shape %R and strides %R differ in length", name,
                            values[1], values[2]);
    tc_tensor result;
    tc_status status = tc_view_strided(tcpy_tensor_get(values[0]), shape.count, shape.values,
                                       strides.values, writable, &result);
    return tcpy_mark_view(values[0], tcpy_wrap_steal(status, &result));
}

tcpy_callable tcpy_strided_callables[] = {
    TCPY_FUNCTION("_strided", strided, "x, shape, strides, /, *, writable=False",
                  "A view from x's first element, within x's span, with strides in bytes."),
    {{0}, false},
};
