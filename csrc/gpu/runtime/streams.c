// A stream's *marks* are events at the ends of its latest epochs. Waiting for an earlier one than
// those, or for one that has no mark yet, waits for more than is needed, and never for less.
#include "gpu/api/streams.h"

#include <stdlib.h>

#include "core/runtime/profile.h"
#include "core/runtime/waiting.h"
#include "gpu/api/sharing.h"
#include "gpu/runtime/entries.h"

enum { MARKS = 16 };

struct tc_marks {
    pthread_mutex_t lock;
    struct {
        uint64_t count;
        struct {
            uint64_t epoch;
            cudaEvent_t event;
        } ring[MARKS];
        cudaEvent_t latest; // recorded anew for each use
    } of[TC_MAX_STREAMS];
};

tc_status tc_gpu_prepare_streams(tc_gpu *gpu) {
    if (gpu->marks) return TC_OK;
    gpu->marks = calloc(1, sizeof *gpu->marks);
    if (!gpu->marks) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    pthread_mutex_init(&gpu->marks->lock, NULL);
    return TC_OK;
}

tc_status tc_gpu_start_stream(tc_device *device, int stream) {
    if (device->streams & tc_stream_bit(stream)) return TC_OK;
    tc_gpu *gpu = tc_gpu_of(device);
    tc_status status = TC_OK;
    TC_ON_GPU(gpu);
    TC_TRY(tc_cuda_check(cudaStreamCreateWithFlags(&gpu->streams[stream], cudaStreamNonBlocking),
                         "making a stream"));
    // The default stream has waited for other libraries to finish with memory that is ours again.
    TC_TRY(tc_stream_await(device, stream, (tc_usage){1, TC_NOW}));
    gpu->followed[stream] = 0;
    device->streams |= tc_stream_bit(stream);
done:
    return status;
}

intptr_t tc_gpu_stream_handle(tc_device *device, int stream) {
    return stream ? (intptr_t)tc_gpu_of(device)->streams[stream] : TC_STREAM_LEGACY;
}

static cudaError_t record(cudaEvent_t *event, cudaStream_t stream) {
    cudaError_t error =
        *event ? cudaSuccess : cudaEventCreateWithFlags(event, cudaEventDisableTiming);
    return error ? error : cudaEventRecord(*event, stream);
}

static void mark(tc_device *device, int stream, uint64_t epoch) {
    tc_gpu *gpu = tc_gpu_of(device);
    if (!tc_gpu_begin_visit(gpu)) return;
    pthread_mutex_lock(&gpu->marks->lock);
    uint64_t place = gpu->marks->of[stream].count % MARKS;
    if (record(&gpu->marks->of[stream].ring[place].event, gpu->streams[stream]) == cudaSuccess) {
        gpu->marks->of[stream].ring[place].epoch = epoch;
        gpu->marks->of[stream].count++;
    }
    pthread_mutex_unlock(&gpu->marks->lock);
    tc_gpu_end_visit();
}

// The earliest mark that covers the epoch, or NULL. Its event only ever moves later.
static cudaEvent_t find_mark(tc_gpu *gpu, int stream, uint64_t epoch) {
    cudaEvent_t found = NULL;
    pthread_mutex_lock(&gpu->marks->lock);
    uint64_t count = gpu->marks->of[stream].count;
    for (uint64_t at = count > MARKS ? count - MARKS : 0; at < count && !found; at++)
        if (gpu->marks->of[stream].ring[at % MARKS].epoch >= epoch)
            found = gpu->marks->of[stream].ring[at % MARKS].event;
    pthread_mutex_unlock(&gpu->marks->lock);
    return found;
}

static cudaError_t follow(tc_gpu *gpu, int waiter, int awaited, cudaEvent_t event) {
    gpu->followed[waiter] |= gpu->followed[awaited] | tc_stream_bit(awaited);
    if (event) return cudaStreamWaitEvent(gpu->streams[waiter], event, 0);
    pthread_mutex_lock(&gpu->marks->lock);
    cudaEvent_t *latest = &gpu->marks->of[awaited].latest;
    cudaError_t error = record(latest, gpu->streams[awaited]);
    if (!error) error = cudaStreamWaitEvent(gpu->streams[waiter], *latest, 0);
    pthread_mutex_unlock(&gpu->marks->lock);
    return error;
}

static tc_status await(tc_device *device, int waiter, int awaited, uint64_t epoch) {
    tc_gpu *gpu = tc_gpu_of(device);
    if (!tc_gpu_begin_visit(gpu)) {
        tc_status status = tc_gpu_check_usable(device);
        return status == TC_OK ? tc_cuda_check(cudaErrorCudartUnloading, "waiting") : status;
    }
    cudaEvent_t event = epoch == TC_NOW ? NULL : find_mark(gpu, awaited, epoch);
    cudaError_t error = waiter != TC_HOST ? follow(gpu, waiter, awaited, event)
                        : event           ? cudaEventSynchronize(event)
                                          : cudaStreamSynchronize(gpu->streams[awaited]);
    tc_gpu_end_visit();
    tc_status status = tc_cuda_check(error, "waiting for the GPU");
    return status == TC_OK && waiter == TC_HOST ? tc_gpu_raise_fault(gpu, awaited) : status;
}

// Work that has failed is done, and the next wait says how.
static bool is_done(tc_device *device, int stream, uint64_t epoch) {
    tc_gpu *gpu = tc_gpu_of(device);
    if (!tc_gpu_begin_visit(gpu)) return true;
    cudaEvent_t event = find_mark(gpu, stream, epoch);
    cudaError_t error = event ? cudaEventQuery(event) : cudaStreamQuery(gpu->streams[stream]);
    tc_gpu_end_visit();
    return error != cudaErrorNotReady;
}

typedef struct {
    tc_gpu *gpu;
    cudaStream_t stream;
    double deadline;
    cudaEvent_t end;
} watch;

// Another thread may keep the stream from ever running dry, so a wait that is long enough to hide
// the cost of an event goes on as a wait for one.
static bool has_finished(void *subject) {
    watch *w = subject;
    if (!tc_gpu_begin_visit(w->gpu)) return true;
    cudaError_t error = cudaSuccess;
    if (!w->end && tc_clock() > w->deadline) error = record(&w->end, w->stream);
    if (!error) error = w->end ? cudaEventQuery(w->end) : cudaStreamQuery(w->stream);
    tc_gpu_end_visit();
    return error != cudaErrorNotReady;
}

static tc_status poll(tc_device *device, int stream) {
    const double seconds_without_event = 1e-3;
    tc_gpu *gpu = tc_gpu_of(device);
    watch w = {gpu, gpu->streams[stream], tc_clock() + seconds_without_event, NULL};
    tc_status status = tc_poll(has_finished, &w);
    if (w.end && tc_gpu_begin_visit(gpu)) {
        (void)cudaEventDestroy(w.end);
        tc_gpu_end_visit();
    }
    return status;
}

const tc_stream_backend tc_gpu_streams = {mark, await, is_done, poll};
