// A user's kernel, and the callable that `kernel[blocks, threads]` gives.
#include "binding/basics/arguments.h"
#include "binding/basics/vectorcall.h"
#include "binding/kernels/kernel_arguments.h"
#include "gpu/api/user_kernel.h"

#include <structmember.h>

#define LIBRARY_CAPSULE "tinycuda.kernel_library"
#define TYPE_FLAGS                                                                                 \
    (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION)

enum { MAX_THREADS = 1024 };

// Every GPU that CUDA 13 supports has these limits.
static const int64_t max_blocks[] = {INT32_MAX, 65535, 65535};
static const int64_t max_threads[] = {MAX_THREADS, MAX_THREADS, 64};

typedef struct {
    PyObject base;
    PyObject *library, *name; // these own `kernel` and the signature's name
    tc_user_kernel *kernel;
    tcpy_kernel_signature signature;
} kernel_object;

typedef struct {
    PyObject base;
    tcpy_vectorcall vectorcall;
    kernel_object *kernel;
    tc_launch_shape shape;
} launch_object;

static PyTypeObject *kernel_type, *launch_type;

static PyObject *refuse_keywords(const launch_object *launch) {
    return PyErr_Format(PyExc_TypeError, "%U takes its arguments by position, not by keyword",
                        launch->kernel->name);
}

static PyObject *launch_vectorcall(PyObject *self, PyObject *const *args, size_t flagged_count,
                                   PyObject *kwnames) {
    const launch_object *launch = (launch_object *)self;
    const tcpy_kernel_signature *signature = &launch->kernel->signature;
    const tc_launch_shape *shape = &launch->shape;
    if (kwnames && PyTuple_Size(kwnames) > 0) return refuse_keywords(launch);
    tcpy_kernel_arguments values;
    if (!tcpy_check_kernel_arguments(signature, args, tcpy_argument_count(flagged_count), &values))
        return NULL;
    if (!shape->blocks[0] || !shape->blocks[1] || !shape->blocks[2]) Py_RETURN_NONE;
    if (!tcpy_address_kernel_arguments(signature, args, &values) ||
        !tcpy_ok(tc_user_kernel_launch(launch->kernel->kernel, values.device, shape,
                                       values.addresses, values.nbytes)) ||
        !tcpy_ok(tc_user_check_fault(values.device)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *launch_call(PyObject *self, PyObject *args, PyObject *kwargs) {
    if (kwargs && PyDict_Size(kwargs) > 0) return refuse_keywords((launch_object *)self);
    PyObject *items[TCPY_MAX_KERNEL_PARAMETERS]; // a call with more is refused by its count
    Py_ssize_t count = PyTuple_Size(args);
    for (Py_ssize_t i = 0; i < count && i < TCPY_MAX_KERNEL_PARAMETERS; i++)
        items[i] = PyTuple_GetItem(args, i);
    return launch_vectorcall(self, items, (size_t)count, NULL);
}

static void launch_dealloc(PyObject *self) {
    Py_DECREF((PyObject *)((launch_object *)self)->kernel);
    PyObject_Free(self);
    Py_DECREF((PyObject *)launch_type);
}

static bool read_extents(const char *name, const char *what, PyObject *object, int64_t least,
                         const int64_t *most, unsigned *out) {
    tcpy_integers given;
    if (!tcpy_read_integers(name, what, object, &given)) return false;
    if (given.count < 1 || given.count > 3)
        return tcpy_fail(PyExc_ValueError, "%s: %s must have one to three dimensions, not %d", name,
                         what, given.count);
    for (int axis = 0; axis < 3; axis++) {
        int64_t extent = axis < given.count ? given.values[axis] : 1;
        if (extent < least || extent > most[axis])
            return tcpy_fail(
                PyExc_ValueError, "%s: %s along %c must be from %lld to %lld, not %lld", name, what,
                "xyz"[axis], (long long)least, (long long)most[axis], (long long)extent);
        out[axis] = (unsigned)extent;
    }
    return true;
}

static bool read_shape(const char *name, PyObject *key, tc_launch_shape *out) {
    Py_ssize_t count = PyTuple_Check(key) ? PyTuple_Size(key) : 1;
    if (count != 2 && count != 3)
        return tcpy_fail(PyExc_TypeError,
                         "%s: expected [blocks, threads] or [blocks, threads, shared_bytes]", name);
    int64_t shared_bytes = 0;
    if (!read_extents(name, "blocks", PyTuple_GetItem(key, 0), 0, max_blocks, out->blocks) ||
        !read_extents(name, "threads", PyTuple_GetItem(key, 1), 1, max_threads, out->threads) ||
        (count == 3 &&
         !tcpy_read_integer(name, "shared_bytes", PyTuple_GetItem(key, 2), &shared_bytes)))
        return false;
    unsigned threads = out->threads[0] * out->threads[1] * out->threads[2];
    if (threads > MAX_THREADS)
        return tcpy_fail(PyExc_ValueError, "%s: a block can have %d threads in all, not %u", name,
                         MAX_THREADS, threads);
    if (shared_bytes < 0 || shared_bytes > INT32_MAX)
        return tcpy_fail(PyExc_ValueError, "%s: no block can have %lld bytes of shared memory",
                         name, (long long)shared_bytes);
    out->shared_bytes = (unsigned)shared_bytes;
    return true;
}

static PyObject *kernel_subscript(PyObject *self, PyObject *key) {
    tc_launch_shape shape;
    if (!read_shape(((kernel_object *)self)->signature.name, key, &shape)) return NULL;
    launch_object *launch = PyObject_New(launch_object, launch_type);
    if (!launch) return NULL;
    launch->vectorcall = launch_vectorcall;
    launch->kernel = (kernel_object *)Py_NewRef(self);
    launch->shape = shape;
    return (PyObject *)launch;
}

static PyObject *kernel_call(PyObject *self, PyObject *Py_UNUSED(args),
                             PyObject *Py_UNUSED(kwargs)) {
    return PyErr_Format(
        PyExc_TypeError,
        "%U needs the numbers of blocks and threads: call kernel[blocks, threads](...)",
        ((kernel_object *)self)->name);
}

static PyObject *kernel_repr(PyObject *self) {
    return PyUnicode_FromFormat("<CUDA kernel %U>", ((kernel_object *)self)->name);
}

static void kernel_dealloc(PyObject *self) {
    kernel_object *kernel = (kernel_object *)self;
    free(kernel->signature.parameters);
    Py_XDECREF(kernel->name);
    Py_XDECREF(kernel->library);
    PyObject_Free(self);
    Py_DECREF((PyObject *)kernel_type);
}

static bool types_init(void) {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(launch_object, vectorcall), READONLY, NULL},
        {0},
    };
    PyType_Slot launch_slots[] = {
        {Py_tp_call, launch_call}, {Py_tp_dealloc, launch_dealloc}, {Py_tp_members, members}, {0}};
    PyType_Slot kernel_slots[] = {
        {Py_tp_doc, "A compiled kernel. Launch it as kernel[blocks, threads](*arguments)."},
        {Py_mp_subscript, kernel_subscript},
        {Py_tp_call, kernel_call},
        {Py_tp_repr, kernel_repr},
        {Py_tp_dealloc, kernel_dealloc},
        {0},
    };
    PyType_Spec launch_spec = {"tinycuda._core._Launch", sizeof(launch_object), 0,
                               TYPE_FLAGS | TCPY_HAVE_VECTORCALL, launch_slots};
    PyType_Spec kernel_spec = {"tinycuda._core._Kernel", sizeof(kernel_object), 0, TYPE_FLAGS,
                               kernel_slots};
    if (!launch_type) launch_type = (PyTypeObject *)PyType_FromSpec(&launch_spec);
    if (launch_type && !kernel_type) kernel_type = (PyTypeObject *)PyType_FromSpec(&kernel_spec);
    return kernel_type != NULL;
}

static PyObject *new_kernel(TCPY_PARAMETERS) {
    static const tcpy_signature signature = {
        "_kernel", 4, 4, 4, {"library", "name", "symbol", "parameters"}};
    PyObject *values[4] = {0};
    if (!tcpy_parse(&signature, TCPY_ARGUMENTS, values) || !types_init()) return NULL;
    tc_user_library *library = PyCapsule_GetPointer(values[0], LIBRARY_CAPSULE);
    const char *name = library ? PyUnicode_AsUTF8AndSize(values[1], NULL) : NULL;
    const char *symbol = name ? PyUnicode_AsUTF8AndSize(values[2], NULL) : NULL;
    PyObject *object = symbol ? PyType_GenericAlloc(kernel_type, 0) : NULL;
    if (!object) return NULL;
    kernel_object *kernel = (kernel_object *)object;
    kernel->library = Py_NewRef(values[0]);
    kernel->name = Py_NewRef(values[1]);
    if (!tcpy_read_kernel_signature(name, values[3], &kernel->signature) ||
        !tcpy_ok(tc_user_library_add(library, name, symbol, &kernel->kernel)))
        Py_CLEAR(object);
    return object;
}

static void release_library(PyObject *capsule) {
    tc_user_library *library = PyCapsule_GetPointer(capsule, LIBRARY_CAPSULE);
    PyThreadState *state = PyEval_SaveThread();
    tc_user_library_release(library);
    PyEval_RestoreThread(state);
}

static PyObject *new_library(TCPY_PARAMETERS) {
    static const tcpy_signature signature = {
        "_kernel_library", 3, 3, 3, {"cubin", "architecture", "starts_early"}};
    PyObject *values[3] = {0};
    bool starts_early = false;
    char *cubin = NULL;
    Py_ssize_t nbytes = 0;
    int64_t architecture = 0;
    tc_user_library *library = NULL;
    if (!tcpy_parse(&signature, TCPY_ARGUMENTS, values) ||
        PyBytes_AsStringAndSize(values[0], &cubin, &nbytes) < 0 ||
        !tcpy_read_integer(signature.name, "architecture", values[1], &architecture) ||
        !tcpy_read_flag(values[2], &starts_early) ||
        !tcpy_ok(
            tc_user_library_new(cubin, (size_t)nbytes, (int)architecture, starts_early, &library)))
        return NULL;
    PyObject *capsule = PyCapsule_New(library, LIBRARY_CAPSULE, release_library);
    if (!capsule) tc_user_library_release(library);
    return capsule;
}

tcpy_callable tcpy_kernel_callables[] = {
    TCPY_FUNCTION("_kernel_library", new_library, "cubin, architecture, starts_early, /",
                  "Hold a cubin, to be loaded at its first launch."),
    TCPY_FUNCTION(
        "_kernel", new_kernel, "library, name, symbol, parameters, /",
        "A kernel of that library, with parameters as cuda/language/signature.cuh has them."),
    {{0}, false},
};
