// Fourier transforms, through cuFFT.
#include <cufftXt.h>

#include "core/backend/host.h"
#include "core/basics/dtype.h"
#include "gpu/libs/entries.h"
#include "gpu/libs/library.h"
#include "gpu/libs/plan_cache.h"
#include "gpu/runtime/scratch.h"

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

typedef struct {
    tc_plan base;
    tc_fourier_shape shape;
    cufftHandle handle;
    size_t work_bytes;
    cudaStream_t stream; // the handle's, which costs a fifth of a small transform to set
} plan;

static tc_status check(cufftResult result) {
    if (result == CUFFT_SUCCESS) return TC_OK;
    return tc_fail(result == CUFFT_ALLOC_FAILED ? TC_ERROR_MEMORY : TC_ERROR_CUDA,
                   "cuFFT failed with cufftResult %d", (int)result);
}

static tc_status build(const tc_fourier_shape *shape, plan *out) {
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

static tc_status make_plan(tc_plan *base) {
    plan *p = (plan *)base;
    void *host = tc_host.suspend(); // planning may compile kernels
    tc_status status = TC_WITH_ROOM(&base->gpu->device, build(&p->shape, p));
    tc_host.resume(host);
    return status;
}

static void destroy_plan(tc_plan *base) { fft.Destroy(((plan *)base)->handle); }

static const tc_plan_kind plans = {64, sizeof(plan), sizeof(tc_fourier_shape), make_plan,
                                   destroy_plan};

tc_status tc_gpu_fourier(tc_device *device, const tc_fourier *work) {
    tc_gpu *gpu = tc_gpu_of(device);
    tc_scratch scratch = {.device = device};
    tc_status status = tc_library_open(&tc_cufft_library);
    if (status != TC_OK) return status;
    TC_ON_GPU(gpu);
    tc_plan *found = NULL;
    TC_TRY(tc_plan_find(gpu, &gpu->fourier_plans, &plans, &work->shape, &found));
    plan *p = (plan *)found;
    cudaStream_t stream = tc_gpu_stream(gpu);
    if (stream != p->stream) TC_TRY(check(fft.SetStream(p->handle, stream)));
    p->stream = stream;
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
    tc_plan_release(found);
    if (status != TC_OK)
        tc_error_record("a Fourier transform of lengths %s: %s",
                        tc_shape_text((int)work->shape.rank, work->shape.lengths).text,
                        tc_error_message());
    return status;
}
