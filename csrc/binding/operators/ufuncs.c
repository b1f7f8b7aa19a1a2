#include "binding/operators/ufuncs.h"

#include "binding/basics/arguments.h"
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
    for (tc_op op = 0; ok && op < TC_OP_COUNT; op++)
        if (tc_ops[op].rule != TC_RULE_SPECIAL)
            ok = pair(PyModule_GetDict(numpy), tc_ops[op].name, module);
    Py_DECREF(numpy);
    return ok;
}

static PyObject *call_other_ufunc(PyObject *function, PyObject *const *args, Py_ssize_t nargs,
                                  PyObject *kwnames) {
    PyObject *inputs = PyTuple_New(nargs - 2);
    PyObject *keywords = inputs ? PyDict_New() : NULL;
    bool ok = keywords != NULL;
    for (Py_ssize_t i = 2; ok && i < nargs; i++)
        ok = PyTuple_SetItem(inputs, i - 2, Py_NewRef(args[i])) == 0;
    for (Py_ssize_t i = 0; ok && kwnames && i < Py_SIZE(kwnames); i++)
        ok = PyDict_SetItem(keywords, PyTuple_GetItem(kwnames, i), args[nargs + i]) == 0;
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
    return PyObject_CallFunctionObjArgs(function, args[2], nargs == 4 ? args[3] : NULL, NULL);
}

tcpy_callable tcpy_ufunc_callables[] = {
    TCPY_METHOD("__array_ufunc__", array_ufunc, "ufunc, method, /, *inputs, **kwargs",
                "Run a NumPy ufunc, or one of its methods, as our function of the same meaning.\n\n"
                "Where there is none, NumPy takes CPU tensors as arrays, and CUDA tensors raise\n"
                "TypeError."),
    {{0}, false},
};
