// The core's callbacks into Python.
#include "core/host.h"
#include "binding/arguments.h"
#include "binding/ndarray.h"

PyObject *tcpy_host;

// From tinycuda._host. Calling these runs no Python frame.
static PyObject *copy_quiet_context, *numpy_matmul, *numpy_half_matmul, *run_name;

static void *suspend(void) { return PyEval_SaveThread(); }
static void resume(void *state) { PyEval_RestoreThread(state); }

static tc_status check_signals(void) { return PyErr_CheckSignals() < 0 ? TC_ERROR_HOST : TC_OK; }

static PyObject *wrap_matrices(const tc_gemm *gemm, const tc_matrices *matrices, int64_t rows,
                               int64_t columns) {
    bool is_result = matrices == &gemm->c;
    // NumPy broadcasts a repeated matrix by itself, and then converts it only once.
    int64_t shape[] = {is_result || matrices->batch_stride ? gemm->batch : 1, rows, columns};
    int64_t strides[] = {matrices->batch_stride, matrices->row_stride, matrices->column_stride};
    return tcpy_ndarray_wrap(matrices->data, gemm->dtype, 3, shape, strides, is_result);
}

static PyObject *multiply_and_add(const tc_gemm *gemm, PyObject *a, PyObject *b, PyObject *c) {
    PyObject *bias =
        tcpy_ndarray_wrap((char *)gemm->bias, gemm->dtype, 1, &gemm->n, (int64_t[]){1}, false);
    return bias ? PyObject_CallMethod(tcpy_host, "multiply_and_add", "OOON", a, b, c, bias) : NULL;
}

static tc_status matmul(const tc_gemm *gemm) {
    PyObject *function = tc_dtype_is_half(gemm->dtype) ? numpy_half_matmul : numpy_matmul;
    PyObject *a = wrap_matrices(gemm, &gemm->a, gemm->m, gemm->k);
    PyObject *b = a ? wrap_matrices(gemm, &gemm->b, gemm->k, gemm->n) : NULL;
    PyObject *c = b ? wrap_matrices(gemm, &gemm->c, gemm->m, gemm->n) : NULL;
    // Only one thread at a time can run in a context.
    PyObject *context = c ? PyObject_CallNoArgs(copy_quiet_context) : NULL;
    PyObject *result = NULL;
    if (context)
        result = gemm->bias
                     ? multiply_and_add(gemm, a, b, c)
                     : PyObject_CallMethodObjArgs(context, run_name, function, a, b, c, NULL);
    tc_status status = result ? TC_OK : TC_ERROR_HOST;
    Py_XDECREF(result);
    Py_XDECREF(context);
    Py_XDECREF(c);
    Py_XDECREF(b);
    Py_XDECREF(a);
    return status;
}

// Turns the exception into a message, since this thread may never return to Python.
static tc_status record_exception(const char *name) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyObject *text = PyObject_Str(value);
    const char *reason = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    tc_error_record("cannot load NVIDIA's %s library. Install it with `pip install "
                    "'tinycuda[cuda13]'`, or set CUDA_HOME to a CUDA 13 toolkit. %s",
                    name, reason ? reason : "");
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(traceback);
    Py_XDECREF(value);
    Py_XDECREF(type);
    return TC_ERROR_CUDA;
}

static tc_status find_library(const char *name, char *path, size_t capacity) {
    if (!Py_IsInitialized())
        return tc_fail(TC_ERROR_CUDA, "cannot load NVIDIA's %s library while Python exits", name);
    PyGILState_STATE state = PyGILState_Ensure();
    tc_status status = TC_OK;
    bool in_background = state == PyGILState_UNLOCKED;
    PyObject *found = PyObject_CallMethod(
        tcpy_host, in_background ? "find_library_in_background" : "find_library", "s", name);
    const char *bytes = found ? PyBytes_AsString(found) : NULL;
    if (!bytes) {
        bool interrupted = !in_background && !PyErr_ExceptionMatches(PyExc_Exception);
        status = interrupted ? TC_ERROR_HOST : record_exception(name);
    } else if ((size_t)snprintf(path, capacity, "%s", bytes) >= capacity) {
        status =
            tc_fail(TC_ERROR_CUDA, "the path of NVIDIA's %s library is too long: %s", name, bytes);
    }
    Py_XDECREF(found);
    PyGILState_Release(state);
    return status;
}

static void warn(const char *message) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s", message) < 0) PyErr_WriteUnraisable(NULL);
    PyGILState_Release(state);
}

void tcpy_host_init(void) {
    tc_host.suspend = suspend;
    tc_host.resume = resume;
    tc_host.check_signals = check_signals;
    tc_host.matmul = matmul;
    tc_host.find_library = find_library;
    tc_host.warn = warn;
}

static PyObject *install_host(TCPY_PARAMETERS) {
    static const tcpy_signature signature = {"_install_host", 1, 1, 1, {"module"}};
    PyObject *module = NULL;
    if (!tcpy_parse(&signature, TCPY_ARGUMENTS, &module) ||
        !(copy_quiet_context = PyObject_GetAttrString(module, "copy_quiet_context")) ||
        !(numpy_matmul = PyObject_GetAttrString(module, "matmul")) ||
        !(numpy_half_matmul = PyObject_GetAttrString(module, "half_matmul")) ||
        !(run_name = PyUnicode_InternFromString("run")))
        return NULL;
    tcpy_host = Py_NewRef(module);
    Py_RETURN_NONE;
}

tcpy_callable tcpy_host_callables[] = {
    TCPY_FUNCTION("_install_host", install_host, "module, /", "Hand over tinycuda._host."),
    {{0}, false},
};
