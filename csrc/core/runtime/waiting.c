#include "core/runtime/waiting.h"

#include <time.h>

#include "core/backend/host.h"
#include "core/runtime/profile.h"

static const double SIGNAL_CHECK_SECONDS = 0.05;

tc_status tc_poll(bool (*is_done)(void *subject), void *subject) {
    // It spins at first, as CUDA does. By the first check of signals, a nap costs next to nothing.
    for (bool naps = false;; naps = true) {
        void *host = tc_host.suspend();
        double deadline = tc_clock() + SIGNAL_CHECK_SECONDS;
        bool done = false;
        while (!(done = is_done(subject)) && tc_clock() < deadline)
            if (naps) nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
        tc_host.resume(host);
        tc_status status = done ? TC_OK : tc_host.check_signals();
        if (done || status != TC_OK) return status;
    }
}

tc_status tc_poll_streams(tc_device *device, tc_stream_set streams) {
    tc_status status = TC_OK;
    for (tc_stream_set rest = streams; rest && status == TC_OK; rest &= rest - 1)
        status = device->backend->streams->poll(device, __builtin_ctz(rest));
    return status;
}
