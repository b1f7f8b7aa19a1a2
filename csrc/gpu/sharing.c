// Every allocator, ours too, reuses a freed block at once in the order of its own stream. So
// shared memory is safe to free only once the other side's work on it is ordered first.
#include "gpu/sharing.h"

#include <cudaTypedefs.h>
#include <stdlib.h>

#include "core/capture.h"
#include "core/host.h"
#include "core/stats.h"
#include "gpu/devices.h"
#include "gpu/entries.h"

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
};

static PFN_cuCtxPushCurrent_v4000 push_context;
static PFN_cuCtxPopCurrent_v4000 pop_context;
static PFN_cuCtxRecordEvent_v12050 record_all_streams;
static PFN_cuCtxWaitEvent_v12050 hold_all_streams;

tc_status tc_gpu_prepare_sharing(tc_gpu *gpu) {
    tc_status status = TC_OK;
    if (!push_context) TC_TRY(tc_gpu_find_entry("cuCtxPushCurrent", &push_context));
    if (!pop_context) TC_TRY(tc_gpu_find_entry("cuCtxPopCurrent", &pop_context));
    if (!record_all_streams) TC_TRY(tc_gpu_find_entry("cuCtxRecordEvent", &record_all_streams));
    if (!hold_all_streams) TC_TRY(tc_gpu_find_entry("cuCtxWaitEvent", &hold_all_streams));
    if (gpu->held) return TC_OK;
    gpu->held = calloc(1, sizeof *gpu->held);
    if (!gpu->held) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    pthread_mutex_init(&gpu->held->lock, NULL);
done:
    return status;
}

bool tc_gpu_begin_visit(tc_gpu *gpu) {
    return tc_gpu_check_usable(&gpu->device) == TC_OK && push_context(gpu->context) == CUDA_SUCCESS;
}

void tc_gpu_end_visit(void) {
    CUcontext ours = NULL;
    (void)cudaGetLastError();
    (void)pop_context(&ours);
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
    TC_TRY(tc_gpu_enter(tc_gpu_of(device)));
    TC_TRY(tc_cuda_check(event_new(&event), doing));
    TC_TRY(tc_cuda_check(cudaEventRecord(event, stream_of(awaited)), doing));
    TC_TRY(tc_cuda_check(cudaStreamWaitEvent(stream_of(waiter), event, 0), doing));
done:
    if (event) (void)cudaEventDestroy(event);
    return status;
}

tc_status tc_gpu_locate(const void *address, int *out) {
    struct cudaPointerAttributes found;
    int count = 0;
    tc_status status = TC_OK;
    TC_TRY(tc_gpu_count(&count));
    TC_TRY(tc_cuda_check(cudaPointerGetAttributes(&found, address), "looking up an address"));
    bool is_mapped = found.type == cudaMemoryTypeHost && found.devicePointer == address;
    if (found.type != cudaMemoryTypeDevice && found.type != cudaMemoryTypeManaged && !is_mapped)
        return tc_fail(TC_ERROR_BUFFER, "the address %p is not in a GPU's memory", address);
    *out = found.device;
done:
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

void tc_gpu_hand_back_unused(tc_device *device) { hand_back_due(tc_gpu_of(device), false); }

void tc_gpu_limit_held_memory(tc_device *device) {
    hand_back_due(tc_gpu_of(device), !tc_sync_is_forbidden && !tc_capturing);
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

// Operators on foreign memory are launched before their calls return, so nothing needs a flush.
void tc_gpu_hand_back(tc_device *device, const tc_loan *loan) {
    tc_gpu *gpu = tc_gpu_of(device);
    bool is_held = false;
    if (tc_gpu_begin_visit(gpu)) {
        is_held = cudaStreamQuery(NULL) == cudaErrorNotReady && hold(gpu, loan);
        tc_gpu_end_visit();
    }
    if (!is_held) loan->deleter(loan->owner);
    hand_back_due(gpu, false);
}
