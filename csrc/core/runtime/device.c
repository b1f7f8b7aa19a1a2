#include "core/runtime/device.h"

#include <stdio.h>

#include "core/backend/host.h"
#include "core/basics/stats.h"
#include "core/runtime/capture.h"
#include "core/runtime/profile.h"
#include "core/runtime/reexports.h"
#include "core/runtime/storage.h"
#include "core/runtime/waiting.h"

tc_device *tc_cpu;
const tc_scheduler *tc_active_scheduler;
_Thread_local bool tc_sync_is_forbidden;

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static tc_device *all_devices;

// A child goes on using the CPU, and frees tensors of any device. No holder of these locks waits
// for the host's, which the forking thread has.
static void before_fork(void) {
    pthread_mutex_lock(&tc_cpu->lock);
    pthread_mutex_lock(&list_lock);
    for (tc_device *device = all_devices; device; device = device->next) {
        tc_pool_lock(device->pool);
        if (device->pinned_pool) tc_pool_lock(device->pinned_pool);
    }
    tc_storage_lock_spares();
    tc_capture_lock();
    tc_reexports_lock();
}

static void after_fork(void) {
    tc_reexports_unlock();
    tc_capture_unlock();
    tc_storage_unlock_spares();
    for (tc_device *device = all_devices; device; device = device->next) {
        if (device->pinned_pool) tc_pool_unlock(device->pinned_pool);
        tc_pool_unlock(device->pool);
    }
    pthread_mutex_unlock(&list_lock);
    pthread_mutex_unlock(&tc_cpu->lock);
}

tc_status tc_core_init(const tc_backend *cpu_backend) {
    static tc_device cpu;
    if (tc_cpu) return TC_OK;
    tc_status status = tc_device_init(&cpu, cpu_backend, -1);
    if (status != TC_OK) return status;
    tc_cpu = &cpu;
    pthread_atfork(before_fork, after_fork, after_fork);
    return TC_OK;
}

tc_status tc_device_init(tc_device *device, const tc_backend *backend, int index) {
    *device = (tc_device){.backend = backend, .index = index, .streams = 1};
    if (index < 0)
        snprintf(device->name, sizeof device->name, "%s", backend->name);
    else
        snprintf(device->name, sizeof device->name, "%s:%d", backend->name, index);
    tc_status status = tc_pool_new(device, &device->pool);
    if (status != TC_OK) return status;
    pthread_mutex_init(&device->lock, NULL);

    pthread_mutex_lock(&list_lock);
    device->next = all_devices;
    all_devices = device;
    pthread_mutex_unlock(&list_lock);
    return TC_OK;
}

tc_device *tc_device_first(void) {
    pthread_mutex_lock(&list_lock);
    tc_device *first = all_devices;
    pthread_mutex_unlock(&list_lock);
    return first;
}

static void acquire(tc_device *device) {
    if (pthread_mutex_trylock(&device->lock) == 0) return;
    void *host = tc_host.suspend();
    pthread_mutex_lock(&device->lock);
    device->suspended_host = host;
}

tc_status tc_device_lock(tc_device *device) {
    if (device->backend->check_usable) {
        tc_status status = device->backend->check_usable(device);
        if (status != TC_OK) return status;
    }
    if (tc_is_profiling()) tc_profile_site = tc_host.find_site();
    acquire(device);
    tc_status status = tc_stream_take_over(device);
    if (status != TC_OK) tc_device_unlock(device);
    return status;
}

void tc_device_unlock(tc_device *device) {
    void *host = device->suspended_host;
    device->suspended_host = NULL;
    pthread_mutex_unlock(&device->lock);
    if (host) tc_host.resume(host);
}

void tc_device_suspend_host(tc_device *device) {
    if (!device->suspended_host) device->suspended_host = tc_host.suspend();
}

tc_status tc_device_flush_locked(tc_device *device) {
    return tc_active_scheduler ? tc_active_scheduler->flush(device) : TC_OK;
}

tc_status tc_device_flush(tc_device *device) {
    tc_status status = tc_device_lock(device);
    if (status != TC_OK) return status;
    status = tc_device_flush_locked(device);
    tc_device_unlock(device);
    return status;
}

void tc_device_abandon_capture(tc_device *device, const tc_capture *capture) {
    acquire(device);
    if (device->queue_capture == capture) {
        if (tc_active_scheduler) tc_active_scheduler->discard(device);
        device->queue_capture = NULL;
    }
    tc_device_unlock(device);
}

static tc_status finish(tc_device *device, tc_usage usage) {
    tc_status status = tc_poll_streams(device, usage.streams);
    if (status != TC_OK) return status;
    void *host = tc_host.suspend(); // another thread may have added work since
    status = tc_stream_await(device, TC_HOST, usage);
    tc_host.resume(host);
    return status;
}

tc_status tc_device_synchronize(tc_device *device, tc_stream_set streams) {
    tc_status status = TC_OK;
    TC_TRY(tc_device_check_may_wait(device, "synchronize"));
    TC_TRY(tc_device_flush(device));
    if (!device->backend->streams) return TC_OK;
    tc_device_hand_back_unused(device); // so that the wait covers what destructors put off
    tc_stat_add(TC_STAT_SYNCS, 1);
    tc_usage all = {streams & device->streams, TC_NOW};
    status = TC_SPAN(device, TC_SPAN_WAIT, "synchronize", 0, finish(device, all));
    tc_device_hand_back_unused(device);
done:
    return status;
}

tc_status tc_device_check_may_wait(const tc_device *device, const char *doing) {
    if (device == tc_cpu) return TC_OK;
    if (tc_capturing)
        return tc_fail(TC_ERROR_FORBIDDEN,
                       "graph: %s waits for %s, so it cannot be captured; move it out of the "
                       "function",
                       doing, device->name);
    if (!tc_sync_is_forbidden) return TC_OK;
    return tc_fail(TC_ERROR_FORBIDDEN,
                   "%s waits for %s, which forbid_sync does not allow; move it out of the block",
                   doing, device->name);
}

uint64_t tc_device_note_return(tc_device *device) {
    return device->backend->await_others ? ++device->returns : 0;
}

void tc_device_await_others(tc_device *device, uint64_t last_return) {
    if (!tc_device_owes_wait(device, last_return) || !tc_device_visit(device)) return;
    uint64_t covered = device->returns;
    device->backend->await_others(device);
    device->awaited_returns = covered;
    tc_device_leave(device);
}

void tc_device_hand_back(tc_device *device, const tc_loan *loan) {
    if (device->backend->hand_back)
        device->backend->hand_back(device, loan);
    else
        loan->deleter(loan->owner);
}

void tc_device_hand_back_unused(tc_device *device) {
    if (device->backend->hand_back_unused) device->backend->hand_back_unused(device);
}
