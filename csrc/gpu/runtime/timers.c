#include "gpu/runtime/timers.h"

#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>

#include "gpu/runtime/launch.h"

typedef struct {
    cudaEvent_t start, end;
    cudaStream_t stream;
} timing;

// An event whose time on the host's clock is known. CUDA gives intervals as floats, so it moves on
// to each event that is read, and no interval gets long.
static struct {
    cudaEvent_t event;
    double time;
    int unread;
} anchors[TC_MAX_GPUS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local bool wants_timer;
static _Thread_local timing *running;

static void open_span(const char *name) {
    nvtxRangePushA(name);
    wants_timer = true;
}

// A new stream has no work for the event to wait behind.
static bool drop_anchor(int index) {
    cudaStream_t idle = NULL;
    bool dropped = (anchors[index].event || !cudaEventCreate(&anchors[index].event)) &&
                   !cudaStreamCreateWithFlags(&idle, cudaStreamNonBlocking) &&
                   !cudaEventRecord(anchors[index].event, idle) &&
                   !cudaEventSynchronize(anchors[index].event);
    anchors[index].time = tc_clock();
    if (idle) (void)cudaStreamDestroy(idle);
    return dropped;
}

// A span whose events fail has no time, and the next launch reports the cause.
void tc_gpu_start_timer(tc_gpu *gpu, cudaStream_t stream) {
    if (!wants_timer) return;
    TC_ON_GPU(gpu);
    wants_timer = false;
    int index = gpu->device.index;
    timing *made = calloc(1, sizeof *made);
    if (!made) return;
    pthread_mutex_lock(&lock);
    bool anchored = anchors[index].unread++ > 0 || drop_anchor(index);
    pthread_mutex_unlock(&lock);
    made->stream = stream;
    if (anchored && !cudaEventCreate(&made->start) && !cudaEventCreate(&made->end))
        (void)cudaEventRecord(made->start, stream);
    running = made;
}

static void *close_span(tc_device *device) {
    timing *closed = running;
    if (closed && closed->end) {
        TC_ON_GPU(tc_gpu_of(device));
        (void)cudaEventRecord(closed->end, closed->stream);
    }
    running = NULL;
    wants_timer = false;
    nvtxRangePop();
    return closed;
}

static bool read_timing(tc_device *device, void *argument, bool may_wait, tc_interval *out) {
    TC_ON_GPU(tc_gpu_of(device));
    timing *t = argument;
    cudaError_t error = may_wait ? cudaEventSynchronize(t->end) : cudaEventQuery(t->end);
    if (error == cudaErrorNotReady) return false;
    int index = device->index;
    float since_anchor = 0, duration = 0;
    cudaEvent_t spare = t->start;
    pthread_mutex_lock(&lock);
    if (!error && !cudaEventElapsedTime(&since_anchor, anchors[index].event, t->start) &&
        !cudaEventElapsedTime(&duration, t->start, t->end)) {
        spare = anchors[index].event;
        anchors[index].event = t->start;
        anchors[index].time += 1e-3 * since_anchor;
        *out = (tc_interval){anchors[index].time, anchors[index].time + 1e-3 * duration};
    }
    anchors[index].unread--;
    pthread_mutex_unlock(&lock);
    (void)cudaEventDestroy(spare);
    (void)cudaEventDestroy(t->end);
    (void)cudaGetLastError();
    free(t);
    return true;
}

const tc_timer_backend tc_gpu_timers = {open_span, close_span, read_timing};
