// Convolution and attention, through cuDNN. The host's lock guards the plans.
#include <dlfcn.h>
#include <stdlib.h>

#include "core/hash.h"
#include "core/host.h"
#include "core/network.h"
#include "gpu/entries.h"
#include "gpu/jit/nvrtc.h"
#include "gpu/libs/cudnn/graph.h"
#include "gpu/libs/library.h"
#include "gpu/scratch.h"

struct tc_cudnn_api tc_cudnn;

static bool is_for_our_cuda(void *handle) {
    __typeof__(cudnnGetCudartVersion) *get = dlsym(handle, "cudnnGetCudartVersion");
    return get && get() / 1000 == CUDART_VERSION / 1000;
}

#define SYMBOL(name) {"cudnn" #name, &tc_cudnn.name},
tc_library tc_cudnn_library = {"cudnn", CUDNN_MAJOR,
                               (const tc_symbol[]){TC_CUDNN_FUNCTIONS(SYMBOL){0}}, is_for_our_cuda,
                               .is_exclusive = true};
#undef SYMBOL

enum { MAX_PLANS = 512 };

typedef struct {
    uint64_t hash;
    tc_layer_form form;
    tc_cudnn_graph *graph; // NULL remembers that there is no engine
    tc_cudnn_reason why_not;
    int64_t workspace_bytes;
    tc_device *device;
    atomic_int holders; // the cache, calls, and graphs
} plan;

struct tc_cudnn_cache {
    // A handle serves one thread at a time, and planning goes on while other threads run.
    cudnnHandle_t runner, planner;
    pthread_mutex_t planning;
    int count;
    plan *plans[MAX_PLANS]; // the last one used comes first
};

static tc_status check(cudnnStatus_t result) {
    if (result == CUDNN_STATUS_SUCCESS) return TC_OK;
    return tc_fail(TC_ERROR_CUDA, "cuDNN failed: %s", tc_cudnn.GetErrorString(result));
}

static tc_status start(tc_gpu *gpu) {
    tc_status status = TC_OK;
    TC_TRY(tc_library_open(&tc_cudnn_library));
    TC_TRY(tc_library_open(&tc_cublaslt_library)); // cuDNN asks for it by name
    if (gpu->cudnn) return TC_OK; // another thread ran while the host looked for the libraries
    gpu->cudnn = calloc(1, sizeof *gpu->cudnn);
    if (!gpu->cudnn) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    pthread_mutex_init(&gpu->cudnn->planning, NULL);
done:
    return status;
}

static tc_status need_handle(tc_device *device, cudnnHandle_t *handle) {
    if (*handle) return TC_OK;
    cudnnHandle_t made = NULL;
    tc_status status = TC_WITH_ROOM(device, check(tc_cudnn.Create(&made)));
    if (status == TC_OK) *handle = made;
    return status;
}

static tc_status build(cudnnHandle_t handle, plan *p) {
    p->graph = tc_cudnn_graph_new(handle, &p->form, &p->workspace_bytes, &p->why_not);
    return p->graph ? TC_OK : TC_ERROR_CUDA;
}

static tc_status make_plan(struct tc_cudnn_cache *cache, plan *p) {
    void *host = tc_host.suspend();
    // cuDNN asks for NVRTC by name too. Without it there are only fewer engines.
    tc_status ignored = tc_nvrtc_load();
    (void)ignored;
    pthread_mutex_lock(&cache->planning);
    tc_status status = need_handle(p->device, &cache->planner);
    if (status == TC_OK) (void)TC_WITH_ROOM(p->device, build(cache->planner, p));
    pthread_mutex_unlock(&cache->planning);
    tc_host.resume(host);
    return status;
}

static void destroy(void *argument) {
    plan *p = argument;
    if (p->graph && tc_gpu_begin_visit(tc_gpu_of(p->device))) {
        // It owns the code of kernels that may be running.
        if (tc_gpu_finish_own_work(tc_gpu_of(p->device))) tc_cudnn_graph_free(p->graph);
        tc_gpu_end_visit();
    }
    free(p);
}

static void release(void *argument) {
    plan *p = argument;
    if (--p->holders == 0) tc_outside_capture(p->device, destroy, p);
}

static bool is_for(const plan *p, uint64_t hash, const void *form) {
    return p->hash == hash && memcmp((const void *)&p->form, form, sizeof p->form) == 0;
}

// Gives a reference.
static tc_status find_plan(tc_gpu *gpu, const tc_layer_form *form, plan **out) {
    struct tc_cudnn_cache *cache = gpu->cudnn;
    uint64_t hash = tc_hash(form, sizeof *form, 0);
    int at = 0;
    while (at < cache->count && !is_for(cache->plans[at], hash, form))
        at++;
    plan *found = NULL;
    if (at < cache->count) {
        found = cache->plans[at];
    } else {
        found = malloc(sizeof *found);
        if (!found) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
        *found = (plan){.hash = hash, .form = *form, .device = &gpu->device, .holders = 1};
        tc_status status = make_plan(cache, found);
        if (status != TC_OK) {
            free(found);
            return status;
        }
        if (cache->count == MAX_PLANS) release(cache->plans[--cache->count]);
        at = cache->count++;
    }
    for (; at > 0; at--)
        cache->plans[at] = cache->plans[at - 1];
    cache->plans[0] = *out = found;
    found->holders++;
    return TC_OK;
}

static tc_status run(tc_gpu *gpu, plan *p, const tc_layer *work) {
    tc_scratch scratch = {.device = &gpu->device};
    char *workspace = NULL;
    tc_cudnn_reason why_not;
    tc_status status = TC_OK;
    if (tc_capturing) {
        p->holders++;
        TC_TRY(tc_capture_hold(release, p));
    }
    TC_TRY(need_handle(&gpu->device, &gpu->cudnn->runner));
    if (p->workspace_bytes) TC_TRY(tc_scratch_take(&scratch, p->workspace_bytes, &workspace));
    TC_TRY(check(tc_cudnn.SetStream(gpu->cudnn->runner, tc_gpu_stream(gpu))));
    if (!tc_cudnn_graph_run(p->graph, gpu->cudnn->runner, work, workspace, &why_not))
        TC_TRY(tc_fail(TC_ERROR_CUDA, "cuDNN failed: %s", why_not.text));
    TC_TRY(tc_gpu_launched());
done:
    tc_scratch_clear(&scratch);
    return status;
}

tc_status tc_cudnn_layer(tc_gpu *gpu, const tc_layer *work, bool *ran) {
    TC_ON_GPU(gpu);
    plan *p = NULL;
    tc_status status = TC_OK;
    if (!gpu->cudnn) TC_TRY(start(gpu));
    TC_TRY(find_plan(gpu, &work->form, &p));
    *ran = p->graph != NULL;
    if (*ran)
        status = run(gpu, p, work);
    else
        tc_error_record("%s", p->why_not.text);
    release(p);
done:
    if (status != TC_OK && status != TC_ERROR_HOST)
        tc_error_record("%s of shapes %s and %s: %s", tc_layer_names[work->form.kind],
                        tc_shape_text(4, work->form.operands[0].shape).text,
                        tc_shape_text(4, work->form.operands[1].shape).text, tc_error_message());
    return status;
}
