#include "gpu/jit/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "core/backend/host.h"
#include "core/runtime/capture.h"
#include "gpu/api/jit.h"

enum { MAX_BACKLOG = 64, STACK_BYTES = 16 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t thread;
static bool started, stopped;
static tc_job *first, **end = &first;
static int backlog; // with the job in hand
static _Atomic int64_t failures;

static void enqueue(tc_job *job) {
    job->next = NULL;
    *end = job;
    end = &job->next;
    backlog++;
    pthread_cond_broadcast(&changed);
}

// Once for each cause, which the start of its message tells.
static void warn_of_failure(void) {
    static char cause[32];
    if (strncmp(cause, tc_error_message(), sizeof cause - 1) == 0) return;
    snprintf(cause, sizeof cause, "%.*s", (int)sizeof cause - 1, tc_error_message());
    tc_error_record("tinycuda cannot compile a fused kernel, so some operators run one by one, "
                    "which is slower but gives the same results: %s",
                    tc_error_message());
    tc_host.warn(tc_error_message());
}

static void unload(void *job) {
    tc_fused_kernel_unload(&((tc_job *)job)->kernel);
    free(job);
}

// Called with the lock, which it gives up meanwhile.
static void carry_out(tc_job *job) {
    bool failed = false;
    if (!job->discarded) {
        bool wanted = !stopped;
        pthread_mutex_unlock(&lock);
        failed = wanted && tc_fused_kernel_load(&job->kernel) != TC_OK;
        pthread_mutex_lock(&lock);
        job->state = wanted && !failed ? TC_JOB_READY : TC_JOB_FAILED;
        pthread_cond_broadcast(&changed);
    }
    bool frees = job->discarded, warns = failed && !stopped;
    failures += failed;
    pthread_mutex_unlock(&lock);
    if (frees) tc_outside_capture(&job->kernel.gpu->device, unload, job);
    if (warns) warn_of_failure();
    pthread_mutex_lock(&lock);
}

static void *work(void *unused) {
    pthread_mutex_lock(&lock);
    while (first || !stopped) {
        if (!first) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        tc_job *job = first;
        first = job->next;
        if (!first) end = &first;
        carry_out(job);
        backlog--;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

// A child has no worker, nor a GPU to want one for.
static void forget_in_child(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    started = false;
    stopped = true;
    backlog = 0;
}

static void start(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    // The thread inherits this mask, and so leaves signals to the threads that can act on them.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    started = pthread_create(&thread, &attributes, work, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (started) pthread_atfork(NULL, NULL, forget_in_child);
}

bool tc_worker_submit(tc_job *job, bool urgent) {
    pthread_mutex_lock(&lock);
    if (!started && !stopped) start();
    bool accepted = started && !stopped && (urgent || backlog < MAX_BACKLOG);
    if (accepted) enqueue(job);
    pthread_mutex_unlock(&lock);
    return accepted;
}

void tc_worker_await(const tc_job *job) {
    pthread_mutex_lock(&lock);
    while (job->state == TC_JOB_PENDING)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

void tc_worker_discard(tc_job *job) {
    pthread_mutex_lock(&lock);
    job->discarded = true;
    if (job->state != TC_JOB_PENDING && !stopped) enqueue(job);
    pthread_mutex_unlock(&lock);
}

bool tc_jit_wait(int milliseconds) {
    const long second = 1000000000;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    long nanoseconds = deadline.tv_nsec + milliseconds * (second / 1000);
    deadline = (struct timespec){deadline.tv_sec + nanoseconds / second, nanoseconds % second};
    pthread_mutex_lock(&lock);
    while (backlog > 0 && pthread_cond_timedwait(&changed, &lock, &deadline) == 0) {
    }
    bool idle = backlog == 0;
    pthread_mutex_unlock(&lock);
    return idle;
}

void tc_jit_stop(void) {
    pthread_mutex_lock(&lock);
    bool joins = started && !stopped;
    stopped = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    if (joins) pthread_join(thread, NULL);
}

int64_t tc_jit_failures(void) { return failures; }
