#include "gpu/launchers/reduce_plan.h"

#include "core/backend/program.h"
#include "core/basics/dims.h"
#include "gpu/launchers/geometry.h"

enum {
    WARP_SHIFT = 5,
    // Splitting rows stops at this many blocks, which fill any card several times over. None of
    // these is a property of the card, so that all cards add in the same order.
    AMPLE_BLOCKS = 4096,
    // A thread adds this many batches in a row at most, which bounds the rounding error.
    MAX_BATCHES = 16,
    // A large card runs so many blocks of columns at once, and then none waits for another's end.
    // That is worth a few more batches.
    ONE_WAVE = 512,
    MAX_WAVE_BATCHES = 32,
};

_Static_assert(TC_MAX_ROW_LENGTH == TC_MAX_ROW_BLOCK * 8 * TC_REDUCE_LANES, "");

static int log2_up(int64_t n) { return n <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)n - 1); }
static int clamp(int64_t value, int low, int high) {
    return (int)tc_greatest(low, tc_least(value, high));
}

static void split(tc_reduce_launch *launch, int64_t chunk) {
    tc_reduce_plan *plan = &launch->plan;
    plan->chunk = chunk;
    int64_t splits = tc_divide_up(plan->reduced_count, plan->chunk);
    plan->splits = (int)tc_least(splits, INT32_MAX);
    launch->blocks *= splits;
}

static void plan_rows(tc_reduce_launch *launch) {
    tc_reduce_plan *plan = &launch->plan;
    int64_t packs = tc_divide_up(plan->reduced_count, TC_REDUCE_LANES);
    bool is_long = plan->reduced_count > TC_MAX_ROW_LENGTH;
    // Two packs a thread within a warp, four within a block, and eight where that saves threads.
    int shift = log2_up(packs);
    plan->shift = is_long                                     ? TC_BLOCK_SHIFT
                  : plan->reduced_count <= TC_SHORT_REDUCTION ? 0
                  : shift <= WARP_SHIFT + 1                   ? clamp(shift - 1, 0, WARP_SHIFT)
                  : shift <= TC_BLOCK_SHIFT + 2               ? shift - 2
                                                              : shift - 3;
    launch->threads = 1 << (plan->shift > TC_BLOCK_SHIFT ? plan->shift : TC_BLOCK_SHIFT);
    launch->blocks = tc_divide_up(plan->kept_count, launch->threads >> plan->shift);
    launch->packs = 1 << clamp(shift - plan->shift, 0, 4);
    // Such rows mostly start off a vector's alignment, so neighbouring threads take neighbours.
    plan->interleaves = !is_long && plan->kept_count > 1 && plan->reduced_count % TC_REDUCE_LANES;
    if (!is_long) return;
    int64_t batch_length = (int64_t)TC_BLOCK * TC_REDUCE_BATCH * TC_REDUCE_LANES;
    int64_t splits = tc_divide_up(AMPLE_BLOCKS, launch->blocks);
    int64_t batches = tc_divide_up(plan->reduced_count, batch_length * splits);
    split(launch, batch_length * tc_least(batches, MAX_BATCHES));
}

static void plan_columns(tc_reduce_launch *launch) {
    tc_reduce_plan *plan = &launch->plan;
    int64_t packs = tc_divide_up(plan->kept_count, TC_REDUCE_LANES);
    int tallest = TC_BLOCK_SHIFT - clamp(log2_up(packs), 0, WARP_SHIFT);
    plan->shift = clamp(log2_up(tc_divide_up(plan->reduced_count, TC_REDUCE_BATCH)), 0, tallest);
    if (plan->reduced_count <= TC_SHORT_REDUCTION) plan->shift = 0;
    launch->threads = TC_BLOCK;
    launch->blocks = tc_divide_up(packs, TC_BLOCK >> plan->shift);
    int64_t batch_length = (int64_t)TC_REDUCE_BATCH << plan->shift;
    int64_t splits = tc_greatest(ONE_WAVE / launch->blocks, 1);
    int64_t batches = tc_divide_up(plan->reduced_count, batch_length * splits);
    // A block ends with several barriers and writes many partials, so it needs some work first. The
    // second kernel needs more to be worth its launch.
    int least = plan->reduced_count <= 8 * batch_length ? 8 : 4;
    batches = batches > MAX_WAVE_BATCHES ? MAX_BATCHES : tc_greatest(batches, least);
    split(launch, batch_length * batches);
}

tc_reduce_launch tc_plan_reduction(const tc_loop *loop) {
    tc_reduce_launch launch = {.plan = {.reduced_count = loop->reduced_count,
                                        .kept_count = loop->kept_count,
                                        .chunk = loop->reduced_count,
                                        .splits = 1}};
    if (loop->columns)
        plan_columns(&launch);
    else
        plan_rows(&launch);
    int packed_ndim = loop->columns ? loop->ndim - loop->reduced_ndim : loop->reduced_ndim;
    launch.packed_dim = loop->columns ? loop->reduced_ndim : 0;
    launch.whole = loop->extent[launch.packed_dim] % TC_REDUCE_LANES == 0;
    launch.straddles = !launch.whole && packed_ndim > 1;
    return launch;
}

tc_reduce_launch tc_plan_finish(const tc_reduce_plan *split) {
    const int sector_shift = 3, max_shift = 10, per_thread = 4;
    _Static_assert(TC_MAX_FINISH_BLOCK == 1 << 10, "");
    int results = log2_up(split->kept_count), narrowest = clamp(results, 0, sector_shift);
    int height = clamp(log2_up(tc_divide_up(split->splits, per_thread)), 0, max_shift - narrowest);
    int width = clamp(tc_least(results, TC_BLOCK_SHIFT - height), narrowest, TC_BLOCK_SHIFT);
    tc_reduce_launch launch = {.plan = *split,
                               .blocks = tc_divide_up(split->kept_count, 1 << width),
                               .threads = 1 << (width + height)};
    launch.plan.shift = height;
    return launch;
}

tc_mode tc_reduce_mode(const tc_reduce_launch *launch, const tc_loop *loop,
                       const tc_operand *operand) {
    if (launch->straddles && !operand->is_scalar) return TC_MODE_STRIDED;
    tc_mode mode = tc_operand_mode(loop, operand, launch->packed_dim, TC_REDUCE_LANES);
    return mode == TC_MODE_VECTOR && launch->plan.interleaves ? TC_MODE_STRIDED : mode;
}
