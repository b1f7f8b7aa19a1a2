#include "gpu/runtime/context.h"

#include <cudaTypedefs.h>

enum { DRIVER_INTERFACE = 12050 };

static PFN_cuCtxGetCurrent_v4000 get_context;
static PFN_cuCtxSetCurrent_v4000 set_context;
static PFN_cuCtxPushCurrent_v4000 push_context;
static PFN_cuCtxPopCurrent_v4000 pop_context;

static _Thread_local int visit_depth;
static _Thread_local enum cudaStreamCaptureMode mode_outside;

tc_status tc_gpu_find_entry(const char *name, void *slot) {
    return tc_cuda_check(cudaGetDriverEntryPointByVersion(name, slot, DRIVER_INTERFACE,
                                                          cudaEnableLegacyStream, NULL),
                         "starting the driver");
}

// A thread without a context keeps that of its current GPU, as after any call of CUDA's runtime.
static tc_context_scope scope_after(CUcontext previous, int index) {
    return (tc_context_scope){previous || index != tc_gpu_selected, previous};
}

tc_status tc_gpu_start_context(tc_gpu *gpu, int index) {
    const char *doing = "starting the GPU";
    CUcontext previous = NULL;
    tc_context_scope scope = {0};
    tc_status status = TC_OK;
    if (!get_context) TC_TRY(tc_gpu_find_entry("cuCtxGetCurrent", &get_context));
    if (!set_context) TC_TRY(tc_gpu_find_entry("cuCtxSetCurrent", &set_context));
    if (!push_context) TC_TRY(tc_gpu_find_entry("cuCtxPushCurrent", &push_context));
    if (!pop_context) TC_TRY(tc_gpu_find_entry("cuCtxPopCurrent", &pop_context));
    TC_TRY(tc_cuda_check((cudaError_t)get_context(&previous), doing));
    scope = scope_after(previous, index);
    TC_TRY(tc_cuda_check(cudaSetDevice(index), doing));
    TC_TRY(tc_cuda_check((cudaError_t)get_context(&gpu->context), doing));
    gpu->device.index = index;
done:
    tc_context_leave(&scope);
    return status;
}

tc_context_scope tc_context_enter(const tc_gpu *gpu) {
    CUcontext previous = NULL;
    if (get_context(&previous) != CUDA_SUCCESS || previous == gpu->context)
        return (tc_context_scope){0};
    (void)set_context(gpu->context);
    return scope_after(previous, gpu->device.index);
}

void tc_context_leave(const tc_context_scope *scope) {
    if (scope->restores) (void)set_context(scope->previous);
}

bool tc_gpu_begin_visit(tc_gpu *gpu) {
    if (tc_gpu_check_usable(&gpu->device) != TC_OK || push_context(gpu->context) != CUDA_SUCCESS)
        return false;
    if (visit_depth++ > 0) return true;
    mode_outside = cudaStreamCaptureModeRelaxed;
    (void)cudaThreadExchangeStreamCaptureMode(&mode_outside);
    return true;
}

void tc_gpu_end_visit(void) {
    CUcontext ours = NULL;
    if (--visit_depth == 0) (void)cudaThreadExchangeStreamCaptureMode(&mode_outside);
    (void)cudaGetLastError();
    (void)pop_context(&ours);
}

bool tc_gpu_may_use_default_stream(void) {
    enum cudaStreamCaptureStatus unused;
    return cudaStreamIsCapturing(cudaStreamLegacy, &unused) != cudaErrorStreamCaptureImplicit;
}

bool tc_gpu_finish_own_work(tc_gpu *gpu) {
    bool finished = tc_gpu_may_use_default_stream();
    for (tc_stream_set rest = gpu->device.streams; rest && finished; rest &= rest - 1)
        finished = cudaStreamSynchronize(gpu->streams[__builtin_ctz(rest)]) == cudaSuccess;
    return finished;
}
