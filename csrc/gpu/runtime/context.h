// Makes a GPU's primary context current for a while, and gives the thread its own context back.
#pragma once

#include "gpu/runtime/gpu.h"

// Writes the address of one of the driver's functions to the function pointer at `slot`.
TC_CHECKED tc_gpu_find_entry(const char *name, void *slot);

// Call once for each GPU, before anything else here.
TC_CHECKED tc_gpu_start_context(tc_gpu *gpu, int index);

typedef struct {
    bool restores;
    struct CUctx_st *previous;
} tc_context_scope;

// If the switch fails, so does the next call of CUDA, which reports it.
tc_context_scope tc_context_enter(const tc_gpu *gpu);
void tc_context_leave(const tc_context_scope *scope);

// The GPU is current until the end of the block. It must come before any TC_TRY of that block.
#define TC_ON_GPU(gpu)                                                                             \
    __attribute__((cleanup(tc_context_leave), unused)) const tc_context_scope context_scope =      \
        tc_context_enter(gpu)

// A *visit* is the same for code that runs in the midst of other people's, such as a destructor.
// Its queries, waits and allocations also spare a graph that another library is capturing. False
// in a forked child and after the driver's exit, where nothing is pending any more.
bool tc_gpu_begin_visit(tc_gpu *gpu);
void tc_gpu_end_visit(void);

// During a visit. False while another library captures a stream that the default one would join.
bool tc_gpu_may_use_default_stream(void);
// During a visit: waits for our own streams, since a wait for the whole device would invalidate
// other libraries' captures. False if our work may still be running.
bool tc_gpu_finish_own_work(tc_gpu *gpu);
