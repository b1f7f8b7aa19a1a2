// What all of tinycuda.numpy shares: its device, what things cost there, and its hooks in Python.
#pragma once

#include "binding/basics/python.h"
#include "core/runtime/device.h"

// Functions of one family need the same library, which takes time to open. Family 0 needs only the
// device itself.
enum { TCPY_FAMILIES = 8 };

// Times are in nanoseconds. They come from a table and never from a clock, so that a run repeats.
typedef struct {
    int64_t smallest;         // array that is not left to NumPy altogether, in elements
    int64_t smallest_foreign; // the same for the results of other libraries
    int64_t budget;           // bytes that arrays may have on the device
    bool is_forced;           // all that can run on the device does
    double launch, wait;
    double fused_share, other_share; // of NumPy's time for the same work
    double move, upload_byte, download_byte;
    double opening[TCPY_FAMILIES]; // what is left of each cost
} tcpy_rates;

typedef struct {
    tc_device *device; // NULL until it has started
    bool is_off;       // in a forked child
    bool may_trap;     // somebody has changed NumPy's floating-point error handling
    tcpy_rates rates;
    PyObject *hooks;    // tinycuda._numpy.engine
    PyObject *observer; // or NULL; for --report
    PyObject *checker;  // or NULL; for --check
} tcpy_engine_state;

extern tcpy_engine_state tcpy_engine;

// The bytes that arrays may have on the device. A pending result counts from its call on: once it
// lacks memory it is too late, since its operands cannot leave before it has been computed.
int64_t tcpy_engine_budget(void);

// One thread at a time moves buffers or runs on the device. It may enter again.
void tcpy_engine_enter(void);
void tcpy_engine_leave(void);

// Zero unless somebody observes.
int64_t tcpy_observed_time(void);
// Tells the observer, if there is one. `name` and `reason` may be NULL. Keeps a pending exception.
void tcpy_observe(const char *event, PyObject *name, PyObject *reason, int64_t since,
                  int64_t nbytes);
