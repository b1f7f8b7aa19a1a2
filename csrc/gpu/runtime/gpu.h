// The CUDA runtime as the rest of this backend uses it: errors and waits.
#pragma once

#include <cuda_runtime_api.h>

#include "core/runtime/device.h"

typedef struct {
    tc_device device;       // first, so that a tc_device of this backend is a tc_gpu
    int architecture;       // 90 for sm_90
    bool overlaps_launches; // the prebuilt kernels here were compiled to await their predecessor
    cudaStream_t streams[TC_MAX_STREAMS]; // the first is the legacy default stream
    cudaStream_t capture_stream;
    // A tc_fault for each stream and one for graphs, in pinned memory that kernels write; and which
    // of the others each stream's next wait covers.
    int *faults;
    _Atomic uint64_t followed[TC_MAX_STREAMS];
    struct tc_marks *marks;
    struct CUctx_st *context;
    struct tc_function_table *functions;
    struct tc_staging *staging;
    struct tc_mailbox *mailbox;
    struct cublasLtContext *cublaslt;
    struct tc_solver *solver;
    struct tc_cudnn_handles *cudnn;
    struct tc_plan_cache *matmul_plans, *fourier_plans, *layer_plans;
    struct cusparseContext *cusparse;
    struct tc_held_queue *held;
} tc_gpu;

// The index of this thread's current GPU.
extern _Thread_local int tc_gpu_selected;

static inline tc_gpu *tc_gpu_of(tc_device *device) { return (tc_gpu *)device; }

// Turns an error into a status whose message says what was being done.
TC_CHECKED tc_cuda_check(cudaError_t error, const char *doing);

// Counts a launch that a library made and, under TINYCUDA_DEBUG=1, waits for it.
TC_CHECKED tc_gpu_launched(void);

// Where this thread's next launch goes. Ask just before it, since this may start a timer.
cudaStream_t tc_gpu_stream(tc_gpu *gpu);

enum { TC_GRAPH_FAULTS = TC_MAX_STREAMS };

// The flag that this thread's next launch reports faults in.
TC_CHECKED tc_gpu_fault_flag(tc_gpu *gpu, int **out);
// Under TINYCUDA_DEBUG=1, raises a fault of the last launch at once.
TC_CHECKED tc_gpu_debug_fault(tc_gpu *gpu);
// After a wait for a stream: raises a fault that its kernels, or those before them, have flagged.
TC_CHECKED tc_gpu_raise_fault(tc_gpu *gpu, int stream);

bool tc_gpu_is_debugging(void);
// Call once, when the driver has started. It reads TINYCUDA_DEBUG.
void tc_gpu_configure(void);
// Fails in a process that was forked since.
TC_CHECKED tc_gpu_check_usable(tc_device *device);
