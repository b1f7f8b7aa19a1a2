#include "core/waiting.h"

#include <time.h>

#include "core/host.h"
#include "core/profile.h"

static const double SIGNAL_CHECK_SECONDS = 0.05;

tc_status tc_poll(bool (*is_done)(const void *subject), const void *subject) {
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

typedef struct {
    tc_device *device;
    tc_usage usage;
} work;

static bool is_work_done(const void *subject) {
    const work *w = subject;
    return tc_stream_is_done(w->device, w->usage);
}

tc_status tc_poll_streams(tc_device *device, tc_usage usage) {
    return tc_poll(is_work_done, &(work){device, usage});
}
