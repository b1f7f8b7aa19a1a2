// Which streams have used some memory, and up to when. core/runtime/stream.h has the idea.
#pragma once

#include "core/basics/status.h"

#include <stdbool.h>

typedef struct tc_device tc_device;

enum { TC_MAX_STREAMS = 32, TC_MAX_GPUS = 64, TC_HOST = -1 };

typedef uint32_t tc_stream_set;

static inline tc_stream_set tc_stream_bit(int stream) { return (tc_stream_set)1 << stream; }

#define TC_NOW UINT64_MAX

// The work that these streams were given up to the end of an epoch, or up to TC_NOW.
typedef struct {
    tc_stream_set streams;
    uint64_t epoch;
} tc_usage;

static inline tc_usage tc_usage_union(tc_usage a, tc_usage b) {
    return (tc_usage){a.streams | b.streams, a.epoch > b.epoch ? a.epoch : b.epoch};
}

// What a device with streams provides. Any thread may call these, and only `poll` calls the host.
typedef struct {
    // Under the device's lock: all the work of the stream up to the end of `epoch` is launched.
    void (*mark)(tc_device *device, int stream, uint64_t epoch);
    // Later work on `waiter` waits for that much of `awaited`. TC_HOST waits here and now.
    tc_status (*await)(tc_device *device, int waiter, int awaited, uint64_t epoch);
    // Whether that much is finished.
    bool (*is_done)(tc_device *device, int stream, uint64_t epoch);
    // A tc_poll for the work that the stream has now.
    tc_status (*poll)(tc_device *device, int stream);
} tc_stream_backend;
