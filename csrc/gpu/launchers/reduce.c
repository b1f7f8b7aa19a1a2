// Launches the reductions of cuda/prebuilt/operators.
#include "gpu/launchers/reduce.h"

#include "core/runtime/capture.h"
#include "gpu/launchers/entries.h"

static tc_status finish(tc_gpu *gpu, const void *kernel, const tc_reduce_plan *split,
                        const tc_loop *loop, const uint8_t *result) {
    tc_reduce_launch launch = tc_plan_finish(split);
    tc_space space;
    tc_space_write(&space, loop, (tc_space_classes){true, 1, result}, loop->extent[0]);
    tc_slot slot = tc_slot_of(&loop->operands[*result], TC_MODE_STRIDED);
    return tc_gpu_launch(gpu, kernel, launch.blocks, launch.threads,
                         (void *[]){&launch.plan, &space, &slot});
}

tc_status tc_gpu_launch_reduction(tc_gpu *gpu, const tc_reduce_call *call,
                                  const tc_reduce_launch *launch, const tc_loop *loop) {
    const tc_reduce_kernels *kernels = &tc_gpu_kernels[call->dtype].reduce[call->reduction];
    tc_reduce_plan plan = launch->plan;
    plan.divisor = call->reduction == TC_REDUCE_MEAN ? plan.reduced_count : 0;
    tc_block *partials = NULL;
    tc_status status = TC_OK;
    if (plan.splits > 1) {
        TC_TRY(tc_pool_allocate(tc_device_scratch_pool(&gpu->device),
                                plan.splits * plan.kept_count * kernels->partial_bytes, &partials));
        plan.partials = tc_block_data(partials);
    }
    TC_TRY(tc_gpu_launch_function(gpu, call->function, launch->blocks, launch->threads,
                                  (void *[]){&plan, call->space, call->slots}));
    if (partials) TC_TRY(finish(gpu, kernels->finish, &plan, loop, &call->result));
done:
    if (partials) tc_pool_free(partials);
    return status;
}

void tc_reduce_describe(const tc_reduce_launch *launch, const tc_loop *loop, bool wide,
                        tc_space *space, tc_slot *slots) {
    tc_space_write(space, loop, (tc_space_classes){.wide = wide, .count = 2}, loop->extent[0]);
    for (int i = 0; i < 2; i++)
        slots[i] = tc_slot_of(&loop->operands[i], tc_reduce_mode(launch, loop, &loop->operands[i]));
}

tc_status tc_gpu_reduce(tc_device *device, tc_reduction reduction, const tc_loop *loop) {
    tc_dtype dtype = loop->operands[1].dtype;
    const tc_reduce_kernels *kernels = &tc_gpu_kernels[dtype].reduce[reduction];
    tc_reduce_launch launch = tc_plan_reduction(loop);
    tc_space space;
    tc_slot slots[2];
    bool plain = loop->ndim == 2 && launch.whole && tc_loop_is_narrow(loop) &&
                 tc_reduce_mode(&launch, loop, &loop->operands[1]) == TC_MODE_VECTOR;
    tc_reduce_describe(&launch, loop, !plain, &space, slots);
    tc_reduce_call call = {.space = &space, .slots = slots, .reduction = reduction, .dtype = dtype};
    tc_gpu *gpu = tc_gpu_of(device);
    tc_status status = tc_gpu_function_of(
        gpu, (loop->columns ? kernels->columns : kernels->rows)[plain], &call.function);
    return status == TC_OK ? tc_gpu_launch_reduction(gpu, &call, &launch, loop) : status;
}
