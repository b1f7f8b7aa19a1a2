#include "core/runtime/stream.h"

#include "core/runtime/capture.h"

_Thread_local uint8_t tc_current_streams[TC_MAX_GPUS];

static const char MANY_THREADS = 0;

// Pending nodes run as the thread that recorded them would have run them.
static tc_status flush_for_last_owner(tc_device *device) {
    uint8_t unused = 0, *current = device->index < 0 ? &unused : &tc_current_streams[device->index];
    uint8_t own_stream = *current;
    tc_capture *own_capture = tc_capturing;
    *current = (uint8_t)device->stream;
    tc_capturing = device->queue_capture;
    tc_status status = tc_device_flush_locked(device);
    *current = own_stream;
    tc_capturing = own_capture;
    return status;
}

static void begin_epoch(tc_device *device, int stream) {
    // Some operators launch after they have given up the lock, so another thread may have one on
    // its way to the old stream.
    bool is_complete = device->threads[device->stream] == tc_current_streams;
    if (is_complete) device->backend->streams->mark(device, device->stream, device->epoch);
    device->epoch++;
    device->stream = stream;
}

tc_status tc_stream_take_over(tc_device *device) {
    const void *thread = tc_current_streams;
    int stream = tc_stream_current(device);
    if (device->threads[stream] != thread)
        device->threads[stream] = device->threads[stream] ? &MANY_THREADS : thread;
    if (stream == device->stream && tc_capturing == device->queue_capture) return TC_OK;

    tc_status status = flush_for_last_owner(device);
    if (status != TC_OK) return status;
    device->queue_capture = tc_capturing;
    if (stream != device->stream) begin_epoch(device, stream);
    return TC_OK;
}

tc_status tc_stream_mark(tc_device *device, tc_usage *out) {
    tc_status status = tc_device_lock(device);
    if (status != TC_OK) return status;
    *out = tc_usage_current(device);
    begin_epoch(device, device->stream);
    tc_device_unlock(device);
    return TC_OK;
}

tc_status tc_stream_select(tc_device *device, int stream) {
    tc_status status = tc_capture_refuse("changing the stream");
    if (status != TC_OK) return status;
    tc_current_streams[device->index] = (uint8_t)stream;
    status = tc_device_lock(device);
    if (status == TC_OK) tc_device_unlock(device);
    return status;
}

tc_status tc_stream_await(tc_device *device, int waiter, tc_usage usage) {
    tc_status status = TC_OK;
    for (tc_stream_set rest = usage.streams; rest && status == TC_OK; rest &= rest - 1)
        if (__builtin_ctz(rest) != waiter)
            status =
                device->backend->streams->await(device, waiter, __builtin_ctz(rest), usage.epoch);
    return status;
}

bool tc_stream_is_done(tc_device *device, tc_usage usage) {
    for (tc_stream_set rest = usage.streams; rest; rest &= rest - 1)
        if (!device->backend->streams->is_done(device, __builtin_ctz(rest), usage.epoch))
            return false;
    return true;
}
