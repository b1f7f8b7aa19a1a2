#include "gpu/api/user_kernel.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/runtime/capture.h"
#include "core/runtime/profile.h"
#include "gpu/jit/loader.h"
#include "gpu/launchers/entries.h"
#include "gpu/runtime/launch.h"

// What a kernel may ask of one GPU.
typedef struct placement {
    tc_gpu *gpu;
    unsigned max_threads;
    unsigned max_shared_bytes, granted_shared_bytes; // dynamic
    struct placement *next;
} placement;

struct tc_user_kernel {
    tc_user_library *library;
    char *name, *symbol;
    cudaKernel_t handle;
    placement *placements;
    tc_user_kernel *next;
};

struct tc_user_library {
    atomic_int references;
    int architecture;
    bool starts_early;
    cudaLibrary_t handle;
    tc_device *last_device; // that it was loaded on, or the CPU
    tc_user_kernel *kernels;
    _Alignas(max_align_t) char cubin[];
};

static tc_status no_memory(void) { return tc_fail(TC_ERROR_MEMORY, "out of host memory"); }

tc_status tc_user_library_new(const char *cubin, size_t nbytes, int architecture, bool starts_early,
                              tc_user_library **out) {
    tc_user_library *library = calloc(1, sizeof *library + nbytes);
    if (!library) return no_memory();
    atomic_init(&library->references, 1);
    library->architecture = architecture;
    library->starts_early = starts_early;
    library->last_device = tc_cpu;
    memcpy(library->cubin, cubin, nbytes);
    *out = library;
    return TC_OK;
}

static bool finish_work(tc_gpu *gpu) {
    if (!tc_device_visit(&gpu->device)) return false;
    bool visits = tc_gpu_begin_visit(gpu), finished = visits && tc_gpu_finish_own_work(gpu);
    if (visits) tc_gpu_end_visit();
    tc_device_leave(&gpu->device);
    return finished;
}

// Code must outlast its launches. If a wait fails, the library stays loaded.
static void unload(const tc_user_library *library) {
    if (!library->handle || tc_gpu_check_usable(NULL) != TC_OK) return;
    bool idle = true;
    for (const tc_user_kernel *kernel = library->kernels; kernel; kernel = kernel->next)
        for (const placement *place = kernel->placements; idle && place; place = place->next)
            idle = finish_work(place->gpu);
    if (!idle || !tc_gpu_begin_visit(tc_gpu_of(library->last_device))) return;
    (void)cudaLibraryUnload(library->handle);
    tc_gpu_end_visit();
}

static void free_kernel(tc_user_kernel *kernel) {
    for (placement *place = kernel->placements, *next; place; place = next) {
        next = place->next;
        free(place);
    }
    free(kernel->symbol);
    free(kernel->name);
    free(kernel);
}

static void destroy(void *argument) {
    tc_user_library *library = argument;
    unload(library);
    for (tc_user_kernel *kernel = library->kernels, *next; kernel; kernel = next) {
        next = kernel->next;
        free_kernel(kernel);
    }
    free(library);
}

void tc_user_library_release(tc_user_library *library) {
    if (library && atomic_fetch_sub_explicit(&library->references, 1, memory_order_acq_rel) == 1)
        tc_outside_capture(library->last_device, destroy, library);
}

static void release_held(void *library) { tc_user_library_release(library); }

tc_status tc_user_library_add(tc_user_library *library, const char *name, const char *symbol,
                              tc_user_kernel **out) {
    // Two spellings of one kernel must agree on how much shared memory it has been granted.
    for (tc_user_kernel *known = library->kernels; known; known = known->next)
        if (strcmp(known->symbol, symbol) == 0) {
            *out = known;
            return TC_OK;
        }
    tc_user_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel) return no_memory();
    *kernel = (tc_user_kernel){library, strdup(name), strdup(symbol), .next = library->kernels};
    if (!kernel->name || !kernel->symbol) {
        free_kernel(kernel);
        return no_memory();
    }
    *out = library->kernels = kernel;
    return TC_OK;
}

tc_status tc_user_fault_flag(tc_device *device, int **out) {
    return tc_gpu_fault_flag(tc_gpu_of(device), out);
}

static tc_status check_architecture(const tc_user_kernel *kernel, const tc_gpu *gpu) {
    int built = kernel->library->architecture;
    if (built / 10 == gpu->architecture / 10 && built <= gpu->architecture) return TC_OK;
    return tc_fail(TC_ERROR_VALUE,
                   "%s was compiled for sm_%d, but %s is sm_%d; compile with arch=%d", kernel->name,
                   built, gpu->device.name, gpu->architecture, gpu->architecture);
}

// Loads the kernel on the GPU, which is current.
static tc_status place_on(tc_user_kernel *kernel, tc_gpu *gpu, placement **out) {
    const char *doing = "loading a compiled kernel";
    tc_user_library *library = kernel->library;
    struct cudaFuncAttributes needs;
    int shared_bytes = 0;
    tc_status status = TC_OK;
    TC_TRY(check_architecture(kernel, gpu));
    library->last_device = &gpu->device;
    TC_TRY(tc_gpu_load_kernel(library->cubin, kernel->symbol, &library->handle, &needs,
                              &kernel->handle));
    TC_TRY(
        tc_cuda_check(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                             gpu->device.index),
                      doing));
    placement *place = malloc(sizeof *place);
    if (!place) return no_memory();
    *place =
        (placement){.gpu = gpu,
                    .max_threads = (unsigned)needs.maxThreadsPerBlock,
                    .max_shared_bytes = (unsigned)shared_bytes - (unsigned)needs.sharedSizeBytes,
                    .granted_shared_bytes = (unsigned)needs.maxDynamicSharedSizeBytes,
                    .next = kernel->placements};
    *out = kernel->placements = place;
done:
    return status;
}

static tc_status admit(const tc_user_kernel *kernel, placement *place,
                       const tc_launch_shape *shape) {
    const tc_device *device = &place->gpu->device;
    unsigned threads = shape->threads[0] * shape->threads[1] * shape->threads[2];
    if (threads > place->max_threads)
        return tc_fail(TC_ERROR_VALUE,
                       "%s: its registers or __launch_bounds__ allow %u threads in a block on %s, "
                       "not %u",
                       kernel->name, place->max_threads, device->name, threads);
    if (shape->shared_bytes <= place->granted_shared_bytes) return TC_OK;
    if (shape->shared_bytes > place->max_shared_bytes)
        return tc_fail(TC_ERROR_VALUE,
                       "%s: a block can have %u bytes of dynamic shared memory on %s, not %u",
                       kernel->name, place->max_shared_bytes, device->name, shape->shared_bytes);
    tc_status status = tc_cuda_check(
        cudaKernelSetAttributeForDevice(kernel->handle, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        (int)shape->shared_bytes, device->index),
        "asking for more shared memory");
    if (status == TC_OK) place->granted_shared_bytes = shape->shared_bytes;
    return status;
}

tc_status tc_user_kernel_launch(tc_user_kernel *kernel, tc_device *device,
                                const tc_launch_shape *shape, void **args, int64_t nbytes) {
    tc_gpu *gpu = tc_gpu_of(device);
    placement *place = kernel->placements;
    while (place && place->gpu != gpu)
        place = place->next;
    tc_status status = TC_OK;
    TC_ON_GPU(gpu);
    if (!place) TC_TRY(place_on(kernel, gpu, &place));
    TC_TRY(admit(kernel, place, shape));
    if (tc_capturing) {
        kernel->library->references++;
        TC_TRY(tc_capture_hold(release_held, kernel->library));
    }
    // The driver launches a kernel's handle as it does a function's.
    status = TC_TIMED(device, kernel->name, nbytes,
                      tc_gpu_submit(gpu, (cudaFunction_t)kernel->handle, shape,
                                    kernel->library->starts_early, args));
    if (status == TC_OK) status = tc_gpu_launched();
    if (status != TC_OK) return tc_fail(status, "%s: %s", kernel->name, tc_error_message());
done:
    return status;
}

tc_status tc_user_check_fault(tc_device *device) { return tc_gpu_debug_fault(tc_gpu_of(device)); }
