#include "binding/numpy/guards.h"

#include "binding/basics/arguments.h"
#include "binding/basics/callables.h"
#include "binding/numpy/function.h"
#include "binding/numpy/on_host.h"
#include "binding/numpy/shortcuts.h"

static PyObject *call_in_numpy(PyObject *callable, PyObject *const *args, Py_ssize_t nargs,
                               PyObject *kwnames) {
    tcpy_function function = {.host = callable, .kind = TCPY_FOREIGN};
    tcpy_call call;
    PyObject *result = tcpy_call_init(&call, &function, args, nargs, kwnames)
                           ? tcpy_run_on_host(&call, false)
                           : NULL;
    tcpy_call_clear(&call);
    return result;
}

static PyObject *in_numpy(TCPY_PARAMETERS) {
    (void)self;
    if (nargs < 1) return PyErr_Format(PyExc_TypeError, "_in_numpy: expected a function");
    return call_in_numpy(args[0], args + 1, nargs - 1, kwnames);
}

// A guard may be unpickled in a worker that has imported nothing else of ours.
static PyObject *hooks_get(void) {
    if (!tcpy_engine.hooks) Py_XDECREF(PyImport_ImportModule("tinycuda.numpy"));
    return tcpy_engine.hooks;
}

static PyObject *guard_items(TCPY_PARAMETERS) {
    (void)self, (void)kwnames;
    if (nargs != 1) return PyErr_Format(PyExc_TypeError, "_guard_items: expected a container");
    PyObject *x = args[0];
    if (tcpy_is_array(x) || PyArray_CheckExact(x) || PyList_CheckExact(x) || PyDict_Check(x) ||
        PyTuple_Check(x) || PyUnicode_CheckExact(x) || PyType_Check(x))
        return Py_NewRef(x);
    return hooks_get() ? PyObject_CallMethod(tcpy_engine.hooks, "guard_items", "(O)", x) : NULL;
}

// An item of one of the hooks' mappings, which is kept in *mapping.
static PyObject *look_up(PyObject **mapping, const char *name, PyObject *key) {
    if (!*mapping && hooks_get()) *mapping = PyObject_GetAttrString(tcpy_engine.hooks, name);
    return *mapping ? PyObject_GetItem(*mapping, key) : NULL;
}

// By a module's name; -1 with an exception.
static int is_foreign(PyObject *name) {
    static PyObject *verdicts;
    PyObject *verdict = look_up(&verdicts, "foreign_modules", name);
    Py_XDECREF(verdict);
    return verdict ? verdict == Py_True : -1;
}

static PyObject *guard(TCPY_PARAMETERS) {
    (void)self, (void)kwnames;
    static PyObject *attribute;
    if (nargs != 1) return PyErr_Format(PyExc_TypeError, "_guard: expected a function");
    PyObject *callee = args[0];
    if (Py_IS_TYPE(callee, tcpy_function_type)) return Py_NewRef(callee);
    if (!attribute && !(attribute = PyUnicode_InternFromString("__module__"))) return NULL;
    PyObject *name = PyObject_GetAttr(callee, attribute);
    if (!name || !PyUnicode_Check(name)) {
        PyErr_Clear();
        Py_XDECREF(name);
        PyObject *owner = PyCFunction_Check(callee) ? PyCFunction_GetSelf(callee) : NULL;
        name = PyObject_GetAttr((PyObject *)Py_TYPE(owner ? owner : callee), attribute);
    }
    int verdict = name ? is_foreign(name) : -1;
    Py_XDECREF(name);
    if (verdict < 0) return NULL;
    return verdict ? (PyObject *)tcpy_function_new(callee, TCPY_FOREIGN) : Py_NewRef(callee);
}

PyObject *tcpy_array_ufunc(PyObject *Py_UNUSED(self), PyObject *const *args, Py_ssize_t nargs,
                           PyObject *kwnames) {
    static PyObject *attribute, *wrappers;
    if (nargs < 2)
        return PyErr_Format(PyExc_TypeError, "__array_ufunc__() takes a ufunc and a method");
    if (!attribute && !(attribute = PyUnicode_InternFromString("__name__"))) return NULL;
    PyObject *globals = PyEval_GetGlobals(), *result = NULL;
    PyObject *caller = globals ? PyDict_GetItem(globals, attribute) : NULL;
    int verdict = caller ? is_foreign(caller) : 1;
    if (verdict < 0) return NULL;
    PyObject *ufunc = verdict ? Py_NewRef(args[0]) : look_up(&wrappers, "ufuncs", args[0]);
    bool is_call = tcpy_is_text(args[1], "__call__");
    PyObject *method = ufunc && !is_call ? PyObject_GetAttr(ufunc, args[1]) : Py_XNewRef(ufunc);
    Py_XDECREF(ufunc);
    if (!method) return NULL;
    tcpy_function *ours = Py_IS_TYPE(method, tcpy_function_type) ? (tcpy_function *)method : NULL;
    if (!ours)
        result = call_in_numpy(method, args + 2, nargs - 2, kwnames);
    else if (!is_call || nargs != 4 || kwnames ||
             !tcpy_shortcut_operator(ours, args[2], args[3], &result))
        result = tcpy_dispatch(ours, args + 2, nargs - 2, kwnames);
    Py_DECREF(method);
    return result;
}

tcpy_callable tcpy_guard_callables[] = {
    TCPY_FUNCTION("_in_numpy", in_numpy, "function, /, *args, **kwargs",
                  "Call it with NumPy's own arrays and functions, and return what it does."),
    TCPY_FUNCTION("_guard", guard, "callee, /",
                  "It itself or, if it is an installed package's, a function that hands it NumPy's "
                  "own arrays."),
    TCPY_FUNCTION("_guard_items", guard_items, "container, /", "The same, for its subscripts."),
    {{0}, false},
};
