#include "binding/numpy/on_device.h"

#include "binding/basics/dtypes.h"
#include "binding/numpy/placement.h"
#include "binding/values/ndarray.h"
#include "binding/values/scalars.h"
#include "core/operators/transfer.h"

static tc_storage *storage_of(PyObject *tensor) { return tcpy_tensor_get(tensor)->storage; }

static PyObject *host_view_get(const tcpy_operand *x) {
    return x->buffer ? tcpy_array_ndarray_get((tcpy_array *)x->given) : x->given;
}

// A copy comes back whole. So only a call that sets every element may write to one: the others may
// be another thread's to write meanwhile.
static bool may_write_copy(const tcpy_call *call, const tcpy_operand *x) {
    return x->is_out && !tcpy_call_has_keyword(call, "where");
}

static PyObject *copy_to_device(const tcpy_call *call, const tcpy_operand *x) {
    PyObject *view = host_view_get(x);
    PyObject *shared =
        view ? tcpy_tensor_from_ndarray("an array", (PyArrayObject *)view, TC_COPY_IF_NEEDED)
             : NULL;
    if (!shared) return NULL;
    tc_tensor copy;
    int64_t since = tcpy_observed_time();
    tc_status status = tc_transfer(tcpy_tensor_get(shared), tcpy_engine.device, &copy);
    tcpy_observe("copy", NULL, NULL, since, tc_tensor_nbytes(tcpy_tensor_get(shared)));
    copy.readonly = !may_write_copy(call, x) || !PyArray_ISWRITEABLE((PyArrayObject *)view);
    Py_DECREF(shared);
    return tcpy_wrap_steal(status, &copy);
}

static bool copy_back(const tcpy_operand *x) {
    int64_t since = tcpy_observed_time();
    PyObject *values = tcpy_ndarray_copy("an array", tcpy_tensor_get(x->stand_in));
    PyObject *view = values ? host_view_get(x) : NULL;
    bool ok = view && (!x->buffer || tcpy_buffer_to_host(x->buffer, true)) &&
              PyArray_CopyInto((PyArrayObject *)view, (PyArrayObject *)values) == 0;
    if (ok) tcpy_observe("download", NULL, NULL, since, PyArray_NBYTES((PyArrayObject *)values));
    Py_XDECREF(values);
    return ok;
}

static bool begin(tcpy_call *call, int64_t nbytes) {
    tcpy_operand *const end = call->operands + call->count;
    for (tcpy_operand *x = call->operands; x < end; x++) {
        x->is_copy = tcpy_needs_copy(x);
        if (x->buffer) x->buffer->device_calls++;
    }
    // Another thread may have lent it since the call was placed.
    if (call->function->writes_first && call->count > 0 && call->operands->is_copy) {
        PyErr_SetString(tcpy_not_supported_error, "it writes to NumPy's memory");
        return false;
    }
    if (!tcpy_buffers_make_room(nbytes)) return false;
    for (tcpy_operand *x = call->operands; x < end; x++) {
        if (x->is_copy)
            x->stand_in = copy_to_device(call, x);
        else if (tcpy_buffer_to_device(x->buffer))
            x->stand_in = Py_XNewRef(tcpy_array_tensor_get((tcpy_array *)x->given));
        if (!x->stand_in) return false;
    }
    for (tcpy_operand *x = call->operands; x < end; x++)
        x->version = storage_of(x->stand_in)->version;
    return true;
}

// After the twin has run out of memory. One that writes to its first argument does so once and
// last, so it has not. An `out` may be half done, which matters only if it is an input too.
static bool may_write_again(const tcpy_call *call, const tcpy_operand *x) {
    if (call->function->writes_first) return true;
    for (const tcpy_operand *other = call->operands; other < call->operands + call->count; other++)
        if (!other->is_out && other != x && other->buffer == x->buffer) return false;
    return true;
}

// The storages' versions tell what the twin has written. Sets *is_final if NumPy could not start
// over. False if the twin has failed, or copying back does.
static bool note_writes(const tcpy_call *call, bool ok, bool *is_final) {
    bool has_written = false, may_start_over = true;
    for (const tcpy_operand *x = call->operands; x < call->operands + call->count; x++) {
        if (storage_of(x->stand_in)->version == x->version) continue;
        if (x->is_copy) ok = ok && copy_back(x);
        if (x->is_copy && !ok) continue;
        if (!x->is_copy) x->buffer->valid = TCPY_ON_DEVICE;
        has_written = true;
        may_start_over &= may_write_again(call, x);
    }
    bool lacked_memory = !ok && PyErr_ExceptionMatches(tcpy_out_of_memory_error);
    *is_final = has_written && !(lacked_memory && may_start_over);
    return ok;
}

static PyObject *scalar_of(const tc_tensor *x) {
    tc_scalar value;
    PyArray_Descr *descr = tcpy_descr_get(x->dtype);
    return descr && tcpy_ok(tc_read("a scalar", x, &value)) ? PyArray_Scalar(&value, descr, NULL)
                                                            : NULL;
}

static PyObject *adopt(tcpy_call *call, PyObject *result) {
    const tc_tensor *tensor = tcpy_tensor_get(result);
    if (tcpy_is_scalar_tensor(result)) return scalar_of(tensor);
    for (const tcpy_operand *x = call->operands; x < call->operands + call->count; x++)
        if (result == x->stand_in) return Py_NewRef(x->given);
    for (const tcpy_operand *x = call->operands; x < call->operands + call->count; x++) {
        if (storage_of(x->stand_in) != tensor->storage) continue;
        if (x->is_copy) return PyErr_Format(tcpy_not_supported_error, "a view of NumPy's memory");
        return tcpy_array_new(x->buffer, result, (tcpy_array *)x->given);
    }
    if (tensor->ndim == 0 || tc_tensor_numel(tensor) == 0 ||
        tc_tensor_device(tensor) != tcpy_engine.device || tcpy_is_ml_dtype(tensor->dtype))
        return tcpy_ndarray_copy("an array", tensor);
    tcpy_buffer *buffer = tcpy_buffer_of_storage(tensor->storage);
    if (!buffer) return NULL;
    buffer->paid = tcpy_paid_by_operands(call, TCPY_ON_DEVICE);
    PyObject *array = tcpy_array_new(buffer, result, NULL);
    tcpy_buffer_release(buffer);
    return array;
}

// Several results may be views of one new storage.
static PyObject *adopt_one_of_many_steal(tcpy_call *call, PyObject *result) {
    if (!tcpy_is_tensor(result)) return result;
    PyObject *adopted = adopt(call, result);
    if (adopted && tcpy_is_array(adopted) && !((tcpy_array *)adopted)->owner) {
        if (tcpy_call_add(call, adopted))
            call->operands[call->count - 1].stand_in = Py_NewRef(result);
        else
            Py_CLEAR(adopted);
    }
    Py_DECREF(result);
    return adopted;
}

static PyObject *adopt_all_steal(tcpy_call *call, PyObject *result) {
    if (!result || !tcpy_is_tensor(result))
        return tcpy_convert_result_steal(call, result, adopt_one_of_many_steal);
    PyObject *adopted = adopt(call, result);
    Py_DECREF(result);
    return adopted;
}

static PyObject *call_twin(const tcpy_call *call) {
    const tcpy_function *function = call->function;
    PyObject *twin = tcpy_engine.checker && function->kind != TCPY_VIEW
                         ? PyObject_CallFunctionObjArgs(tcpy_engine.checker, function->host,
                                                        function->twin, NULL)
                         : Py_NewRef(function->twin);
    bool checked_before = tc_checks_at_once;
    tc_checks_at_once = true;
    PyObject *result = twin ? tcpy_call_with_stand_ins(call, twin) : NULL;
    tc_checks_at_once = checked_before;
    Py_XDECREF(twin);
    return result;
}

// Complaints about the arguments are left to NumPy too, which makes them in its own words.
static bool is_refusal(void) {
    PyObject *const kinds[] = {tcpy_not_supported_error, tcpy_out_of_memory_error,
                               PyExc_TypeError,          PyExc_ValueError,
                               PyExc_IndexError,         PyExc_ArithmeticError};
    for (size_t i = 0; i < sizeof kinds / sizeof(PyObject *); i++)
        if (PyErr_ExceptionMatches(kinds[i])) return true;
    return false;
}

static PyObject *take_refusal(void) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    bool lacks_memory = PyErr_GivenExceptionMatches(type, tcpy_out_of_memory_error);
    PyObject *text = PyObject_Str(value);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    if (text && lacks_memory && !tcpy_buffers_evict_all()) Py_CLEAR(text);
    return text;
}

PyObject *tcpy_run_on_device(tcpy_call *call, int64_t nbytes, PyObject **refusal) {
    Py_ssize_t given = call->count;
    PyObject *result = NULL;
    bool is_final = false;
    tcpy_engine_enter();
    if (begin(call, nbytes)) {
        result = call_twin(call);
        if (!note_writes(call, result != NULL, &is_final)) Py_CLEAR(result);
        result = adopt_all_steal(call, result);
    }
    for (Py_ssize_t i = 0; i < given; i++)
        if (call->operands[i].buffer) call->operands[i].buffer->device_calls--;
    tcpy_call_reset(call, given);
    if (!result && !is_final && is_refusal()) *refusal = take_refusal();
    tcpy_engine_leave();
    return result;
}
