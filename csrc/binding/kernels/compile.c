// Compiles users' source. tinycuda._compiling prepares the requests and reads the results.
#include "binding/basics/arguments.h"
#include "binding/basics/errors.h"
#include "gpu/api/jit.h"

static bool read_text(PyObject *object, const char **out) {
    Py_ssize_t length = 0;
    if (!PyUnicode_Check(object)) return tcpy_wrong_type("compile", "a string", object);
    *out = PyUnicode_AsUTF8AndSize(object, &length);
    if (!*out) return false;
    return strlen(*out) == (size_t)length ||
           tcpy_fail(PyExc_ValueError, "compile: the source or an option has a null character");
}

// The strings are the tuple's. The caller frees the list, even after a failure.
static bool read_strings(PyObject *tuple, tc_strings *out) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) return false;
    const char **items = calloc((size_t)count + 1, sizeof *items);
    if (!items) return PyErr_NoMemory();
    *out = (tc_strings){(int)count, items};
    for (Py_ssize_t i = 0; i < count; i++)
        if (!read_text(PyTuple_GetItem(tuple, i), &items[i])) return false;
    return true;
}

static PyObject *run(const tc_jit_request *request) {
    tc_jit_result result = {0};
    if (!tcpy_ok(tc_jit_configure())) return NULL;
    PyThreadState *state = PyEval_SaveThread();
    tc_status status = tc_jit_compile(request, &result);
    PyEval_RestoreThread(state);
    PyObject *bytes = NULL;
    if (result.log)
        PyErr_Format(tcpy_compile_error, "%s", result.log);
    else if (tcpy_ok(status))
        bytes = PyBytes_FromStringAndSize(result.bytes, (Py_ssize_t)result.nbytes);
    free(result.log);
    free(result.bytes);
    return bytes;
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *source, *filename, *options, *expressions, *header_names, *header_texts;
    int with_code, cacheable;
    tc_jit_request request = {0};
    if (!PyArg_ParseTuple(args, "OOsOOOOpp", &source, &filename, &request.architecture, &options,
                          &expressions, &header_names, &header_texts, &with_code, &cacheable))
        return NULL;
    bool ok = read_text(source, &request.source) && read_text(filename, &request.filename) &&
              read_strings(options, &request.options) &&
              read_strings(expressions, &request.expressions) &&
              read_strings(header_names, &request.header_names) &&
              read_strings(header_texts, &request.header_texts);
    request.cacheable = cacheable;
    request.with_ptx = request.with_cubin = with_code;
    PyObject *bytes = ok ? run(&request) : NULL;
    free((void *)request.header_texts.items);
    free((void *)request.header_names.items);
    free((void *)request.expressions.items);
    free((void *)request.options.items);
    return bytes;
}

static PyObject *embeds(TCPY_PARAMETERS) {
    static const tcpy_signature signature = {"_embeds", 1, 1, 1, {"header"}};
    PyObject *value = NULL;
    const char *header = NULL;
    if (!tcpy_parse(&signature, TCPY_ARGUMENTS, &value) || !read_text(value, &header)) return NULL;
    return PyBool_FromLong(tc_jit_embeds(header));
}

tcpy_callable tcpy_compile_callables[] = {
    TCPY_PRIVATE("_compile", compile,
                 "Each expression's symbol and the PTX, ending in zero bytes, and the cubin."),
    TCPY_FUNCTION("_embeds", embeds, "header, /", "Whether the extension holds this header."),
    {{0}, false},
};
