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

_Static_assert(sizeof(tc_gpu_variant) <= sizeof(tc_variant) - offsetof(tc_variant, bytes),
               "a variant fits in a key");

static bool accepts(tc_op op, tc_dtype dtype) {
    return !tc_nvrtc_is_foreign() || tc_op_is_exact(op, dtype);
}

static void classify(const tc_program *program, const tc_loop *loop, tc_variant *variant) {
    variant->nbytes = tc_gpu_classify(program, loop, (tc_gpu_variant *)variant->bytes);
}

static void *compile(tc_device *device, const tc_program *program, const tc_variant *variant,
                     bool urgent) {
    tc_job *job = calloc(1, sizeof *job);
    if (!job) return NULL;
    job->holders = 1;
    job->kernel.gpu = tc_gpu_of(device);
    job->kernel.program = *program;
    job->kernel.gathers = tc_program_has(program, TC_STEP_GATHER);
    memcpy(&job->kernel.variant, variant->bytes, variant->nbytes);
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
                        const int64_t *extents) {
    uint8_t one_of_each[TC_MAX_OPERANDS];
    for (int i = 0; i < loop->noperands; i++)
        if (!loop->operands[i].is_scalar)
            one_of_each[variant->operands[i].stride_class] = (uint8_t)i;
    tc_space_write_over(space, loop,
                        (tc_space_classes){variant->wide, variant->nclasses, one_of_each}, extents);
}

static void discard(void *kernel) {
    tc_job *job = kernel;
    if (--job->holders == 0) tc_worker_discard(job);
}

static tc_status launch_map(const tc_fused_kernel *kernel, const tc_loop *loop, tc_slot *slots) {
    const tc_gpu_variant *variant = &kernel->variant;
    int64_t extents[TC_MAX_LOOP_DIMS];
    tc_dims_copy(extents, loop->extent, loop->ndim);
    tc_space space;
    if (variant->across) {
        tc_tile_plan plan = {extents[0], extents[variant->across]};
        extents[0] = tc_divide_up(plan.columns, variant->side);
        extents[variant->across] = tc_divide_up(plan.rows, variant->side);
        write_space(&space, variant, loop, extents);
        return tc_gpu_launch_function(kernel->gpu, kernel->function,
                                      tc_dims_product(extents, loop->ndim), TC_BLOCK,
                                      (void *[]){&plan, &space, slots});
    }
    tc_map_plan plan = tc_map_plan_of(loop, variant->lanes, variant->neighbours);
    extents[0] = plan.line_packs;
    write_space(&space, variant, loop, extents);
    return tc_gpu_launch_function(kernel->gpu, kernel->function,
                                  tc_divide_up(plan.packs, (int64_t)variant->packs * TC_BLOCK),
                                  TC_BLOCK, (void *[]){&plan, &space, slots});
}

static tc_status launch_reduction(const tc_fused_kernel *kernel, const tc_loop *loop,
                                  tc_slot *slots) {
    tc_reduce_launch reduction = tc_plan_reduction(loop);
    tc_space space;
    write_space(&space, &kernel->variant, loop, loop->extent);
    const tc_step *result = tc_program_result(&kernel->program);
    if (!result)
        return tc_gpu_launch_function(kernel->gpu, kernel->function, reduction.blocks,
                                      reduction.threads,
                                      (void *[]){&reduction.plan, &space, slots});
    const tc_step *reduce = &kernel->program.steps[result->arg[0]];
    tc_reduce_call call = {.function = kernel->function,
                           .space = &space,
                           .slots = slots,
                           .reduction = reduce->op,
                           .dtype = kernel->program.steps[reduce->arg[0]].dtype,
                           .result = result->operand};
    return tc_gpu_launch_reduction(kernel->gpu, &call, &reduction, loop);
}

static tc_status launch(tc_device *device, const void *job, const tc_loop *loop) {
    const tc_fused_kernel *kernel = &((const tc_job *)job)->kernel;
    tc_slot slots[TC_MAX_OPERANDS + 1];
    int *flag = NULL;
    tc_status status = TC_OK;
    if (tc_capturing) {
        ((tc_job *)job)->holders++;
        TC_TRY(tc_capture_hold(discard, (void *)job));
    }
    for (int i = 0; i < loop->noperands; i++)
        slots[i] = tc_slot_of(&loop->operands[i], 0);
    if (kernel->gathers) TC_TRY(tc_gpu_fault_flag(tc_gpu_of(device), &flag));
    slots[loop->noperands] = (tc_slot){.data = (char *)flag, .mode = TC_FAULT_INDEX};
    TC_TRY(kernel->program.form == TC_PROGRAM_MAP ? launch_map(kernel, loop, slots)
                                                  : launch_reduction(kernel, loop, slots));
    if (kernel->gathers) TC_TRY(tc_gpu_debug_fault(tc_gpu_of(device)));
done:
    return status;
}

const tc_compiler tc_gpu_compiler = {
    .runs_before_compiling = 3,
    .large_work = TC_LARGE_OPERATOR,
    .byte_cost = 7,
    .accepts = accepts,
    .improves = tc_gpu_improves,
    .classify = classify,
    .compile = compile,
    .is_ready = is_ready,
    .launch = launch,
    .discard = discard,
};
