#include "gpu/runtime/gpu.h"

#include <stdlib.h>

#include "core/basics/stats.h"
#include "core/runtime/capture.h"
#include "core/runtime/profile.h"
#include "gpu/runtime/context.h"
#include "gpu/runtime/timers.h"

_Thread_local int tc_gpu_selected;

static bool waits_after_launch, forked;

static void note_fork(void) { forked = true; }

tc_status tc_gpu_check_usable(tc_device *device) {
    (void)device;
    if (!forked) return TC_OK;
    return tc_fail(TC_ERROR_CUDA,
                   "CUDA cannot be used in a process forked after CUDA started; fork before the "
                   "first use of the GPU, or use multiprocessing's 'spawn' start method");
}

void tc_gpu_configure(void) {
    pthread_atfork(NULL, NULL, note_fork);
    const char *debug = getenv("TINYCUDA_DEBUG");
    waits_after_launch = debug && strcmp(debug, "1") == 0;
}

bool tc_gpu_is_debugging(void) { return waits_after_launch; }

static const char *advice_for(cudaError_t error) {
    switch (error) {
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
        return "; build tinycuda again with this card in TINYCUDA_ARCHS";
    case cudaErrorIllegalAddress:
    case cudaErrorMisalignedAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorLaunchFailure:
    case cudaErrorAssert:
        return waits_after_launch ? "; the process must restart to use the GPU again"
                                  : "; an earlier kernel may be at fault: run again with "
                                    "TINYCUDA_DEBUG=1 to find which";
    default: return "";
    }
}

tc_status tc_cuda_check(cudaError_t error, const char *doing) {
    if (error == cudaSuccess) return TC_OK;
    (void)cudaGetLastError(); // or the next caller to look would find it
    return tc_fail(error == cudaErrorMemoryAllocation ? TC_ERROR_MEMORY : TC_ERROR_CUDA,
                   "CUDA failed while %s: %s (%s)%s", doing, cudaGetErrorString(error),
                   cudaGetErrorName(error), advice_for(error));
}

tc_status tc_gpu_launched(void) {
    tc_stat_add(TC_STAT_LAUNCHES, 1);
    return waits_after_launch ? tc_cuda_check(cudaDeviceSynchronize(), "running a kernel") : TC_OK;
}

cudaStream_t tc_gpu_stream(tc_gpu *gpu) {
    if (gpu->device.capture && gpu->device.capture == tc_capturing) return gpu->capture_stream;
    cudaStream_t stream = gpu->streams[tc_stream_current(&gpu->device)];
    if (tc_is_profiling()) tc_gpu_start_timer(gpu, stream);
    return stream;
}

tc_status tc_gpu_fault_flag(tc_gpu *gpu, int **out) {
    if (!gpu->faults) {
        TC_ON_GPU(gpu);
        const size_t nbytes = (TC_GRAPH_FAULTS + 1) * sizeof(int);
        void *flags = NULL;
        tc_status status = tc_cuda_check(
            cudaHostAlloc(&flags, nbytes, cudaHostAllocMapped | cudaHostAllocPortable),
            "allocating pinned memory");
        if (status != TC_OK) return status;
        gpu->faults = memset(flags, 0, nbytes);
    }
    *out = &gpu->faults[tc_capturing ? TC_GRAPH_FAULTS : tc_stream_current(&gpu->device)];
    return TC_OK;
}

tc_status tc_gpu_debug_fault(tc_gpu *gpu) {
    return waits_after_launch ? tc_gpu_raise_fault(gpu, tc_stream_current(&gpu->device)) : TC_OK;
}

tc_status tc_gpu_raise_fault(tc_gpu *gpu, int stream) {
    if (!gpu->faults) return TC_OK;
    for (uint64_t rest = gpu->followed[stream] | tc_stream_bit(stream); rest; rest &= rest - 1) {
        int fault = __atomic_exchange_n(&gpu->faults[__builtin_ctzll(rest)], 0, __ATOMIC_RELAXED);
        if (fault) return tc_fault_raise((tc_fault)fault);
    }
    return TC_OK;
}
