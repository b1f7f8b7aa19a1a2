// Host memory that a GPU copies by itself. Pinning is slow, so it has a pool, as a device does.
#include "core/runtime/capture.h"
#include "gpu/runtime/entries.h"

typedef struct {
    tc_device device;
    tc_gpu *gpu;
} pinned_memory;

static tc_status allocate(tc_device *device, int64_t nbytes, void **out) {
    TC_ON_GPU(((pinned_memory *)device)->gpu);
    return tc_cuda_check(cudaHostAlloc(out, (size_t)nbytes, cudaHostAllocPortable),
                         "allocating pinned memory");
}

// It waits for the copies that may still use the segment.
static void unpin(void *segment) { (void)cudaFreeHost(segment); }

static void release(tc_device *device, void *segment, int64_t nbytes) {
    (void)nbytes;
    tc_gpu *gpu = ((pinned_memory *)device)->gpu;
    if (!tc_gpu_begin_visit(gpu)) return;
    tc_outside_capture(&gpu->device, unpin, segment);
    tc_gpu_end_visit();
}

static tc_status memory_info(tc_device *device, int64_t *free_bytes, int64_t *total_bytes) {
    (void)device;
    return tc_cpu->backend->memory_info(tc_cpu, free_bytes, total_bytes);
}

tc_status tc_gpu_new_pinned_pool(tc_gpu *gpu, tc_pool **out) {
    static const tc_backend backend = {.allocate = allocate,
                                       .release = release,
                                       .memory_info = memory_info,
                                       .cache_limit_bytes = INT64_MAX};
    static pinned_memory all[TC_MAX_GPUS];
    pinned_memory *own = &all[gpu->device.index];
    *own = (pinned_memory){{.backend = &backend, .index = -1, .name = "pinned memory"}, gpu};
    return tc_pool_new(&own->device, out);
}

tc_status tc_gpu_copy_pinned(tc_device *device, void *target, const void *source, int64_t nbytes) {
    tc_gpu *gpu = tc_gpu_of(device);
    TC_ON_GPU(gpu);
    return tc_cuda_check(
        cudaMemcpyAsync(target, source, (size_t)nbytes, cudaMemcpyDefault, tc_gpu_stream(gpu)),
        "copying pinned memory");
}
