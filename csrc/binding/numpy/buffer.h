// The memory that an Array and its views share. It has a side on the host, one on the device, or
// both, and all of it moves at once. Either side keeps its identity for good, so views of it stay.
#pragma once

#include "binding/numpy/engine.h"
#include "core/runtime/storage.h"

typedef enum { TCPY_ON_HOST, TCPY_ON_BOTH, TCPY_ON_DEVICE } tcpy_side;

typedef struct tcpy_buffer {
    Py_ssize_t references;
    int64_t nbytes;
    tcpy_side valid;
    bool was_on_device; // at its last use

    PyObject *host; // the ndarray that owns the bytes, or NULL
    char *data;
    Py_ssize_t own_references; // to that; any more are other people's
    int host_calls;            // under way
    bool has_lent_address;     // for good, since nobody will say when it is done with it

    tc_storage *storage; // or NULL
    int device_calls;    // under way
    bool is_resident;    // it counts against the budget
    struct tcpy_buffer *older, *newer;

    // For binding/numpy/placement.h.
    double paid;    // the share of a move that staying has cost so far
    double earned;  // on the device, since it came there
    int reluctance; // by how much a move to the device counts dearer, after some that did not pay
} tcpy_buffer;

// Each has one reference. The ndarray must own its memory.
tcpy_buffer *tcpy_buffer_of_ndarray(PyObject *owner);
tcpy_buffer *tcpy_buffer_of_storage(tc_storage *storage);
void tcpy_buffer_release(tcpy_buffer *buffer);

// Whether anybody else could use the host's side, which is then the only one that counts.
static inline bool tcpy_buffer_is_lent(const tcpy_buffer *buffer) {
    return buffer->host && (Py_REFCNT(buffer->host) > buffer->own_references ||
                            buffer->host_calls > 0 || buffer->has_lent_address);
}

// These make a side exist, valid or not.
bool tcpy_buffer_add_host(tcpy_buffer *buffer);
bool tcpy_buffer_add_storage(tcpy_buffer *buffer);

// Makes the host's side valid and, if it `is_written`, the only one that is.
bool tcpy_buffer_to_host(tcpy_buffer *buffer, bool is_written);
// Inside the engine, these two: makes the device's side valid; and moves the least recently used
// buffers off the device until so many more bytes fit the budget, as far as memory allows.
bool tcpy_buffer_to_device(tcpy_buffer *buffer);
bool tcpy_buffers_make_room(int64_t nbytes);
static inline bool tcpy_buffers_evict_all(void) { return tcpy_buffers_make_room(INT64_MAX / 2); }

bool tcpy_buffers_download_all(void);
