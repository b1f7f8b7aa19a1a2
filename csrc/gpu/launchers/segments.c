// Launches the totals of segments of cuda/prebuilt/scan.
#include "cuda/prebuilt/scan/segments.h"
#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "cuda/skeletons/plans.cuh"
#include "gpu/launchers/entries.h"
#include "gpu/runtime/scratch.h"

enum { ELEMENTS_PER_LANE = 8, LONGEST_TOP_LEVEL = 2 * TC_SEGMENT_BLOCK, WARP_BITS = 5 };

static tc_status launch(tc_device *device, const void *kernel, tc_segment_plan *plan) {
    // Along other axes than the last, neighbouring threads take neighbouring columns.
    int64_t lanes = plan->inner == 1 ? plan->length / plan->count / ELEMENTS_PER_LANE : 1;
    while (plan->lane_bits < WARP_BITS && 2 << plan->lane_bits <= lanes)
        plan->lane_bits++;
    int64_t threads = plan->outer * plan->count * plan->inner << plan->lane_bits;
    return tc_gpu_launch(tc_gpu_of(device), kernel, tc_divide_up(threads, TC_BLOCK), TC_BLOCK,
                         (void *[]){plan});
}

tc_status tc_gpu_reduce_segments(tc_device *device, const tc_segments *segments) {
    const tc_scan *array = &segments->array;
    const void *kernel = tc_segment_kernel_for(array->op, array->dtype);
    tc_segment_plan plan = {{array->values}, array->results, segments->starts, array->outer,
                            array->length,   array->inner,   segments->count,  .nlevels = 1};
    tc_scratch scratch = {.device = device};
    tc_status status = TC_OK;
    for (int64_t length = array->length;
         length > LONGEST_TOP_LEVEL && plan.nlevels < TC_SEGMENT_LEVELS;
         length /= TC_SEGMENT_BLOCK) {
        tc_segment_plan blocks = {
            {plan.levels[plan.nlevels - 1]}, NULL,        NULL, plan.outer, length, plan.inner,
            length / TC_SEGMENT_BLOCK,       .nlevels = 1};
        TC_TRY(tc_scratch_take(
            &scratch, blocks.outer * blocks.count * blocks.inner * tc_itemsize(array->dtype),
            &blocks.results));
        TC_TRY(launch(device, kernel, &blocks));
        plan.levels[plan.nlevels++] = blocks.results;
    }
    TC_TRY(launch(device, kernel, &plan));
done:
    tc_scratch_clear(&scratch);
    return status;
}
