// A GPU's streams and events, as the binding sees them. Call these with the host's lock.
#pragma once

#include "core/runtime/device.h"

// Makes the stream of this number, unless it exists. Streams last as long as the process.
TC_CHECKED tc_gpu_start_stream(tc_device *device, int stream);
// CUDA's handle, or TC_STREAM_LEGACY.
intptr_t tc_gpu_stream_handle(tc_device *device, int stream);

// A point in the work of a stream.
typedef struct tc_event tc_event;

TC_CHECKED tc_event_new(tc_device *device, bool is_timed, tc_event **out);
void tc_event_delete(tc_event *event);
// Launches what is pending, and moves the event to the end of one of its own GPU's streams.
TC_CHECKED tc_event_record(tc_event *event, int stream);
// Later work on a stream of any GPU waits for the event.
TC_CHECKED tc_event_precede(const tc_event *event, tc_device *device, int stream);
TC_CHECKED tc_event_query(const tc_event *event, bool *is_done);
TC_CHECKED tc_event_synchronize(const tc_event *event);
// For two timed events of one GPU that are done.
TC_CHECKED tc_event_measure(const tc_event *start, const tc_event *end, float *milliseconds);
