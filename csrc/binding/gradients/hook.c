#include "binding/gradients/hook.h"

struct tcpy_hooks tcpy_hooks;
struct tcpy_names tcpy_names;

bool tcpy_install_hook(PyObject *hook) {
    if (tcpy_hook) return true;
#define FIND(name)                                                                                 \
    if (!tcpy_hooks.name && !(tcpy_hooks.name = PyObject_GetAttrString(hook, #name))) return false;
#define INTERN(name)                                                                               \
    if (!tcpy_names.name && !(tcpy_names.name = PyUnicode_InternFromString(#name))) return false;
    TCPY_HOOK_MEMBERS(FIND)
    TCPY_ATTRIBUTES(INTERN)
#undef FIND
#undef INTERN
    tcpy_hook = Py_NewRef(hook);
    return true;
}

PyObject *tcpy_named_tuple_new(PyObject *type, Py_ssize_t count, PyObject *const *items) {
    PyObject *tuple = PyType_GenericAlloc((PyTypeObject *)type, count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SetItem(tuple, i, Py_NewRef(items[i]));
    return tuple;
}
