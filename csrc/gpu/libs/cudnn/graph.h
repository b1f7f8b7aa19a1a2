// A layer as one of cuDNN's operation graphs, with an engine chosen for it. The graphs are built by
// NVIDIA's frontend, which is C++; this is all that C sees of it.
#pragma once

#include <cudnn.h>

#include "core/backend/layer.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TC_CUDNN_FUNCTIONS(X)                                                                      \
    X(BackendCreateDescriptor)                                                                     \
    X(BackendDestroyDescriptor)                                                                    \
    X(BackendExecute)                                                                              \
    X(BackendFinalize)                                                                             \
    X(BackendGetAttribute)                                                                         \
    X(BackendSetAttribute)                                                                         \
    X(Create)                                                                                      \
    X(GetErrorString)                                                                              \
    X(GetLastErrorString)                                                                          \
    X(GetStream)                                                                                   \
    X(GetVersion)                                                                                  \
    X(SetStream)

extern struct tc_cudnn_api {
#define DECLARE(name) __typeof__(cudnn##name) *name;
    TC_CUDNN_FUNCTIONS(DECLARE)
#undef DECLARE
} tc_cudnn;

typedef struct tc_cudnn_graph tc_cudnn_graph;

typedef struct {
    char text[400];
} tc_cudnn_reason;

// NULL if there is no engine. It may compile kernels.
tc_cudnn_graph *tc_cudnn_graph_new(cudnnHandle_t handle, const tc_layer_form *form,
                                   int64_t *workspace_bytes, tc_cudnn_reason *why_not);
// On the handle's stream.
bool tc_cudnn_graph_run(const tc_cudnn_graph *graph, cudnnHandle_t handle, const tc_layer *work,
                        void *workspace, tc_cudnn_reason *why_not);
void tc_cudnn_graph_free(tc_cudnn_graph *graph);

#ifdef __cplusplus
}
#endif
