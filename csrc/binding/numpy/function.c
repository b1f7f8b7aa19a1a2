#include "binding/numpy/function.h"

#include <structmember.h>

#include "binding/numpy/on_device.h"
#include "binding/numpy/on_host.h"
#include "binding/numpy/placement.h"
#include "binding/numpy/shortcuts.h"

static PyObject *run_observed(tcpy_call *call, const char *reason, PyObject *refusal) {
    int64_t since = tcpy_observed_time();
    PyObject *text = refusal  ? Py_NewRef(refusal)
                     : reason ? PyUnicode_FromString(reason)
                              : Py_NewRef(Py_None);
    if (!text) return NULL;
    PyObject *result = tcpy_run_on_host(call, true);
    tcpy_observe("host", (PyObject *)call->function, text, since, call->largest);
    Py_DECREF(text);
    return result;
}

static void observe_device(const tcpy_call *call, PyObject *result, int64_t since) {
    PyObject *dtype =
        result && tcpy_is_array(result) ? PyObject_GetAttrString(result, "dtype") : NULL;
    tcpy_observe("device", (PyObject *)call->function, dtype, since, call->largest);
    Py_XDECREF(dtype);
}

static PyObject *run(tcpy_call *call) {
    tcpy_placement placement;
    if (!tcpy_place(call, &placement)) return NULL;
    PyObject *refusal = NULL, *result = NULL;
    if (placement.is_on_device) {
        int64_t since = tcpy_observed_time();
        result = tcpy_run_on_device(call, placement.nbytes, &refusal);
        if (!refusal) {
            if (tcpy_engine.observer) observe_device(call, result, since);
            return result;
        }
    }
    result = tcpy_engine.observer ? run_observed(call, placement.reason, refusal)
                                  : tcpy_run_on_host(call, true);
    Py_XDECREF(refusal);
    return result;
}

PyObject *tcpy_dispatch(tcpy_function *function, PyObject *const *args, Py_ssize_t nargs,
                        PyObject *kwnames) {
    tcpy_call call;
    PyObject *result = tcpy_call_init(&call, function, args, nargs, kwnames) ? run(&call) : NULL;
    tcpy_call_clear(&call);
    return result;
}

static PyObject *vectorcall(PyObject *self, PyObject *const *args, size_t count,
                            PyObject *kwnames) {
    tcpy_function *function = (tcpy_function *)self;
    Py_ssize_t nargs = tcpy_argument_count(count);
    PyObject *result = NULL;
    if (function->kind == TCPY_PRODUCT && nargs == 2 && !kwnames &&
        tcpy_shortcut_operator(function, args[0], args[1], &result))
        return result;
    return tcpy_dispatch(function, args, nargs, kwnames);
}

tcpy_function *tcpy_function_new(PyObject *host, tcpy_kind kind) {
    tcpy_function *function = (tcpy_function *)PyType_GenericAlloc(tcpy_function_type, 0);
    if (!function) return NULL;
    function->vectorcall = vectorcall;
    function->host = Py_NewRef(host);
    function->kind = kind;
    return function;
}

static PyObject *construct(PyTypeObject *Py_UNUSED(type), PyObject *args,
                           PyObject *Py_UNUSED(keywords)) {
    PyObject *host, *estimate;
    int kind = 0, family = 0, flags[3] = {0};
    double weight = 0, overhead = 0;
    if (!PyArg_ParseTuple(args, "OiddipppO", &host, &kind, &weight, &overhead, &family, &flags[0],
                          &flags[1], &flags[2], &estimate))
        return NULL;
    if (family < 0 || family >= TCPY_FAMILIES)
        return PyErr_Format(PyExc_ValueError, "no family %d", family);
    tcpy_function *function = tcpy_function_new(host, kind);
    if (!function) return NULL;
    function->weight = weight;
    function->overhead = overhead;
    function->family = family;
    function->writes_first = flags[0];
    function->fuses = flags[1];
    function->waits = flags[2];
    function->estimate = Py_NewRef(estimate);
    return (PyObject *)function;
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
    tcpy_function *function = (tcpy_function *)self;
    PyObject *held[] = {(PyObject *)Py_TYPE(self), function->attributes, function->host,
                        function->twin, function->estimate};
    for (size_t i = 0; i < sizeof held / sizeof(PyObject *); i++)
        Py_VISIT(held[i]);
    return 0;
}

static void dealloc(PyObject *self) {
    tcpy_function *function = (tcpy_function *)self;
    PyObject_GC_UnTrack(self);
    Py_XDECREF(function->attributes);
    Py_XDECREF(function->host);
    Py_XDECREF(function->twin);
    Py_XDECREF(function->estimate);
    PyObject_GC_Del(self);
    Py_DECREF((PyObject *)tcpy_function_type);
}

static PyObject *host_get(PyObject *object) {
    return Py_IS_TYPE(object, tcpy_function_type) ? ((tcpy_function *)object)->host : object;
}

// In all else it passes for NumPy's own.
static PyObject *get_attribute(PyObject *self, PyObject *name) {
    bool is_hosts = PyUnicode_CompareWithASCIIString(name, "__doc__") == 0 ||
                    PyUnicode_CompareWithASCIIString(name, "__module__") == 0 ||
                    PyUnicode_CompareWithASCIIString(name, "__class__") == 0;
    PyObject *value = is_hosts ? NULL : PyObject_GenericGetAttr(self, name);
    if (value || (!is_hosts && !PyErr_ExceptionMatches(PyExc_AttributeError))) return value;
    PyErr_Clear();
    return PyObject_GetAttr(host_get(self), name);
}

static PyObject *represent(PyObject *self) { return PyObject_Repr(host_get(self)); }
static Py_hash_t hash(PyObject *self) { return PyObject_Hash(host_get(self)); }

static PyObject *compare(PyObject *self, PyObject *other, int op) {
    if (op != Py_EQ && op != Py_NE) Py_RETURN_NOTIMPLEMENTED;
    return PyBool_FromLong((host_get(self) == host_get(other)) == (op == Py_EQ));
}

// As an attribute of a class, it is a method wherever NumPy's own would be.
static PyObject *bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(type)) {
    if (!instance || instance == Py_None ||
        !(tcpy_is_array(instance) || PyType_GetSlot(Py_TYPE(host_get(self)), Py_tp_descr_get)))
        return Py_NewRef(self);
    static PyObject *method_type;
    if (!method_type) method_type = PyObject_GetAttrString(tcpy_engine.hooks, "MethodType");
    return method_type ? PyObject_CallFunctionObjArgs(method_type, self, instance, NULL) : NULL;
}

bool tcpy_function_type_init(void) {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(tcpy_function, vectorcall), READONLY, NULL},
        {"__dictoffset__", T_PYSSIZET, offsetof(tcpy_function, attributes), READONLY, NULL},
        {"__wrapped__", T_OBJECT, offsetof(tcpy_function, host), READONLY, NULL},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_new, construct},
        {Py_tp_dealloc, dealloc},
        {Py_tp_traverse, traverse},
        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_getattro, get_attribute},
        {Py_tp_repr, represent},
        {Py_tp_hash, hash},
        {Py_tp_richcompare, compare},
        {Py_tp_descr_get, bind},
        {Py_tp_members, members},
        {0},
    };
    PyType_Spec spec = {"tinycuda.numpy.Function", sizeof(tcpy_function), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | TCPY_HAVE_VECTORCALL, slots};
    tcpy_function_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return tcpy_function_type != NULL;
}
