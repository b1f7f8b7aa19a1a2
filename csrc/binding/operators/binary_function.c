#include "binding/operators/binary_function.h"

#include <structmember.h>

#include "binding/basics/vectorcall.h"
#include "binding/operators/elementwise.h"
#include "binding/values/operands.h"

typedef struct {
    PyObject base;
    tcpy_vectorcall vectorcall;
    PyObject *attributes; // the package puts the methods here
    PyObject *general;
    tc_op op;
} binary_function;

typedef PyObject *(*fast_function)(PyObject *, PyObject *const *, Py_ssize_t, PyObject *);

static PyObject *vectorcall(PyObject *self, PyObject *const *args, size_t flagged_count,
                            PyObject *kwnames) {
    const binary_function *f = (binary_function *)self;
    Py_ssize_t nargs = tcpy_argument_count(flagged_count);
    if (nargs == 2 && !kwnames) return tcpy_apply(tc_ops[f->op].name, f->op, args, NULL);
    fast_function general = (fast_function)(void (*)(void))PyCFunction_GetFunction(f->general);
    return general(PyCFunction_GetSelf(f->general), args, nargs, kwnames);
}

static PyObject *call(PyObject *self, PyObject *args, PyObject *kwargs) {
    return PyObject_Call(((binary_function *)self)->general, args, kwargs);
}

static PyObject *repr(PyObject *self) {
    return PyUnicode_FromFormat("<elementwise function %s>",
                                tc_ops[((binary_function *)self)->op].name);
}

// A name tells pickle and copy that this is a global of its module.
static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return PyUnicode_FromString(tc_ops[((binary_function *)self)->op].name);
}

// It never binds, but with this slot help() and inspect take it for a function.
static PyObject *get(PyObject *self, PyObject *Py_UNUSED(instance), PyObject *Py_UNUSED(owner)) {
    return Py_NewRef(self);
}

static void dealloc(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(((binary_function *)self)->attributes);
    Py_XDECREF(((binary_function *)self)->general);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyTypeObject *type_get(void) {
    static PyTypeObject *type;
    static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, NULL}, {0}};
    static PyGetSetDef attributes[] = {{"__dict__", PyObject_GenericGetDict, NULL, NULL, NULL},
                                       {0}};
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(binary_function, vectorcall), READONLY, NULL},
        {"__dictoffset__", T_PYSSIZET, offsetof(binary_function, attributes), READONLY, NULL},
        {0},
    };
    if (type) return type;
    PyType_Slot slots[] = {
        {Py_tp_call, call},       {Py_tp_repr, repr},
        {Py_tp_descr_get, get},   {Py_tp_dealloc, dealloc},
        {Py_tp_methods, methods}, {Py_tp_getset, attributes},
        {Py_tp_members, members}, {0},
    };
    PyType_Spec spec = {"tinycuda._core._BinaryFunction", sizeof(binary_function), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE |
                            Py_TPFLAGS_DISALLOW_INSTANTIATION | TCPY_HAVE_VECTORCALL,
                        slots};
    type = (PyTypeObject *)PyType_FromSpec(&spec);
    return type;
}

static bool copy_description(PyObject *from, PyObject *to) {
    static const char *const names[] = {"__name__", "__qualname__",       "__module__",
                                        "__doc__",  "__text_signature__", NULL};
    bool ok = true;
    for (const char *const *name = names; ok && *name; name++) {
        PyObject *value = PyObject_GetAttrString(from, *name);
        ok = value && PyObject_SetAttrString(to, *name, value) == 0;
        Py_XDECREF(value);
    }
    return ok && PyObject_SetAttrString(to, "__self__", PyCFunction_GetSelf(from)) == 0;
}

PyObject *tcpy_binary_function_new(tc_op op, PyObject *general) {
    PyTypeObject *type = type_get();
    PyObject *self = type ? PyType_GenericAlloc(type, 0) : NULL;
    if (!self) return NULL;
    binary_function *f = (binary_function *)self;
    f->vectorcall = vectorcall;
    f->general = Py_NewRef(general);
    f->op = op;
    if (!copy_description(general, self)) Py_CLEAR(self);
    return self;
}
