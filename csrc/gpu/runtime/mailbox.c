#include "gpu/runtime/mailbox.h"

#include <stdlib.h>
#include <string.h>

#include "core/basics/stats.h"
#include "core/runtime/profile.h"
#include "core/runtime/waiting.h"
#include "cuda/prebuilt/utility/utility.h"
#include "gpu/runtime/launch.h"

enum { SLOTS = 64, WORDS = TC_MAILBOX_BYTES / 4 };

// A kernel that has failed never writes, so the stream is asked too, this often.
static const double QUERY_SECONDS = 1e-3;

// The host's lock guards it. A tag tells a read's words from those of an earlier one in its slot.
struct tc_mailbox {
    uint64_t (*slots)[WORDS];
    uint64_t taken;
    uint32_t tag;
};

typedef struct {
    tc_gpu *gpu;
    cudaStream_t stream;
    const uint64_t *words;
    uint32_t tag, payload[WORDS];
    int count, received;
    double next_query;
} delivery;

static tc_status prepare(tc_gpu *gpu) {
    struct tc_mailbox *mailbox = calloc(1, sizeof *mailbox);
    if (!mailbox) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    TC_ON_GPU(gpu);
    const size_t nbytes = SLOTS * sizeof *mailbox->slots;
    void *slots = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_cuda_check(cudaHostAlloc(&slots, nbytes, cudaHostAllocMapped | cudaHostAllocPortable),
                         "allocating pinned memory"));
    mailbox->slots = memset(slots, 0, nbytes);
    gpu->mailbox = mailbox;
    mailbox = NULL;
done:
    free(mailbox);
    return status;
}

static bool receive(delivery *d) {
    for (; d->received < d->count; d->received++) {
        uint64_t word = __atomic_load_n(&d->words[d->received], __ATOMIC_ACQUIRE);
        if (word >> 32 != d->tag) return false;
        d->payload[d->received] = (uint32_t)word;
    }
    return true;
}

static bool is_over(void *subject) {
    delivery *d = subject;
    if (receive(d)) return true;
    if (tc_clock() < d->next_query) return false;
    d->next_query = tc_clock() + QUERY_SECONDS;
    if (!tc_gpu_begin_visit(d->gpu)) return true;
    bool is_running = cudaStreamQuery(d->stream) == cudaErrorNotReady;
    tc_gpu_end_visit();
    return !is_running;
}

tc_status tc_gpu_read_by_mailbox(tc_gpu *gpu, void *target, const void *source, int nbytes,
                                 bool *delivered) {
    tc_status status = gpu->mailbox ? TC_OK : prepare(gpu);
    *delivered = false;
    if (status != TC_OK || gpu->mailbox->taken == UINT64_MAX) return status;
    struct tc_mailbox *mailbox = gpu->mailbox;
    int slot = __builtin_ctzll(~mailbox->taken);
    if (++mailbox->tag == 0) mailbox->tag = 1;
    delivery d = {gpu,
                  gpu->streams[tc_stream_current(&gpu->device)],
                  mailbox->slots[slot],
                  mailbox->tag,
                  .count = (nbytes + 3) / 4,
                  .next_query = tc_clock() + QUERY_SECONDS};
    memset(mailbox->slots[slot], 0, (size_t)d.count * sizeof(uint64_t)); // tags wrap around
    bool follows_faults = gpu->faults != NULL;
    mailbox->taken |= UINT64_C(1) << slot;
    TC_TRY(tc_gpu_launch(
        gpu, tc_mailbox_kernel(), 1, d.count,
        (void *[]){(void *)&source, &nbytes, (void *)&d.words, &d.tag, &follows_faults}));
    tc_stat_add(TC_STAT_LAUNCHES, -1); // it counts as a transfer
    TC_TRY(tc_poll(is_over, &d));
    *delivered = receive(&d);
    if (*delivered) memcpy(target, d.payload, (size_t)nbytes);
done:
    mailbox->taken &= ~(UINT64_C(1) << slot);
    return status;
}
