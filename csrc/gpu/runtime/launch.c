#include "gpu/runtime/launch.h"

#include <cudaTypedefs.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/basics/hash.h"
#include "gpu/runtime/scratch.h"

enum { TABLE_SLOTS = 8192 }; // several slots for each prebuilt kernel

// Open addressing, without a lock: a slot's kernel is set once, and its function soon after.
struct tc_function_table {
    _Atomic(const void *) kernel;
    _Atomic(cudaFunction_t) function;
};

static PFN_cuLaunchKernelEx_v11060 launch_kernel;

tc_status tc_gpu_prepare_launches(tc_gpu *gpu) {
    tc_status status = TC_OK;
    if (!launch_kernel) TC_TRY(tc_gpu_find_entry("cuLaunchKernelEx", &launch_kernel));
    if (!gpu->functions) gpu->functions = calloc(TABLE_SLOTS, sizeof *gpu->functions);
    if (!gpu->functions) status = tc_fail(TC_ERROR_MEMORY, "out of host memory");
done:
    return status;
}

static struct tc_function_table *slot_of(tc_gpu *gpu, const void *kernel) {
    for (uint64_t at = tc_hash(&kernel, sizeof kernel, 0);; at++) {
        struct tc_function_table *slot = &gpu->functions[at % TABLE_SLOTS];
        const void *owner = slot->kernel;
        if (!owner && atomic_compare_exchange_strong(&slot->kernel, &owner, kernel)) return slot;
        if (owner == kernel) return slot;
    }
}

tc_status tc_gpu_function_of(tc_gpu *gpu, const void *kernel, cudaFunction_t *out) {
    struct tc_function_table *slot = slot_of(gpu, kernel);
    tc_status status = TC_OK;
    *out = slot->function;
    if (*out) return TC_OK;
    TC_ON_GPU(gpu);
    TC_TRY(tc_cuda_check(cudaGetFuncBySymbol(out, kernel), "loading a kernel"));
    slot->function = *out;
done:
    return status;
}

tc_status tc_gpu_submit(tc_gpu *gpu, cudaFunction_t function, const tc_launch_shape *shape,
                        bool starts_early, void **args) {
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {.gridDimX = shape->blocks[0],
                             .gridDimY = shape->blocks[1],
                             .gridDimZ = shape->blocks[2],
                             .blockDimX = shape->threads[0],
                             .blockDimY = shape->threads[1],
                             .blockDimZ = shape->threads[2],
                             .sharedMemBytes = shape->shared_bytes,
                             .hStream = tc_gpu_stream(gpu),
                             .attrs = &overlap,
                             .numAttrs = starts_early};
    // The driver and the runtime number their errors alike.
    return tc_cuda_check((cudaError_t)launch_kernel(&config, function, args, NULL),
                         "launching a kernel");
}

tc_status tc_gpu_launch_function(tc_gpu *gpu, cudaFunction_t function, int64_t blocks, int threads,
                                 void **args) {
    if (blocks > INT32_MAX)
        return tc_fail(TC_ERROR_VALUE,
                       "the work needs %" PRId64 " blocks, more than one launch can have; "
                       "do it in smaller pieces",
                       blocks);
    TC_ON_GPU(gpu);
    tc_launch_shape shape = {.blocks = {(unsigned)blocks, 1, 1},
                             .threads = {(unsigned)threads, 1, 1}};
    tc_status status = TC_OK;
    TC_TRY(tc_gpu_submit(gpu, function, &shape, gpu->overlaps_launches, args));
    TC_TRY(tc_gpu_launched());
done:
    return status;
}

tc_status tc_gpu_launch(tc_gpu *gpu, const void *kernel, int64_t blocks, int threads, void **args) {
    cudaFunction_t function = NULL;
    tc_status status = tc_gpu_function_of(gpu, kernel, &function);
    return status == TC_OK ? tc_gpu_launch_function(gpu, function, blocks, threads, args) : status;
}

tc_status tc_gpu_launch_cub(tc_gpu *gpu, tc_cub_algorithm *algorithm, const void *arguments,
                            const char *doing) {
    TC_ON_GPU(gpu);
    tc_scratch scratch = {.device = &gpu->device};
    cudaStream_t stream = tc_gpu_stream(gpu);
    size_t nbytes = 0;
    char *workspace = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_cuda_check(algorithm(arguments, NULL, &nbytes, stream), doing));
    TC_TRY(tc_scratch_take(&scratch, (int64_t)nbytes, &workspace));
    TC_TRY(tc_cuda_check(algorithm(arguments, workspace, &nbytes, stream), doing));
    TC_TRY(tc_gpu_launched());
done:
    tc_scratch_clear(&scratch);
    return status;
}
