#include "binding/gradients/store.h"

#include <structmember.h>

#include "binding/basics/device.h"
#include "binding/basics/dtypes.h"

PyTypeObject *tcpy_store_type;

PyObject *tcpy_store_new(PyObject *type, const tc_tensor *like, int64_t start, int64_t size) {
    tcpy_store *store = (tcpy_store *)PyType_GenericAlloc((PyTypeObject *)type, 0);
    if (!store) return NULL;
    store->dtype = like->dtype;
    store->device = tc_tensor_device(like);
    store->start = start;
    store->size = size;
    store->whole = Py_NewRef(Py_None);
    store->buffer = Py_NewRef(Py_None);
    store->pieces = PyTuple_New(0);
    return &store->base;
}

static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *like;
    long long start, size;
    if (!PyArg_ParseTuple(args, "O!LL", tcpy_tensor_type, &like, &start, &size)) return NULL;
    return tcpy_store_new((PyObject *)type, tcpy_tensor_get(like), start, size);
}

// Nothing that it holds can lead back to it, so the collector need not see those.
static void destroy(PyObject *self) {
    tcpy_store *store = (tcpy_store *)self;
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(store->whole);
    Py_XDECREF(store->buffer);
    Py_XDECREF(store->pieces);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF((PyObject *)type);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_XNewRef((PyObject *)tcpy_descr_get(((tcpy_store *)self)->dtype));
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return tcpy_device_new(((tcpy_store *)self)->device);
}

bool tcpy_store_type_init(void) {
    static PyMemberDef members[] = {
        {"start", T_LONGLONG, offsetof(tcpy_store, start), READONLY, NULL},
        {"size", T_LONGLONG, offsetof(tcpy_store, size), READONLY, NULL},
        {"_whole", T_OBJECT_EX, offsetof(tcpy_store, whole), 0, NULL},
        {"_buffer", T_OBJECT_EX, offsetof(tcpy_store, buffer), 0, NULL},
        {"_pieces", T_OBJECT_EX, offsetof(tcpy_store, pieces), 0, NULL},
        {0},
    };
    static PyGetSetDef attributes[] = {
        {.name = "dtype", .get = get_dtype},
        {.name = "device", .get = get_device},
        {0},
    };
    PyType_Slot slots[] = {
        {Py_tp_new, construct},
        {Py_tp_dealloc, destroy},
        {Py_tp_members, members},
        {Py_tp_getset, attributes},
        {0},
    };
    PyType_Spec spec = {"tinycuda._core._Store", sizeof(tcpy_store), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    tcpy_store_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return tcpy_store_type != NULL;
}
