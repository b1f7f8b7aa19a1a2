// While a profile is taken, every call of a backend leaves a span: what ran, when, and for whom.
#pragma once

#include "core/runtime/device.h"

typedef enum {
    TC_SPAN_KERNEL,
    TC_SPAN_TRANSFER,
    TC_SPAN_DOWNLOAD, // a transfer that the host waits for
    TC_SPAN_WAIT,
} tc_span_kind;

// In seconds, on the clock of tc_clock.
typedef struct {
    double start, end;
} tc_interval;

typedef struct {
    tc_device *device;
    tc_span_kind kind;
    const char *name;
    int64_t nbytes; // that it had to read and write
    uint32_t site;  // from tc_host.find_site
    int stream, thread;
    tc_interval on_host, on_device;
    void *timing; // the backend's, until it is read
} tc_span;

// For a device that works while the host goes on.
typedef struct tc_timer_backend {
    // Around this thread's launches. `close` gives NULL if there were none.
    void (*open)(const char *name);
    void *(*close)(tc_device *device);
    // False if the work is unfinished and it may not wait. Otherwise it frees the timing.
    bool (*read)(tc_device *device, void *timing, bool may_wait, tc_interval *out);
} tc_timer_backend;

double tc_clock(void);

extern atomic_bool tc_profile_is_on;
static inline bool tc_is_profiling(void) {
    return atomic_load_explicit(&tc_profile_is_on, memory_order_relaxed);
}

// The line that last took a device's lock on this thread.
extern _Thread_local uint32_t tc_profile_site;

// Copies the name. Spans within spans, and those of a capture, are left out.
void tc_span_open(tc_device *device, tc_span_kind kind, const char *name, int64_t nbytes,
                  uint32_t site);
TC_CHECKED tc_span_close(tc_status status);

// Each is the status of `call`. The other arguments are evaluated only while profiling.
#define TC_SPAN_AT(site, device, kind, name, nbytes, call)                                         \
    (tc_is_profiling() ? (tc_span_open(device, kind, name, nbytes, site), tc_span_close(call))     \
                       : (call))
#define TC_SPAN(device, kind, name, nbytes, call)                                                  \
    TC_SPAN_AT(tc_profile_site, device, kind, name, nbytes, call)
#define TC_TIMED(device, name, nbytes, call) TC_SPAN(device, TC_SPAN_KERNEL, name, nbytes, call)

typedef struct {
    tc_span *spans;
    size_t count;
    bool is_partial; // there was no memory for some
} tc_profile;

// One at a time, for all threads.
TC_CHECKED tc_profile_start(void);
// Waits for the devices, so call it without the host's lock.
tc_profile tc_profile_stop(void);
void tc_profile_clear(tc_profile *profile);
