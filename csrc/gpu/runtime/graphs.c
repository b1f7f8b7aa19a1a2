// CUDA graphs. The default stream cannot be captured, so each GPU has a stream for the purpose.
#include "core/runtime/capture.h"
#include "gpu/runtime/entries.h"

static tc_status begin(tc_device *device, bool *began) {
    const char *doing = "beginning a graph";
    tc_gpu *gpu = tc_gpu_of(device);
    TC_ON_GPU(gpu);
    tc_status status = TC_OK;
    if (tc_gpu_is_debugging()) return TC_OK; // every launch has to be awaited
    if (!gpu->capture_stream)
        TC_TRY(tc_cuda_check(cudaStreamCreateWithFlags(&gpu->capture_stream, cudaStreamNonBlocking),
                             doing));
    // Relaxed, so that the pool may grow and other threads may go on.
    TC_TRY(tc_cuda_check(cudaStreamBeginCapture(gpu->capture_stream, cudaStreamCaptureModeRelaxed),
                         doing));
    *began = true;
done:
    return status;
}

static tc_status end(tc_device *device, void **executable) {
    tc_gpu *gpu = tc_gpu_of(device);
    TC_ON_GPU(gpu);
    cudaGraph_t graph = NULL;
    cudaGraphExec_t made = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_cuda_check(cudaStreamEndCapture(gpu->capture_stream, &graph), "capturing a graph"));
    TC_TRY(tc_cuda_check(cudaGraphInstantiate(&made, graph, 0), "preparing a graph"));
    *executable = made;
done:
    if (graph) (void)cudaGraphDestroy(graph);
    return status;
}

static tc_status launch(tc_device *device, void *executable) {
    tc_gpu *gpu = tc_gpu_of(device);
    TC_ON_GPU(gpu);
    tc_status status = TC_OK;
    gpu->followed[tc_stream_current(device)] |= UINT64_C(1) << TC_GRAPH_FAULTS;
    TC_TRY(tc_cuda_check(cudaGraphLaunch(executable, tc_gpu_stream(gpu)), "launching a graph"));
    TC_TRY(tc_gpu_launched());
done:
    return status;
}

static void discard(tc_device *device, void *executable) {
    if (!tc_gpu_begin_visit(tc_gpu_of(device))) return;
    (void)cudaGraphExecDestroy(executable); // it finishes first
    tc_gpu_end_visit();
}

const tc_graph_backend tc_gpu_graphs = {begin, end, launch, discard};
