#include "gpu/runtime/mailbox.h"

#include <stdlib.h>
#include <string.h>

#include "core/runtime/profile.h"
#include "core/runtime/waiting.h"
#include "gpu/runtime/context.h"

// A byte that is not the filler any more has arrived. Of one that still is, only the stream can
// tell.
enum { SLOTS = 64, FILLER = 0xa5 };

static const double WATCH_SECONDS = 1e-4;

// The host's lock guards it.
struct tc_mailbox {
    uint8_t (*slots)[TC_MAILBOX_BYTES];
    uint64_t taken;
};

typedef struct {
    const uint8_t *bytes;
    int nbytes;
    double deadline;
} delivery;

static tc_status prepare(tc_gpu *gpu) {
    struct tc_mailbox *mailbox = calloc(1, sizeof *mailbox);
    if (!mailbox) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    tc_status status =
        tc_cuda_check(cudaMallocHost((void **)&mailbox->slots, SLOTS * sizeof *mailbox->slots),
                      "allocating pinned memory");
    if (status == TC_OK)
        gpu->mailbox = mailbox;
    else
        free(mailbox);
    return status;
}

static int count_arrived(const delivery *d) {
    int count = 0;
    for (int i = 0; i < d->nbytes; i++)
        count += __atomic_load_n(&d->bytes[i], __ATOMIC_ACQUIRE) != FILLER;
    return count;
}

static bool has_begun_or_is_late(void *subject) {
    const delivery *d = subject;
    return count_arrived(d) > 0 || tc_clock() > d->deadline;
}

tc_status tc_gpu_read_by_mailbox(tc_gpu *gpu, void *target, const void *source, int nbytes,
                                 bool *delivered) {
    const char *doing = "copying from the GPU";
    TC_ON_GPU(gpu);
    tc_status status = gpu->mailbox ? TC_OK : prepare(gpu);
    *delivered = false;
    if (status != TC_OK || gpu->mailbox->taken == UINT64_MAX) return status;
    int slot = __builtin_ctzll(~gpu->mailbox->taken);
    uint8_t *bytes = memset(gpu->mailbox->slots[slot], FILLER, (size_t)nbytes);
    cudaStream_t stream = tc_gpu_stream(gpu);
    TC_TRY(tc_cuda_check(
        cudaMemcpyAsync(bytes, source, (size_t)nbytes, cudaMemcpyDeviceToHost, stream), doing));
    // After an interrupted wait the copy is still to come, so the slot stays taken.
    gpu->mailbox->taken |= UINT64_C(1) << slot;
    delivery d = {bytes, nbytes, tc_clock() + WATCH_SECONDS};
    TC_TRY(tc_poll(has_begun_or_is_late, &d));
    if (count_arrived(&d) < nbytes) {
        TC_TRY(tc_poll_streams(&gpu->device, tc_usage_current(&gpu->device).streams));
        // That also ends when a kernel has failed. Another thread may have added work since.
        cudaError_t error = cudaStreamQuery(stream);
        if (error != cudaErrorNotReady) TC_TRY(tc_cuda_check(error, doing));
    }
    memcpy(target, bytes, (size_t)nbytes);
    gpu->mailbox->taken &= ~(UINT64_C(1) << slot);
    *delivered = true;
done:
    return status;
}
