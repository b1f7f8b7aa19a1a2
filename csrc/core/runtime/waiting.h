// Waits that the user can interrupt.
#pragma once

#include "core/runtime/device.h"

// Returns when `is_done` is true, or when the host has something to raise. Call it with the host's
// lock, which it gives up meanwhile, and no other.
TC_CHECKED tc_poll(bool (*is_done)(void *subject), void *subject);

// Until the work that these streams have now is done. Raises none of its faults.
TC_CHECKED tc_poll_streams(tc_device *device, tc_stream_set streams);
