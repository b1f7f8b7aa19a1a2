#include "binding/numpy/buffer.h"

#include "binding/basics/errors.h"
#include "core/operators/transfer.h"

enum { MOST_RELUCTANCE = 64 };

static tcpy_buffer *oldest, *newest;
static int64_t resident_bytes;

static void leave_list(tcpy_buffer *buffer) {
    if (!buffer->is_resident) return;
    *(buffer->older ? &buffer->older->newer : &oldest) = buffer->newer;
    *(buffer->newer ? &buffer->newer->older : &newest) = buffer->older;
    resident_bytes -= buffer->nbytes;
    buffer->is_resident = false;
    buffer->older = buffer->newer = NULL;
}

static void mark_used(tcpy_buffer *buffer) {
    leave_list(buffer);
    buffer->older = newest;
    *(newest ? &newest->newer : &oldest) = buffer;
    newest = buffer;
    resident_bytes += buffer->nbytes;
    buffer->is_resident = buffer->was_on_device = true;
}

static tcpy_buffer *buffer_new(int64_t nbytes, tcpy_side valid) {
    tcpy_buffer *buffer = PyMem_Malloc(sizeof *buffer);
    if (!buffer) return (tcpy_buffer *)PyErr_NoMemory();
    *buffer = (tcpy_buffer){.references = 1, .nbytes = nbytes, .valid = valid, .reluctance = 1};
    return buffer;
}

static void set_host(tcpy_buffer *buffer, PyObject *owner) {
    buffer->host = Py_NewRef(owner);
    buffer->data = PyArray_BYTES((PyArrayObject *)owner);
    buffer->own_references = 1;
}

tcpy_buffer *tcpy_buffer_of_ndarray(PyObject *owner) {
    tcpy_buffer *buffer = buffer_new(PyArray_NBYTES((PyArrayObject *)owner), TCPY_ON_HOST);
    if (buffer) set_host(buffer, owner);
    return buffer;
}

tcpy_buffer *tcpy_buffer_of_storage(tc_storage *storage) {
    tcpy_buffer *buffer = buffer_new(storage->nbytes, TCPY_ON_DEVICE);
    if (!buffer) return NULL;
    tc_storage_retain(buffer->storage = storage);
    mark_used(buffer);
    return buffer;
}

void tcpy_buffer_release(tcpy_buffer *buffer) {
    if (--buffer->references > 0) return;
    leave_list(buffer);
    tc_storage_release(buffer->storage);
    Py_XDECREF(buffer->host);
    PyMem_Free(buffer);
}

bool tcpy_buffer_add_host(tcpy_buffer *buffer) {
    if (buffer->host) return true;
    PyObject *owner = PyArray_SimpleNew(1, &buffer->nbytes, NPY_UINT8);
    if (!owner) return false;
    if (!buffer->host) set_host(buffer, owner); // NumPy may have let another thread run
    Py_DECREF(owner);
    return true;
}

bool tcpy_buffer_add_storage(tcpy_buffer *buffer) {
    return buffer->storage ||
           tcpy_ok(tc_storage_new(tcpy_engine.device, buffer->nbytes, &buffer->storage));
}

static tc_tensor bytes_of(const tcpy_buffer *buffer) {
    return (tc_tensor){.storage = buffer->storage,
                       .dtype = TC_U8,
                       .ndim = 1,
                       .shape = {buffer->nbytes},
                       .strides = {1}};
}

static bool download(tcpy_buffer *buffer) {
    if (buffer->valid != TCPY_ON_DEVICE) return true;
    if (!tcpy_buffer_add_host(buffer)) return false;
    tc_tensor bytes = bytes_of(buffer);
    int64_t since = tcpy_observed_time();
    if (!tcpy_ok(tc_read("an array", &bytes, buffer->data))) return false;
    buffer->valid = TCPY_ON_BOTH;
    buffer->paid = 0;
    tcpy_observe("download", NULL, NULL, since, buffer->nbytes);
    return true;
}

static bool forgive_lack_of_memory(void) {
    if (!PyErr_ExceptionMatches(tcpy_out_of_memory_error)) return false;
    PyErr_Clear();
    return true;
}

// A stay that has earned less than its two moves makes the next one less likely.
static void end_stay(tcpy_buffer *buffer) {
    const tcpy_rates *rates = &tcpy_engine.rates;
    double moves =
        2 * rates->move + (double)buffer->nbytes * (rates->upload_byte + rates->download_byte);
    buffer->reluctance =
        buffer->earned >= moves ? 1 : (int)tc_least(2 * buffer->reluctance, MOST_RELUCTANCE);
    buffer->valid = TCPY_ON_HOST;
    buffer->paid = buffer->earned = 0;
}

bool tcpy_buffer_to_host(tcpy_buffer *buffer, bool is_written) {
    buffer->was_on_device = false;
    if (buffer->valid == TCPY_ON_HOST && buffer->device_calls == 0) return true;
    tcpy_engine_enter();
    buffer->device_calls++;
    // The pending work that it waits for may need room.
    bool ok = download(buffer) ||
              (forgive_lack_of_memory() && tcpy_buffers_evict_all() && download(buffer));
    buffer->device_calls--;
    if (ok && is_written && buffer->valid == TCPY_ON_BOTH) end_stay(buffer);
    tcpy_engine_leave();
    return ok;
}

bool tcpy_buffer_to_device(tcpy_buffer *buffer) {
    if (buffer->valid == TCPY_ON_HOST) {
        if (!tcpy_buffer_add_storage(buffer)) return false;
        tc_tensor bytes = bytes_of(buffer);
        int64_t since = tcpy_observed_time();
        if (!tcpy_ok(tc_write(&bytes, buffer->data))) return false;
        buffer->valid = TCPY_ON_BOTH;
        buffer->paid = 0;
        tcpy_observe("upload", NULL, NULL, since, buffer->nbytes);
    }
    mark_used(buffer);
    return true;
}

// Without memory for its pending work, the buffer stays where it is.
static bool evict(tcpy_buffer *buffer) {
    buffer->device_calls++;
    bool has_left = download(buffer) && tcpy_ok(tc_storage_discard(buffer->storage));
    if (has_left) {
        if (buffer->valid == TCPY_ON_BOTH) end_stay(buffer);
        leave_list(buffer);
        tcpy_observe("evict", NULL, NULL, tcpy_observed_time(), 0);
    }
    buffer->device_calls--;
    return has_left || forgive_lack_of_memory();
}

// The resident buffer after this one, or the first, with a reference: a wait lets other threads
// run.
static tcpy_buffer *hold_next(tcpy_buffer *held) {
    tcpy_buffer *next = held ? held->newer : oldest;
    if (next) next->references++;
    return next;
}

bool tcpy_buffers_make_room(int64_t nbytes) {
    int64_t most = tcpy_engine_budget() - nbytes;
    if (resident_bytes <= most) return true;
    bool ok = true;
    // What no pending work uses can go without any memory being needed first.
    for (int takes_pending = 0; takes_pending < 2; takes_pending++) {
        for (tcpy_buffer *buffer = hold_next(NULL), *next; buffer; buffer = next) {
            bool goes_on = ok && resident_bytes > most;
            next = goes_on ? hold_next(buffer) : NULL;
            if (goes_on && buffer->device_calls == 0 &&
                (takes_pending || !buffer->storage->pending))
                ok = evict(buffer);
            tcpy_buffer_release(buffer);
        }
    }
    return ok;
}

static bool download_residents(void) {
    bool ok = true;
    for (tcpy_buffer *buffer = hold_next(NULL), *next; buffer; buffer = next) {
        next = hold_next(buffer);
        ok = ok && download(buffer);
        tcpy_buffer_release(buffer);
    }
    return ok;
}

bool tcpy_buffers_download_all(void) {
    return download_residents() ||
           (forgive_lack_of_memory() && tcpy_buffers_evict_all() && download_residents());
}
