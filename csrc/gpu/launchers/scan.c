// Launches the running totals of cuda/prebuilt/scan.
#include "cuda/prebuilt/scan/scan.h"
#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "cuda/skeletons/plans.cuh"
#include "gpu/launchers/entries.h"
#include "gpu/runtime/scratch.h"

// Columns are cut until there are this many threads. It is no property of the card, so that all
// cards add in the same order.
enum { AMPLE_THREADS = 1 << 17, SHORTEST_CHUNK = 32 };

static int64_t plan_chunks(tc_scan_plan *plan, int itemsize) {
    int64_t cuts = tc_greatest(AMPLE_THREADS / (plan->outer * plan->inner), 1);
    plan->chunk = plan->inner == 1 ? TC_SCAN_TILE_BYTES / itemsize
                                   : tc_greatest(tc_divide_up(plan->length, cuts), SHORTEST_CHUNK);
    plan->chunks = tc_divide_up(plan->length, plan->chunk);
    if (plan->inner > 1) return tc_divide_up(plan->outer * plan->chunks * plan->inner, TC_BLOCK);
    if (plan->chunks > 1) return plan->outer * plan->chunks;
    return tc_divide_up(plan->outer, plan->chunk / plan->length);
}

tc_status tc_gpu_scan(tc_device *device, const tc_scan *scan) {
    const void *kernel = tc_scan_kernel_for(scan->op, scan->dtype, scan->inner == 1);
    int itemsize = tc_itemsize(scan->dtype);
    tc_scan_plan plan = {
        .values = scan->values, .outer = scan->outer, .length = scan->length, .inner = scan->inner};
    int64_t blocks = plan_chunks(&plan, itemsize);
    tc_scratch scratch = {.device = device};
    tc_status status = TC_OK;
    if (plan.chunks > 1) {
        TC_TRY(tc_scratch_take(&scratch, plan.outer * plan.chunks * plan.inner * itemsize,
                               &plan.totals));
        TC_TRY(tc_gpu_launch(tc_gpu_of(device), kernel, blocks, TC_BLOCK, (void *[]){&plan}));
        tc_scan of_totals = *scan;
        of_totals.length = plan.chunks;
        of_totals.values = of_totals.results = plan.totals;
        TC_TRY(tc_gpu_scan(device, &of_totals));
    }
    plan.results = scan->results;
    TC_TRY(tc_gpu_launch(tc_gpu_of(device), kernel, blocks, TC_BLOCK, (void *[]){&plan}));
done:
    tc_scratch_clear(&scratch);
    return status;
}
