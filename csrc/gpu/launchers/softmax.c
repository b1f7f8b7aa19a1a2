// Launches the softmax of cuda/prebuilt/softmax, or for short rows that of cuda/prebuilt/operators.
#include "core/backend/program.h"
#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "cuda/prebuilt/softmax/passes.h"
#include "gpu/launchers/entries.h"
#include "gpu/launchers/reduce.h"
#include "gpu/runtime/scratch.h"

// None is a property of the card, so that all cards add in the same order.
enum {
    ENOUGH_BLOCKS = 192, // with fewer, the axis is split
    AMPLE_BLOCKS = 1024, // into about this many
    FEW_BATCHES = 2,     // unless a thread has no more than this many
    MAX_BATCHES = 64,    // that a thread adds in a row, which bounds the rounding error
};

static int log2_up(int64_t n) { return n <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)n - 1); }

static tc_reduce_launch plan_passes(const tc_loop *loop) {
    // Neighbouring threads take neighbours in memory: a cache line of them, where there are so
    // many.
    int64_t line = tc_itemsize(loop->operands[1].dtype) == 2 ? 64 : 32;
    int narrowest = loop->columns ? log2_up(tc_least(loop->extent[1], line)) : 0;
    int shift = (int)tc_least(log2_up(tc_divide_up(loop->reduced_count, TC_SOFTMAX_BATCH)),
                              TC_SOFTMAX_BLOCK_SHIFT - narrowest);
    int64_t strips = tc_divide_up(loop->kept_count, TC_SOFTMAX_BLOCK >> shift);
    int64_t batches = tc_divide_up(loop->reduced_count, TC_SOFTMAX_BATCH << shift);
    if (batches > MAX_BATCHES || (batches > FEW_BATCHES && strips < ENOUGH_BLOCKS))
        batches = tc_least(tc_divide_up(batches, tc_divide_up(AMPLE_BLOCKS, strips)), MAX_BATCHES);
    int64_t chunk = batches * TC_SOFTMAX_BATCH << shift;
    int64_t splits = tc_divide_up(loop->reduced_count, chunk);
    return (tc_reduce_launch){.plan = {.reduced_count = loop->reduced_count,
                                       .kept_count = loop->kept_count,
                                       .chunk = chunk,
                                       .splits = (int)tc_least(splits, INT32_MAX),
                                       .shift = shift},
                              .blocks = strips * splits,
                              .threads = TC_SOFTMAX_BLOCK};
}

// `last` points to the kernel's last argument.
static tc_status launch_over(tc_device *device, const void *kernel, tc_reduce_launch launch,
                             const tc_loop *loop, void *last) {
    tc_space space;
    tc_slot slots[2];
    tc_reduce_describe(&launch, loop, true, &space, slots);
    return tc_gpu_launch(tc_gpu_of(device), kernel, launch.blocks, launch.threads,
                         (void *[]){&launch.plan, &space, slots, last});
}

static tc_status run_passes(tc_device *device, int kind, const tc_loop *loop) {
    tc_softmax_kernels kernels = tc_softmax_kernels_for(loop->operands[1].dtype);
    const void *passes =
        loop->reduced_count <= TC_SOFTMAX_SHORT ? kernels.short_axis : kernels.passes;
    tc_reduce_launch launch = plan_passes(loop);
    tc_softmax_pass pass = {.kind = kind, .sums = true, .normalizes = kind != TC_LOGSUMEXP};
    if (launch.plan.splits == 1) return launch_over(device, passes, launch, loop, &pass);

    tc_softmax_pass first = {.kind = kind, .sums = true};
    tc_softmax_pass second = {.kind = kind, .normalizes = true};
    tc_scratch scratch = {.device = device};
    char *partials = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_scratch_take(&scratch, launch.plan.splits * loop->kept_count * kernels.partial_bytes,
                           &partials));
    launch.plan.partials = partials;
    TC_TRY(launch_over(device, passes, launch, loop, &first));
    TC_TRY(launch_over(device, kernels.join, tc_plan_finish(&launch.plan), loop, &first));
    if (pass.normalizes) TC_TRY(launch_over(device, passes, launch, loop, &second));
done:
    tc_scratch_clear(&scratch);
    return status;
}

tc_status tc_gpu_softmax(tc_device *device, tc_softmax_kind kind, const tc_loop *loop) {
    int code = (int)kind;
    if (!tc_loop_is_rows(loop)) return run_passes(device, code, loop);
    tc_reduce_launch launch = tc_plan_reduction(loop);
    int size = launch.packs <= 2 ? 0 : launch.packs / 4;
    return launch_over(device, tc_gpu_kernels[loop->operands[1].dtype].softmax[size], launch, loop,
                       &code);
}
