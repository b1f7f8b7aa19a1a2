// While a thread captures, its work for one device is recorded and does not run. This is what the
// rest of the core has to know of that; core/graph/graph.h has the whole.
#pragma once

#include "core/runtime/storage.h"

typedef struct tc_graph_backend {
    // False if it cannot begin now. From then on this thread's launches are recorded.
    tc_status (*begin)(tc_device *device, bool *began);
    // Ends the capture whether or not it succeeds.
    tc_status (*end)(tc_device *device, void **executable);
    tc_status (*launch)(tc_device *device, void *executable);
    // It may still be running.
    void (*discard)(tc_device *device, void *executable);
} tc_graph_backend;

// A call to be made later.
typedef struct tc_callback {
    void (*call)(void *argument);
    void *argument;
    struct tc_callback *next;
} tc_callback;

// A storage from before the capture, with a reference.
typedef struct {
    tc_storage *storage;
    bool is_written;
} tc_touch;

typedef struct tc_capture {
    tc_device *device;
    tc_pool *pool;     // for all that is made during the capture
    tc_storage *made;  // those of them that still exist
    tc_touch *touches; // a table by address, with free places
    size_t capacity, count;
    tc_callback *holds;     // for when the graph is deleted
    tc_callback *postponed; // for when the capture ends
} tc_capture;

extern _Thread_local tc_capture *tc_capturing;
// On all threads, each until the storages that it made have bytes of their own.
extern atomic_int tc_captures_in_progress;

// Where working memory comes from.
static inline tc_pool *tc_device_scratch_pool(const tc_device *device) {
    return tc_capturing && tc_capturing->device == device ? tc_capturing->pool : device->pool;
}

// Fails if this thread is capturing. `doing` is the subject of the message.
TC_CHECKED tc_capture_refuse(const char *doing);

// Keeps something that this thread's capture has launched, until `release` is called.
TC_CHECKED tc_capture_hold(void (*release)(void *thing), void *thing);

// Calls that concern a whole device would spoil any thread's capture on it. `visit` is false
// during one, and otherwise holds them off until `leave`.
bool tc_device_visit(tc_device *device);
void tc_device_leave(tc_device *device);
// Makes the call during a visit, or else when the capture has ended.
void tc_outside_capture(tc_device *device, void (*call)(void *argument), void *argument);

// For storages: one is made, destroyed, or about to be used.
void tc_capture_adopt(tc_storage *storage);
void tc_capture_forget(tc_storage *storage);
TC_CHECKED tc_capture_touch(tc_storage *storage, tc_access access);

// For graphs. `claim` is false if the device is being visited or captured.
bool tc_capture_claim(tc_capture *capture);
void tc_capture_unclaim(tc_capture *capture);
// Takes out one of the storages that it made, with a reference; NULL after the last.
tc_storage *tc_capture_take_made(tc_capture *capture);
TC_CHECKED tc_capture_keep(tc_capture *capture, tc_storage *storage, bool is_written);
// NULL if it has not touched that one.
tc_touch *tc_capture_find(const tc_capture *capture, const tc_storage *storage);
void tc_callbacks_run(tc_callback *callbacks);

// For holding captures still across a fork.
void tc_capture_lock(void);
void tc_capture_unlock(void);
