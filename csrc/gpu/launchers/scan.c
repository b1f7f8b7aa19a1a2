// Launches the running totals of cuda/prebuilt/scan.
#include "cuda/prebuilt/scan/scan.h"
#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "cuda/skeletons/plans.cuh"
#include "gpu/launchers/entries.h"
#include "gpu/launchers/geometry.h"
#include "gpu/launchers/reduce_plan.h"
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
    return plan->outer * plan->chunks;
}

static tc_status scan_rows(tc_gpu *gpu, const tc_scan *scan) {
    tc_loop loop;
    loop.ndim = loop.noperands = 2;
    loop.reduced_ndim = 1;
    loop.columns = false;
    loop.extent[0] = loop.reduced_count = scan->length;
    loop.extent[1] = loop.kept_count = scan->outer;
    tc_reduce_launch launch = tc_plan_reduction(&loop);
    char *arrays[] = {scan->results, (char *)scan->values};
    tc_slot slots[2];
    for (int i = 0; i < 2; i++) {
        loop.operands[i] = (tc_operand){.dtype = scan->dtype,
                                        .base = arrays[i],
                                        .stride = {1, scan->outer > 1 ? scan->length : 0}};
        slots[i] = tc_slot_of(&loop.operands[i], tc_reduce_mode(&launch, &loop, &loop.operands[i]));
    }
    tc_space space;
    tc_space_write(&space, &loop, (tc_space_classes){.wide = true, .count = 1}, loop.extent[0]);
    return tc_gpu_launch(gpu, tc_scan_kernel_for(scan->op, scan->dtype, TC_SCAN_ROWS),
                         launch.blocks, launch.threads, (void *[]){&launch.plan, &space, slots});
}

tc_status tc_gpu_scan(tc_device *device, const tc_scan *scan) {
    if (scan->inner == 1 && scan->length <= TC_MAX_ROW_LENGTH)
        return scan_rows(tc_gpu_of(device), scan);
    const void *kernel = tc_scan_kernel_for(scan->op, scan->dtype,
                                            scan->inner == 1 ? TC_SCAN_CHUNKS : TC_SCAN_COLUMNS);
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
