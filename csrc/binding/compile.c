// Compiles users' source. tinycuda._compiling prepares the requests and reads the results.
#include "binding/arguments.h"
#include "binding/errors.h"
#include "gpu/jit.h"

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
    tc_jit_configure();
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

static PyObject *compile(TCPY_PARAMETERS) {
    static const tcpy_signature signature = {"_compile",
                                             8,
                                             8,
                                             8,
                                             {"source", "filename", "options", "expressions",
                                              "header_names", "header_texts", "with_code",
                                              "cacheable"}};
    PyObject *values[8] = {0};
    tc_jit_request request = {0};
    bool ok = tcpy_parse(&signature, TCPY_ARGUMENTS, values) &&
              read_text(values[0], &request.source) && read_text(values[1], &request.filename) &&
              read_strings(values[2], &request.options) &&
              read_strings(values[3], &request.expressions) &&
              read_strings(values[4], &request.header_names) &&
              read_strings(values[5], &request.header_texts) &&
              tcpy_read_flag(values[6], &request.with_cubin) &&
              tcpy_read_flag(values[7], &request.cacheable);
    request.with_ptx = request.with_cubin;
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
    TCPY_FUNCTION("_compile", compile,
                  "source, filename, options, expressions, header_names, header_texts, with_code, "
                  "cacheable, /",
                  "Each expression's symbol and the PTX, ending in zero bytes, and the cubin."),
    TCPY_FUNCTION("_embeds", embeds, "header, /", "Whether the extension holds this header."),
    {{0}, false},
};
