// The streams of a device, and the order between them.
//
// A stream is a small number, and 0 is the default one. Each thread has a current stream on each
// device. A device takes work for one stream at a time, and every change of stream starts a new
// *epoch*. Memory remembers which streams have used it and up to which epoch, so that another
// stream can wait for just that much of their work.
#pragma once

#include "core/backend/usage.h"

extern _Thread_local uint8_t tc_current_streams[TC_MAX_GPUS];

// Makes a stream that exists current on this thread, and launches what was pending on the last.
TC_CHECKED tc_stream_select(tc_device *device, int stream);

// `waiter` is a stream, or TC_HOST without the host's lock.
TC_CHECKED tc_stream_await(tc_device *device, int waiter, tc_usage usage);
bool tc_stream_is_done(tc_device *device, tc_usage usage);

// The work that this thread has launched, which can then be awaited without what follows it.
TC_CHECKED tc_stream_mark(tc_device *device, tc_usage *out);

// Under the device's lock: makes its queue that of this thread's stream and capture.
TC_CHECKED tc_stream_take_over(tc_device *device);
