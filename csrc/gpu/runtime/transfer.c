// Copies between the GPU and pageable host memory.
//
// The driver stages such copies through pinned memory on one thread, at a fraction of the bus's
// speed, and does not promise to have read an upload's source when it returns. So all uploads and
// large downloads are staged here, through pairs of pinned chunks: one is on the bus while the
// other is being copied on the host. Large copies are shared among several threads.
#include <sched.h>
#include <stdlib.h>

#include "core/backend/host.h"
#include "core/basics/dims.h"
#include "core/basics/stats.h"
#include "core/runtime/waiting.h"
#include "gpu/runtime/entries.h"
#include "gpu/runtime/mailbox.h"

enum { CHUNK = 2 << 20, MAX_WORKERS = 8, LEAST_SHARE = 2 * CHUNK };
enum { RING_PIECE = CHUNK / 4, RING_ALIGNMENT = 256 };

typedef struct {
    char *data;
    cudaEvent_t idle; // the bus is done with it
} chunk;

// Smaller uploads fill a stream's own chunks one after another, so that they wait for no other
// stream, and for their own only when it is a whole chunk behind.
typedef struct {
    pthread_mutex_t lock;
    chunk chunks[2];
    int current;
    int64_t used; // bytes of the current one
} upload_ring;

struct tc_staging {
    pthread_mutex_t lock; // for a whole large transfer
    int workers;
    chunk chunks[MAX_WORKERS][2];
    upload_ring rings[TC_MAX_STREAMS];
};

// One thread's part of a transfer.
typedef struct {
    const tc_gpu *gpu;
    char *target;
    const char *source;
    int64_t nbytes;
    cudaStream_t stream;
    chunk *chunks;
    cudaError_t error;
    bool to_device;
} share;

static size_t piece_size(const share *s, int64_t at) {
    return (size_t)tc_least(CHUNK, s->nbytes - at);
}

static cudaError_t upload_share(const share *s) {
    cudaError_t error = cudaSuccess;
    for (int64_t at = 0; at < s->nbytes && !error; at += CHUNK) {
        const chunk *via = &s->chunks[at / CHUNK % 2];
        error = cudaEventSynchronize(via->idle);
        if (error) break;
        memcpy(via->data, s->source + at, piece_size(s, at));
        error = cudaMemcpyAsync(s->target + at, via->data, piece_size(s, at),
                                cudaMemcpyHostToDevice, s->stream);
        if (!error) error = cudaEventRecord(via->idle, s->stream);
    }
    return error;
}

static cudaError_t request_piece(const share *s, int64_t at) {
    const chunk *via = &s->chunks[at / CHUNK % 2];
    cudaError_t error = cudaStreamWaitEvent(s->stream, via->idle, 0); // another stream's upload
    if (!error)
        error = cudaMemcpyAsync(via->data, s->source + at, piece_size(s, at),
                                cudaMemcpyDeviceToHost, s->stream);
    return error ? error : cudaEventRecord(via->idle, s->stream);
}

static cudaError_t download_share(const share *s) {
    cudaError_t error = request_piece(s, 0);
    for (int64_t at = 0; at < s->nbytes && !error; at += CHUNK) {
        const chunk *via = &s->chunks[at / CHUNK % 2];
        if (at + CHUNK < s->nbytes) error = request_piece(s, at + CHUNK);
        if (!error) error = cudaEventSynchronize(via->idle);
        if (!error) memcpy(s->target + at, via->data, piece_size(s, at));
    }
    return error;
}

static cudaError_t prepare_chunk(chunk *via) {
    cudaError_t error = cudaSuccess;
    if (!via->idle) error = cudaEventCreateWithFlags(&via->idle, cudaEventDisableTiming);
    if (!error && !via->data) error = cudaMallocHost((void **)&via->data, CHUNK);
    return error;
}

static void *run_share(void *argument) {
    share *s = argument;
    TC_ON_GPU(s->gpu);
    for (int i = 0; i < 2 && !s->error; i++)
        s->error = prepare_chunk(&s->chunks[i]);
    if (!s->error) s->error = s->to_device ? upload_share(s) : download_share(s);
    return NULL;
}

static cudaError_t copy_staged(struct tc_staging *staging, const share *whole) {
    int64_t workers = tc_least(staging->workers, whole->nbytes / LEAST_SHARE);
    int64_t each = tc_divide_up(tc_divide_up(whole->nbytes, CHUNK), workers) * CHUNK;
    share shares[MAX_WORKERS];
    pthread_t threads[MAX_WORKERS];
    bool spawned[MAX_WORKERS];
    int count = 0;
    pthread_mutex_lock(&staging->lock);
    for (int64_t at = 0; at < whole->nbytes; at += each, count++) {
        share *s = &shares[count];
        *s = *whole;
        s->target += at;
        s->source += at;
        s->nbytes = tc_least(each, whole->nbytes - at);
        s->chunks = staging->chunks[count];
        spawned[count] = count > 0 && pthread_create(&threads[count], NULL, run_share, s) == 0;
    }
    cudaError_t error = cudaSuccess;
    for (int i = 0; i < count; i++) {
        if (spawned[i])
            pthread_join(threads[i], NULL);
        else
            run_share(&shares[i]);
        if (!error) error = shares[i].error;
    }
    pthread_mutex_unlock(&staging->lock);
    return error;
}

static cudaError_t turn_ring(upload_ring *ring, cudaStream_t stream) {
    chunk *next = &ring->chunks[!ring->current];
    cudaError_t error = cudaEventRecord(ring->chunks[ring->current].idle, stream);
    if (!error) error = prepare_chunk(next);
    if (!error) error = cudaEventSynchronize(next->idle);
    if (error) return error;
    ring->current = !ring->current;
    ring->used = 0;
    return cudaSuccess;
}

static cudaError_t upload_by_ring(upload_ring *ring, const share *s) {
    pthread_mutex_lock(&ring->lock);
    cudaError_t error = prepare_chunk(&ring->chunks[ring->current]);
    for (int64_t at = 0; at < s->nbytes && !error; at += RING_PIECE) {
        int64_t nbytes = tc_least(RING_PIECE, s->nbytes - at);
        if (ring->used + nbytes > CHUNK) error = turn_ring(ring, s->stream);
        if (error) break;
        char *via = memcpy(ring->chunks[ring->current].data + ring->used, s->source + at, nbytes);
        ring->used += tc_divide_up(nbytes, RING_ALIGNMENT) * RING_ALIGNMENT;
        error = cudaMemcpyAsync(s->target + at, via, nbytes, cudaMemcpyHostToDevice, s->stream);
    }
    pthread_mutex_unlock(&ring->lock);
    return error;
}

static tc_status prepare_staging(tc_gpu *gpu) {
    if (gpu->staging) return TC_OK;
    gpu->staging = calloc(1, sizeof *gpu->staging);
    if (!gpu->staging) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    cpu_set_t cores;
    bool known = sched_getaffinity(0, sizeof cores, &cores) == 0;
    gpu->staging->workers = known ? (int)tc_least(CPU_COUNT(&cores), MAX_WORKERS) : MAX_WORKERS;
    pthread_mutex_init(&gpu->staging->lock, NULL);
    for (int stream = 0; stream < TC_MAX_STREAMS; stream++)
        pthread_mutex_init(&gpu->staging->rings[stream].lock, NULL);
    return TC_OK;
}

static bool is_pinned(const void *address) {
    struct cudaPointerAttributes about;
    return cudaPointerGetAttributes(&about, address) || about.type != cudaMemoryTypeUnregistered;
}

static cudaError_t copy_and_wait(const share *s) {
    cudaError_t error =
        cudaMemcpyAsync(s->target, s->source, (size_t)s->nbytes,
                        s->to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost, s->stream);
    return error ? error : cudaStreamSynchronize(s->stream);
}

static tc_status copy(tc_gpu *gpu, bool to_device, void *target, const void *source,
                      int64_t nbytes) {
    TC_ON_GPU(gpu);
    bool is_large = nbytes >= 2 * (int64_t)LEAST_SHARE;
    bool is_staged = to_device ? !is_pinned(source) : is_large;
    tc_status status = TC_OK;
    TC_TRY(prepare_staging(gpu));
    share whole = {gpu, target, source, nbytes, tc_gpu_stream(gpu), .to_device = to_device};
    upload_ring *ring = &gpu->staging->rings[tc_stream_current(&gpu->device)];
    void *host = tc_host.suspend();
    cudaError_t error = !is_staged ? copy_and_wait(&whole)
                        : is_large ? copy_staged(gpu->staging, &whole)
                                   : upload_by_ring(ring, &whole);
    tc_host.resume(host);
    TC_TRY(tc_cuda_check(error, to_device ? "copying to the GPU" : "copying from the GPU"));
done:
    return status;
}

tc_status tc_gpu_upload(tc_device *device, void *target, const void *source, int64_t nbytes) {
    return copy(tc_gpu_of(device), true, target, source, nbytes);
}

tc_status tc_gpu_download(tc_device *device, void *target, const void *source, int64_t nbytes) {
    tc_gpu *gpu = tc_gpu_of(device);
    bool delivered = false;
    tc_status status = TC_OK;
    tc_stat_add(TC_STAT_SYNCS, 1);
    if (nbytes <= TC_MAILBOX_BYTES)
        TC_TRY(tc_gpu_read_by_mailbox(gpu, target, source, (int)nbytes, &delivered));
    if (!delivered) {
        // The copy would wait for the work before it too, but could not be interrupted.
        TC_TRY(tc_poll_streams(device, tc_usage_current(device).streams));
        TC_TRY(copy(gpu, false, target, source, nbytes));
    }
    TC_TRY(tc_gpu_raise_fault(gpu, tc_stream_current(device)));
done:
    return status;
}
