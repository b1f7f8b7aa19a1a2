// Every allocator, ours too, reuses a freed block at once in the order of its own stream. So
// shared memory is safe to free only once the other side's work on it is ordered first.
#include "gpu/api/sharing.h"

#include <cudaTypedefs.h>
#include <stdlib.h>

#include "core/backend/host.h"
#include "core/basics/stats.h"
#include "core/runtime/capture.h"
#include "gpu/runtime/entries.h"

// The newest two are never waited for, so that the GPU keeps something to do.
enum { MAX_HELD_BYTES = 1 << 30, NEVER_AWAITED = 2 };

// Foreign memory that no tensor refers to, but that launched kernels may still use.
typedef struct held_memory {
    cudaEvent_t unused;
    tc_loan loan;
    struct held_memory *next;
} held_memory;

// Oldest first, which is the order in which their events fire.
struct tc_held_queue {
    pthread_mutex_t lock;
    held_memory *first, *last;
    int64_t count, nbytes;
    held_memory *postponed; // which a destructor could not order, and so has no event yet
};

// Either invalidates every capture in progress on the GPU, and CUDA cannot be asked if there is
// one.
static PFN_cuCtxRecordEvent_v12050 record_all_streams;
static PFN_cuCtxWaitEvent_v12050 hold_all_streams;

tc_status tc_gpu_prepare_sharing(tc_gpu *gpu) {
    tc_status status = TC_OK;
    if (!record_all_streams) TC_TRY(tc_gpu_find_entry("cuCtxRecordEvent", &record_all_streams));
    if (!hold_all_streams) TC_TRY(tc_gpu_find_entry("cuCtxWaitEvent", &hold_all_streams));
    if (gpu->held) return TC_OK;
    gpu->held = calloc(1, sizeof *gpu->held);
    if (!gpu->held) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    pthread_mutex_init(&gpu->held->lock, NULL);
done:
    return status;
}

static cudaError_t event_new(cudaEvent_t *out) {
    return cudaEventCreateWithFlags(out, cudaEventDisableTiming);
}

static cudaStream_t stream_of(intptr_t number) {
    return (cudaStream_t)number; // NOLINT(performance-no-int-to-ptr)
}

tc_status tc_gpu_order_streams(tc_device *device, intptr_t awaited, intptr_t waiter) {
    if (awaited == waiter) return TC_OK;
    const char *doing = "ordering work with another library's stream";
    cudaEvent_t event = NULL;
    tc_status status = TC_OK;
    TC_ON_GPU(tc_gpu_of(device));
    TC_TRY(tc_cuda_check(event_new(&event), doing));
    TC_TRY(tc_cuda_check(cudaEventRecord(event, stream_of(awaited)), doing));
    TC_TRY(tc_cuda_check(cudaStreamWaitEvent(stream_of(waiter), event, 0), doing));
done:
    if (event) (void)cudaEventDestroy(event);
    return status;
}

// Not just for the stream that the consumer named: that one may have been destroyed since.
void tc_gpu_await_others(tc_device *device) {
    tc_gpu *gpu = tc_gpu_of(device);
    if (!tc_gpu_begin_visit(gpu)) return;
    cudaEvent_t event = NULL;
    bool ordered =
        event_new(&event) == cudaSuccess && record_all_streams(gpu->context, event) == CUDA_SUCCESS;
    for (tc_stream_set rest = device->streams; rest && ordered; rest &= rest - 1)
        ordered = cudaStreamWaitEvent(gpu->streams[__builtin_ctz(rest)], event, 0) == cudaSuccess;
    if (!ordered) (void)cudaDeviceSynchronize();
    if (event) (void)cudaEventDestroy(event);
    tc_gpu_end_visit();
}

static bool holds_too_much(const struct tc_held_queue *queue) {
    return queue->nbytes > MAX_HELD_BYTES && queue->count > NEVER_AWAITED;
}

// Under the queue's lock. Takes out the oldest entry if it is due, and waits for nothing.
static held_memory *take_due(tc_gpu *gpu, bool may_wait, bool *is_busy) {
    struct tc_held_queue *queue = gpu->held;
    held_memory *oldest = queue->first;
    if (!oldest || !tc_gpu_begin_visit(gpu)) return NULL;
    *is_busy = cudaEventQuery(oldest->unused) == cudaErrorNotReady;
    tc_gpu_end_visit();
    if (*is_busy && !(may_wait && holds_too_much(queue))) return NULL;
    queue->first = oldest->next;
    queue->count--;
    queue->nbytes -= oldest->loan.nbytes;
    return oldest;
}

static void hand_back_due(tc_gpu *gpu, bool may_wait) {
    if (tc_gpu_check_usable(&gpu->device) != TC_OK) return;
    for (;;) {
        bool is_busy = false;
        pthread_mutex_lock(&gpu->held->lock);
        held_memory *due = take_due(gpu, may_wait, &is_busy);
        pthread_mutex_unlock(&gpu->held->lock);
        if (!due) return;

        void *host = is_busy ? tc_host.suspend() : NULL;
        if (tc_gpu_begin_visit(gpu)) {
            if (is_busy) (void)cudaEventSynchronize(due->unused);
            (void)cudaEventDestroy(due->unused);
            tc_gpu_end_visit();
        }
        if (host) tc_host.resume(host);
        tc_stat_add(TC_STAT_SYNCS, is_busy);
        due->loan.deleter(due->loan.owner);
        free(due);
    }
}

// During a visit. If it cannot, it waits for the kernels instead.
static bool hold(tc_gpu *gpu, const tc_loan *loan) {
    struct tc_held_queue *queue = gpu->held;
    held_memory *entry = calloc(1, sizeof *entry);
    bool has_event = entry && event_new(&entry->unused) == cudaSuccess;
    if (!has_event || cudaEventRecord(entry->unused, NULL) != cudaSuccess) {
        if (has_event) (void)cudaEventDestroy(entry->unused);
        free(entry);
        (void)cudaStreamSynchronize(NULL);
        return false;
    }
    // The owner's array may well live on, and be written on any stream.
    (void)hold_all_streams(gpu->context, entry->unused);
    entry->loan = *loan;
    pthread_mutex_lock(&queue->lock);
    *(queue->first ? &queue->last->next : &queue->first) = entry;
    queue->last = entry;
    queue->count++;
    queue->nbytes += loan->nbytes;
    pthread_mutex_unlock(&queue->lock);
    return true;
}

// Or it leaks, which is safe.
static void postpone(struct tc_held_queue *queue, const tc_loan *loan) {
    held_memory *entry = malloc(sizeof *entry);
    if (!entry) return;
    pthread_mutex_lock(&queue->lock);
    *entry = (held_memory){.loan = *loan, .next = queue->postponed};
    queue->postponed = entry;
    pthread_mutex_unlock(&queue->lock);
}

// During a visit: later work on any stream waits for what the default stream has now.
static void hold_others(tc_gpu *gpu) {
    cudaEvent_t event = NULL;
    bool ordered = event_new(&event) == cudaSuccess &&
                   cudaEventRecord(event, NULL) == cudaSuccess &&
                   hold_all_streams(gpu->context, event) == CUDA_SUCCESS;
    if (!ordered) (void)cudaStreamSynchronize(NULL);
    if (event) (void)cudaEventDestroy(event);
}

// During a visit. False if nothing uses the memory any more.
static bool keep_while_used(tc_gpu *gpu, const tc_loan *loan) {
    if (tc_gpu_may_use_default_stream()) {
        bool is_used = !tc_stream_is_done(&gpu->device, loan->used);
        if (is_used && tc_stream_await(&gpu->device, 0, loan->used) != TC_OK)
            (void)tc_gpu_finish_own_work(gpu);
        // After a return, the default stream stands for the borrower's work too.
        if (!tc_device_owes_wait(&gpu->device, loan->last_return))
            return (is_used || loan->last_return) && cudaStreamQuery(NULL) == cudaErrorNotReady &&
                   hold(gpu, loan);
        if (is_used) hold_others(gpu);
    }
    postpone(gpu->held, loan);
    return true;
}

// Operators on foreign memory are launched before their calls return, so nothing needs a flush.
void tc_gpu_hand_back(tc_device *device, const tc_loan *loan) {
    tc_gpu *gpu = tc_gpu_of(device);
    bool is_kept = false;
    if (tc_gpu_begin_visit(gpu)) {
        is_kept = keep_while_used(gpu, loan);
        tc_gpu_end_visit();
    }
    if (!is_kept) loan->deleter(loan->owner);
    hand_back_due(gpu, false);
}

static void hand_back_postponed(tc_gpu *gpu) {
    if (tc_gpu_check_usable(&gpu->device) != TC_OK || !tc_device_visit(&gpu->device)) return;
    pthread_mutex_lock(&gpu->held->lock);
    held_memory *entry = gpu->held->postponed;
    gpu->held->postponed = NULL;
    pthread_mutex_unlock(&gpu->held->lock);
    for (held_memory *next = NULL; entry; entry = next) {
        next = entry->next;
        tc_device_await_others(&gpu->device, entry->loan.last_return);
        tc_gpu_hand_back(&gpu->device, &entry->loan);
        free(entry);
    }
    tc_device_leave(&gpu->device);
}

void tc_gpu_hand_back_unused(tc_device *device) {
    hand_back_postponed(tc_gpu_of(device));
    hand_back_due(tc_gpu_of(device), false);
}

void tc_gpu_limit_held_memory(tc_device *device) {
    hand_back_postponed(tc_gpu_of(device));
    hand_back_due(tc_gpu_of(device), !tc_sync_is_forbidden && !tc_capturing);
}
