// The CUDA backend's table for fusion, and the launch of a fused kernel.
#include "gpu/jit/compiler.h"

#include <stdlib.h>

#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "core/runtime/capture.h"
#include "gpu/jit/worker.h"
#include "gpu/launchers/entries.h"
#include "gpu/launchers/reduce.h"
#include "gpu/libs/nvrtc.h"

_Static_assert(sizeof(tc_gpu_variant) <= sizeof(tc_variant), "a variant fits in a key");

static bool accepts(tc_op op, tc_dtype dtype) {
    return !tc_nvrtc_is_foreign() || tc_op_is_exact(op, dtype);
}

static void classify(const tc_program *program, const tc_loop *loop, tc_variant *variant) {
    tc_gpu_variant found = tc_gpu_classify(program, loop);
    memcpy(variant->bytes, &found, sizeof found);
}

static void *compile(tc_device *device, const tc_program *program, const tc_variant *variant,
                     bool urgent) {
    tc_job *job = calloc(1, sizeof *job);
    if (!job) return NULL;
    job->holders = 1;
    job->kernel.gpu = tc_gpu_of(device);
    job->kernel.program = *program;
    memcpy(&job->kernel.variant, variant->bytes, sizeof job->kernel.variant);
    if (tc_worker_submit(job, urgent)) return job;
    free(job);
    return NULL;
}

static bool is_ready(tc_device *device, void *kernel, bool wait) {
    const tc_job *job = kernel;
    if (wait && job->state == TC_JOB_PENDING) {
        tc_device_suspend_host(device);
        tc_worker_await(job);
    }
    return job->state == TC_JOB_READY;
}

static void write_space(tc_space *space, const tc_gpu_variant *variant, const tc_loop *loop,
                        int64_t first_extent) {
    uint8_t one_of_each[TC_MAX_OPERANDS];
    for (int i = 0; i < loop->noperands; i++)
        if (!loop->operands[i].is_scalar) one_of_each[variant->stride_class[i]] = (uint8_t)i;
    tc_space_write(space, loop, (tc_space_classes){variant->wide, variant->nclasses, one_of_each},
                   first_extent);
}

static void discard(void *kernel) {
    tc_job *job = kernel;
    if (--job->holders == 0) tc_worker_discard(job);
}

static tc_status launch(tc_device *device, const void *job, const tc_loop *loop) {
    if (tc_capturing) {
        ((tc_job *)job)->holders++;
        tc_status status = tc_capture_hold(discard, (void *)job);
        if (status != TC_OK) return status;
    }
    const tc_fused_kernel *kernel = &((const tc_job *)job)->kernel;
    const tc_gpu_variant *variant = &kernel->variant;
    tc_gpu *gpu = tc_gpu_of(device);
    tc_space space;
    tc_slot slots[TC_MAX_OPERANDS];
    for (int i = 0; i < loop->noperands; i++)
        slots[i] = tc_slot_of(&loop->operands[i], 0);

    if (kernel->program.form == TC_PROGRAM_MAP) {
        tc_map_plan plan = tc_map_plan_of(loop, variant->lanes, variant->neighbours);
        write_space(&space, variant, loop, plan.line_packs);
        return tc_gpu_launch_function(gpu, kernel->function,
                                      tc_divide_up(plan.packs, (int64_t)variant->packs * TC_BLOCK),
                                      TC_BLOCK, (void *[]){&plan, &space, slots});
    }
    tc_reduce_launch reduction = tc_plan_reduction(loop);
    write_space(&space, variant, loop, loop->extent[0]);
    const tc_step *result = tc_program_result(&kernel->program);
    if (!result)
        return tc_gpu_launch_function(gpu, kernel->function, reduction.blocks, reduction.threads,
                                      (void *[]){&reduction.plan, &space, slots});
    const tc_step *reduce = &kernel->program.steps[result->arg[1]];
    tc_reduce_call call = {.function = kernel->function,
                           .space = &space,
                           .slots = slots,
                           .reduction = reduce->op,
                           .dtype = kernel->program.steps[reduce->arg[0]].dtype,
                           .result = result->arg[0]};
    return tc_gpu_launch_reduction(gpu, &call, &reduction, loop);
}

const tc_compiler tc_gpu_compiler = {
    .runs_before_compiling = 3,
    .accepts = accepts,
    .improves = tc_gpu_improves,
    .classify = classify,
    .compile = compile,
    .is_ready = is_ready,
    .launch = launch,
    .discard = discard,
};
