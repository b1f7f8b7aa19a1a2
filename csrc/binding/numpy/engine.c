#include "binding/numpy/engine.h"

#include <semaphore.h>
#include <time.h>

#include "binding/basics/callables.h"
#include "binding/basics/device.h"
#include "binding/numpy/buffer.h"
#include "core/basics/dims.h"
#include "core/runtime/pool.h"

tcpy_engine_state tcpy_engine;

int64_t tcpy_engine_budget(void) {
    // The rest of a memory limit is for temporaries, and for gaps in the pool.
    int64_t share = tcpy_engine.device ? tc_pool_limit(tcpy_engine.device->pool) / 2 : INT64_MAX;
    return tc_least(tcpy_engine.rates.budget, share);
}

typedef struct waiter {
    unsigned long thread;
    sem_t turn;
    struct waiter *next;
} waiter;

// The GIL guards these, which makes entering free where no other thread is inside. Threads take
// turns: one that lets go of the GIL only while inside would otherwise keep the rest out for good.
static unsigned long owner;
static int depth;
static waiter *waiters;

static void wait_for_turn(unsigned long thread) {
    static _Thread_local waiter self;
    self = (waiter){.thread = thread};
    waiter **last = &waiters;
    while (*last)
        last = &(*last)->next;
    *last = &self;
    sem_init(&self.turn, 0, 0);
    PyThreadState *state = PyEval_SaveThread();
    while (sem_wait(&self.turn) != 0) {
    }
    PyEval_RestoreThread(state);
    sem_destroy(&self.turn);
}

void tcpy_engine_enter(void) {
    unsigned long self = PyThread_get_thread_ident();
    // Once Python is shutting down, no other thread will run again.
    if (depth > 0 && owner != self && Py_IsInitialized()) {
        wait_for_turn(self);
    } else {
        owner = self;
        depth++;
    }
}

void tcpy_engine_leave(void) {
    if (--depth > 0 || !waiters) return;
    waiter *first = waiters;
    waiters = first->next;
    owner = first->thread;
    depth = 1;
    sem_post(&first->turn);
}

int64_t tcpy_observed_time(void) {
    struct timespec now = {0};
    if (tcpy_engine.observer) clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

void tcpy_observe(const char *event, PyObject *name, PyObject *reason, int64_t since,
                  int64_t nbytes) {
    if (!tcpy_engine.observer) return;
    double seconds = (double)(tcpy_observed_time() - since) / 1e9;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *none =
        PyObject_CallFunction(tcpy_engine.observer, "sOOdL", event, name ? name : Py_None,
                              reason ? reason : Py_None, seconds, (long long)nbytes);
    if (!none) PyErr_WriteUnraisable(tcpy_engine.observer);
    Py_XDECREF(none);
    PyErr_Restore(type, value, traceback);
}

static void replace(PyObject **slot, PyObject *value) {
    PyObject *old = *slot;
    *slot = value == Py_None ? NULL : Py_NewRef(value);
    Py_XDECREF(old);
}

static PyObject *set_rates(PyObject *Py_UNUSED(module), PyObject *args) {
    tcpy_rates r = {0};
    int is_forced = 0;
    double *opening = r.opening;
    if (!PyArg_ParseTuple(args, "lllpddddddd(dddddddd)", &r.smallest, &r.smallest_foreign,
                          &r.budget, &is_forced, &r.launch, &r.wait, &r.fused_share, &r.other_share,
                          &r.move, &r.upload_byte, &r.download_byte, opening, opening + 1,
                          opening + 2, opening + 3, opening + 4, opening + 5, opening + 6,
                          opening + 7))
        return NULL;
    r.is_forced = is_forced;
    tcpy_engine.rates = r;
    Py_RETURN_NONE;
}

static PyObject *set_hooks(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *hooks, *observer, *checker;
    int may_trap = 0;
    if (!PyArg_ParseTuple(args, "OOOp", &hooks, &observer, &checker, &may_trap)) return NULL;
    replace(&tcpy_engine.hooks, hooks);
    replace(&tcpy_engine.observer, observer);
    replace(&tcpy_engine.checker, checker);
    tcpy_engine.may_trap = may_trap;
    Py_RETURN_NONE;
}

static PyObject *before_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    tcpy_engine_enter();
    if (!tcpy_buffers_download_all()) return NULL;
    Py_RETURN_NONE;
}

static PyObject *after_fork(PyObject *Py_UNUSED(module), PyObject *args) {
    int is_child = 0;
    if (!PyArg_ParseTuple(args, "p", &is_child)) return NULL;
    tcpy_engine.is_off |= is_child;
    if (is_child) waiters = NULL;
    tcpy_engine_leave();
    Py_RETURN_NONE;
}

tcpy_callable tcpy_engine_callables[] = {
    TCPY_PRIVATE("_set_rates", set_rates, "Takes the fields of a tinycuda._numpy.engine.Rates."),
    TCPY_PRIVATE("_set_hooks", set_hooks,
                 "The module of hooks, the observer, the checker, and may_trap."),
    TCPY_PRIVATE("_before_fork", before_fork,
                 "Make every array valid on the host, and keep it so."),
    TCPY_PRIVATE("_after_fork", after_fork, "Let arrays move again, except in the child."),
    {{0}, false},
};
