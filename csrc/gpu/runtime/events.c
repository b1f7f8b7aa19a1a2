#include <stdlib.h>

#include "core/basics/stats.h"
#include "core/runtime/capture.h"
#include "core/runtime/profile.h"
#include "core/runtime/waiting.h"
#include "gpu/api/streams.h"
#include "gpu/runtime/entries.h"

struct tc_event {
    tc_gpu *gpu;
    cudaEvent_t handle;
    int stream;
};

tc_status tc_event_new(tc_device *device, bool is_timed, tc_event **out) {
    tc_event *event = calloc(1, sizeof *event);
    if (!event) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    event->gpu = tc_gpu_of(device);
    TC_ON_GPU(event->gpu);
    tc_status status = TC_OK;
    TC_TRY(tc_cuda_check(cudaEventCreateWithFlags(
                             &event->handle, is_timed ? cudaEventDefault : cudaEventDisableTiming),
                         "making an event"));
    *out = event;
    event = NULL;
done:
    free(event);
    return status;
}

void tc_event_delete(tc_event *event) {
    if (tc_gpu_begin_visit(event->gpu)) {
        (void)cudaEventDestroy(event->handle);
        tc_gpu_end_visit();
    }
    free(event);
}

tc_status tc_event_record(tc_event *event, int stream) {
    TC_ON_GPU(event->gpu);
    tc_status status = TC_OK;
    TC_TRY(tc_capture_refuse("recording an event"));
    TC_TRY(tc_device_flush(&event->gpu->device));
    TC_TRY(tc_cuda_check(cudaEventRecord(event->handle, event->gpu->streams[stream]),
                         "recording an event"));
    event->stream = stream;
done:
    return status;
}

tc_status tc_event_precede(const tc_event *event, tc_device *device, int stream) {
    tc_gpu *gpu = tc_gpu_of(device);
    TC_ON_GPU(gpu);
    tc_status status = TC_OK;
    TC_TRY(tc_capture_refuse("waiting for an event or a stream"));
    TC_TRY(tc_device_flush(device));
    TC_TRY(tc_cuda_check(cudaStreamWaitEvent(gpu->streams[stream], event->handle, 0),
                         "ordering streams"));
    if (gpu == event->gpu)
        gpu->followed[stream] |= gpu->followed[event->stream] | tc_stream_bit(event->stream);
done:
    return status;
}

tc_status tc_event_query(const tc_event *event, bool *is_done) {
    tc_status status = tc_gpu_check_usable(&event->gpu->device);
    if (status != TC_OK) return status;
    TC_ON_GPU(event->gpu);
    cudaError_t error = cudaEventQuery(event->handle);
    *is_done = error != cudaErrorNotReady;
    return *is_done ? tc_cuda_check(error, "asking after an event") : TC_OK;
}

static bool has_happened(void *event) { return cudaEventQuery(event) != cudaErrorNotReady; }

tc_status tc_event_synchronize(const tc_event *event) {
    TC_ON_GPU(event->gpu);
    tc_device *device = &event->gpu->device;
    tc_status status = TC_OK;
    TC_TRY(tc_device_check_may_wait(device, "Event.synchronize"));
    TC_TRY(tc_device_flush(device));
    tc_stat_add(TC_STAT_SYNCS, 1);
    TC_TRY(TC_SPAN(device, TC_SPAN_WAIT, "event", 0, tc_poll(has_happened, event->handle)));
    TC_TRY(tc_cuda_check(cudaEventSynchronize(event->handle), "waiting for an event"));
    TC_TRY(tc_gpu_raise_fault(event->gpu, event->stream));
done:
    return status;
}

tc_status tc_event_measure(const tc_event *start, const tc_event *end, float *milliseconds) {
    TC_ON_GPU(start->gpu);
    return tc_cuda_check(cudaEventElapsedTime(milliseconds, start->handle, end->handle),
                         "timing events");
}
