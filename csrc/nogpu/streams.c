// Stands in for streams and events. No device of this build is a GPU, so none is ever made.
#include "gpu/api/streams.h"
#include "gpu/api/devices.h"

static tc_status absent(void) { return tc_gpu_count(&(int){0}); }

tc_status tc_gpu_start_stream(tc_device *device, int stream) {
    (void)device, (void)stream;
    return absent();
}

intptr_t tc_gpu_stream_handle(tc_device *device, int stream) {
    (void)device, (void)stream;
    return 0;
}

tc_status tc_event_new(tc_device *device, bool is_timed, tc_event **out) {
    (void)device, (void)is_timed, (void)out;
    return absent();
}

void tc_event_delete(tc_event *event) { (void)event; }

tc_status tc_event_record(tc_event *event, int stream) {
    (void)event, (void)stream;
    return absent();
}

tc_status tc_event_precede(const tc_event *event, tc_device *device, int stream) {
    (void)event, (void)device, (void)stream;
    return absent();
}

tc_status tc_event_query(const tc_event *event, bool *is_done) {
    (void)event, (void)is_done;
    return absent();
}

tc_status tc_event_synchronize(const tc_event *event) {
    (void)event;
    return absent();
}

tc_status tc_event_measure(const tc_event *start, const tc_event *end, float *milliseconds) {
    (void)start, (void)end, (void)milliseconds;
    return absent();
}
