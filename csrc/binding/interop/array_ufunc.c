#include "binding/interop/array_ufunc.h"

#include "binding/basics/arguments.h"
#include "binding/basics/errors.h"
#include "binding/basics/vectorcall.h"
#include "binding/values/operands.h"

static PyObject *counterparts; // from NumPy's function to ours

static bool pair(PyObject *numpy_names, const char *name, PyObject *module) {
    PyObject *ufunc = PyDict_GetItemString(numpy_names, name);
    if (!ufunc) return true;
    PyObject *function = PyDict_GetItemString(PyModule_GetDict(module), name);
    return PyDict_SetItem(counterparts, ufunc, function) == 0;
}

bool tcpy_pair_ufuncs(PyObject *module) {
    if (!counterparts && !(counterparts = PyDict_New())) return false;
    PyObject *numpy = PyImport_ImportModule("numpy");
    if (!numpy) return false;
    bool ok = pair(PyModule_GetDict(numpy), "matmul", module);
    // The special rows are not in the module. Python pairs them with SciPy's ufuncs.
    for (tc_op op = 0; ok && tc_ops[op].rule != TC_RULE_PRIVATE; op++)
        if (tc_ops[op].rule != TC_RULE_SPECIAL)
            ok = pair(PyModule_GetDict(numpy), tc_ops[op].name, module);
    Py_DECREF(numpy);
    return ok;
}

static PyObject *call_other_ufunc(PyObject *function, PyObject *const *args, Py_ssize_t nargs,
                                  PyObject *kwnames) {
    PyObject *inputs = NULL, *keywords = NULL;
    bool ok = tcpy_pack_arguments(args + 2, nargs - 2, kwnames, &inputs, &keywords);
    PyObject *result = ok ? PyObject_CallMethod(tcpy_host, "call_ufunc", "OOOOO", args[0], args[1],
                                                inputs, keywords, function ? function : Py_None)
                          : NULL;
    Py_XDECREF(keywords);
    Py_XDECREF(inputs);
    return result;
}

static PyObject *array_ufunc(PyObject *Py_UNUSED(self), PyObject *const *args, Py_ssize_t nargs,
                             PyObject *kwnames) {
    if (nargs < 3)
        return PyErr_Format(PyExc_TypeError,
                            "__array_ufunc__() takes a ufunc, a method and inputs");
    PyObject *function = PyDict_GetItemWithError(counterparts, args[0]);
    if (!function && PyErr_Occurred()) return NULL;
    bool is_plain = function && !kwnames && nargs <= 4 && tcpy_is_text(args[1], "__call__");
    for (Py_ssize_t i = 2; is_plain && i < nargs; i++)
        is_plain = tcpy_is_operand(args[i]);
    if (!is_plain) return call_other_ufunc(function, args, nargs, kwnames);
    PyObject *result =
        PyObject_CallFunctionObjArgs(function, args[2], nargs == 4 ? args[3] : NULL, NULL);
    if (result || !PyErr_ExceptionMatches(tcpy_not_supported_error)) return result;
    PyErr_Clear(); // the package decides whether NumPy may do it
    return call_other_ufunc(function, args, nargs, kwnames);
}

tcpy_callable tcpy_ufunc_callables[] = {
    TCPY_METHOD("__array_ufunc__", array_ufunc, "ufunc, method, /, *inputs, **kwargs",
                "Run a NumPy ufunc, or one of its methods, as our function of the same meaning.\n\n"
                "Where there is none, NumPy takes CPU tensors as arrays, and CUDA tensors raise\n"
                "NotSupportedError."),
    {{0}, false},
};
