// Fourier transforms, through cuFFT. The host's lock guards the plans.
#include <cufftXt.h>
#include <stdlib.h>

#include "core/dtype.h"
#include "core/host.h"
#include "gpu/entries.h"
#include "gpu/libs/library.h"
#include "gpu/scratch.h"

#define FUNCTIONS(X)                                                                               \
    X(Create)                                                                                      \
    X(Destroy) X(SetAutoAllocation) X(SetStream) X(SetWorkArea) X(XtExec) X(XtMakePlanMany)

static struct {
#define DECLARE(name) __typeof__(cufft##name) *name;
    FUNCTIONS(DECLARE)
#undef DECLARE
} fft;

#define SYMBOL(name) {"cufft" #name, &fft.name},
tc_library tc_cufft_library = {"cufft", CUFFT_VER_MAJOR,
                               .symbols = (const tc_symbol[]){FUNCTIONS(SYMBOL){0}}};
#undef SYMBOL

enum { MAX_PLANS = 64 };

typedef struct {
    tc_fourier_shape shape; // has no padding, so that its bytes can be compared
    cufftHandle handle;
    size_t work_bytes;
    tc_device *device;
    atomic_int holders; // the cache, and graphs
} plan;

struct tc_cufft {
    int count;
    plan *plans[MAX_PLANS]; // the last one used comes first
};

static tc_status check(cufftResult result) {
    if (result == CUFFT_SUCCESS) return TC_OK;
    return tc_fail(result == CUFFT_ALLOC_FAILED ? TC_ERROR_MEMORY : TC_ERROR_CUDA,
                   "cuFFT failed with cufftResult %d", (int)result);
}

static tc_status make_plan(const tc_fourier_shape *shape, plan *out) {
    long long lengths[TC_MAX_FOURIER_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        lengths[axis] = shape->lengths[axis];
    cudaDataType_t from = tc_library_type(shape->from), to = tc_library_type(shape->to);
    tc_status status = check(fft.Create(&out->handle));
    if (status != TC_OK) return status;
    TC_TRY(check(fft.SetAutoAllocation(out->handle, 0)));
    TC_TRY(check(fft.XtMakePlanMany(out->handle, (int)shape->rank, lengths, NULL, 1, 1, from, NULL,
                                    1, 1, to, shape->batch, &out->work_bytes,
                                    tc_dtype_is(shape->to, TC_KIND_COMPLEX) ? to : from)));
done:
    if (status != TC_OK) fft.Destroy(out->handle);
    return status;
}

static void destroy(void *argument) {
    plan *p = argument;
    if (tc_gpu_begin_visit(tc_gpu_of(p->device))) {
        if (tc_gpu_finish_own_work(tc_gpu_of(p->device))) fft.Destroy(p->handle);
        tc_gpu_end_visit();
    }
    free(p);
}

static void release(void *argument) {
    plan *p = argument;
    if (--p->holders == 0) tc_outside_capture(p->device, destroy, p);
}

// Moves the plan for `shape` to the front.
static tc_status find_plan(tc_gpu *gpu, const tc_fourier_shape *shape) {
    struct tc_cufft *cache = gpu->cufft;
    int at = 0;
    while (at < cache->count && memcmp(&cache->plans[at]->shape, shape, sizeof *shape) != 0)
        at++;
    plan *found = NULL;
    if (at < cache->count) {
        found = cache->plans[at];
    } else {
        found = malloc(sizeof *found);
        if (!found) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
        *found = (plan){.shape = *shape, .device = &gpu->device, .holders = 1};
        void *host = tc_host.suspend(); // planning may compile kernels
        tc_status status = TC_WITH_ROOM(&gpu->device, make_plan(shape, found));
        tc_host.resume(host);
        if (status != TC_OK) {
            free(found);
            return status;
        }
        if (cache->count == MAX_PLANS) release(cache->plans[--cache->count]);
        at = cache->count++;
    }
    for (; at > 0; at--)
        cache->plans[at] = cache->plans[at - 1];
    cache->plans[0] = found;
    return TC_OK;
}

tc_status tc_gpu_fourier(tc_device *device, const tc_fourier *work) {
    tc_gpu *gpu = tc_gpu_of(device);
    tc_scratch scratch = {.device = device};
    tc_status status = tc_library_open(&tc_cufft_library);
    if (status != TC_OK) return status;
    if (!gpu->cufft) gpu->cufft = calloc(1, sizeof *gpu->cufft);
    if (!gpu->cufft) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    TC_ON_GPU(gpu);
    TC_TRY(find_plan(gpu, &work->shape));
    plan *p = gpu->cufft->plans[0];
    if (tc_capturing) {
        p->holders++;
        TC_TRY(tc_capture_hold(release, p));
    }
    TC_TRY(check(fft.SetStream(p->handle, tc_gpu_stream(gpu))));
    if (p->work_bytes) {
        char *area = NULL;
        TC_TRY(tc_scratch_take(&scratch, (int64_t)p->work_bytes, &area));
        TC_TRY(check(fft.SetWorkArea(p->handle, area)));
    }
    TC_TRY(check(fft.XtExec(p->handle, work->values, work->results,
                            work->inverse ? CUFFT_INVERSE : CUFFT_FORWARD)));
    TC_TRY(tc_gpu_launched());
done:
    tc_scratch_clear(&scratch);
    if (status != TC_OK)
        tc_error_record("a Fourier transform of lengths %s: %s",
                        tc_shape_text((int)work->shape.rank, work->shape.lengths).text,
                        tc_error_message());
    return status;
}
