// The thread that loads and unloads fused kernels, so that no operator waits for either. It never
// takes the host's lock, which a busy program may keep from it for as long as it runs.
#pragma once

#include <stdatomic.h>

#include "gpu/jit/build.h"

typedef enum { TC_JOB_PENDING, TC_JOB_READY, TC_JOB_FAILED } tc_job_state;

typedef struct tc_job {
    tc_fused_kernel kernel;
    _Atomic tc_job_state state;
    atomic_int holders; // the cache, and graphs
    bool discarded;
    struct tc_job *next;
} tc_job;

// Takes a zeroed job from malloc, with its kernel described. False, and the job is the caller's
// still, if the worker has stopped, or has a long backlog and the job is not urgent.
bool tc_worker_submit(tc_job *job, bool urgent);
// Until the job is no longer pending. Call without the host's lock.
void tc_worker_await(const tc_job *job);
// Frees the job, soon.
void tc_worker_discard(tc_job *job);
