// Launches the sorts, selections and searches of cuda/prebuilt/sort.
#include "cuda/prebuilt/sort/sort.h"
#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "cuda/skeletons/plans.cuh"
#include "gpu/launchers/entries.h"
#include "gpu/runtime/scratch.h"

enum {
    RADIX_LENGTH = 1 << 21,  // from here one row fills the GPU, and four passes beat ten merges
    MOST_SELECTED_FROM = 64, // entries for a thread
};

static tc_sort_plan plan_of(const tc_rows *rows, bool with_positions) {
    return (tc_sort_plan){.order = {tc_dtypes[rows->dtype].kind, rows->descending, with_positions},
                          .rows = rows->rows,
                          .length = rows->length,
                          .values = rows->values};
}

static tc_status launch(const tc_scratch *scratch, const void *kernel, int64_t blocks,
                        tc_sort_plan *plan) {
    return tc_gpu_launch(tc_gpu_of(scratch->device), kernel, blocks, TC_BLOCK, (void *[]){plan});
}

static tc_status merge_sort(tc_scratch *scratch, const tc_sort_kernels *kernels,
                            tc_sort_plan plan) {
    plan.run = 1;
    while (plan.run < tc_least(plan.length, kernels->tile))
        plan.run *= 2;
    plan.parts = (int)tc_divide_up(plan.length, kernels->tile);
    int64_t blocks = tc_divide_up(plan.rows, kernels->tile / plan.run) * plan.parts;
    int64_t nbytes = plan.rows * plan.length * kernels->entry_bytes;
    char *spare = NULL;
    tc_status status = TC_OK;
    if (plan.parts > 1) TC_TRY(tc_scratch_take(scratch, nbytes, &plan.next));
    if (plan.parts > 2) TC_TRY(tc_scratch_take(scratch, nbytes, &spare));
    TC_TRY(launch(scratch, kernels->tiles, blocks, &plan));
    for (; plan.next; plan.run *= 2) {
        char *merged = plan.next;
        plan.entries = merged;
        plan.next = 2 * (int64_t)plan.run < plan.length ? spare : NULL;
        spare = merged;
        TC_TRY(launch(scratch, kernels->merge, blocks, &plan));
    }
done:
    return status;
}

static tc_status radix_sort(tc_scratch *scratch, const tc_sort_kernels *kernels, int itemsize,
                            tc_sort_plan plan) {
    int64_t length = plan.length, blocks = tc_divide_up(length, kernels->tile);
    int64_t *results = plan.positions;
    char *keys = NULL, *sorted_keys = plan.sorted, *positions = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_scratch_take(scratch, length * itemsize, &keys));
    if (results) {
        TC_TRY(tc_scratch_take(scratch, length * itemsize, &sorted_keys));
        TC_TRY(tc_scratch_take(scratch, length * (int64_t)sizeof *results, &positions));
    }
    plan.next = keys;
    plan.positions = (int64_t *)positions;
    for (int64_t row = 0; row < plan.rows; row++, plan.values += length * itemsize) {
        TC_TRY(launch(scratch, kernels->encode, blocks, &plan));
        tc_radix_sort_arguments sort = {itemsize,       length,
                                        keys,           sorted_keys,
                                        plan.positions, results ? results + row * length : NULL};
        TC_TRY(tc_gpu_launch_cub(tc_gpu_of(scratch->device), tc_radix_sort, &sort, "sorting"));
        if (results) continue;
        plan.entries = plan.sorted = sorted_keys;
        TC_TRY(launch(scratch, kernels->decode, blocks, &plan));
        sorted_keys += length * itemsize;
    }
done:
    return status;
}

tc_status tc_gpu_sort(tc_device *device, const tc_rows *rows, char *sorted, int64_t *positions) {
    int itemsize = tc_itemsize(rows->dtype);
    tc_sort_kernels kernels = tc_sort_kernels_for(itemsize, !sorted);
    tc_sort_plan plan = plan_of(rows, !sorted);
    plan.sorted = sorted;
    plan.positions = sorted ? NULL : positions;
    tc_scratch scratch = {.device = device};
    tc_status status = rows->length < RADIX_LENGTH ? merge_sort(&scratch, &kernels, plan)
                                                   : radix_sort(&scratch, &kernels, itemsize, plan);
    tc_scratch_clear(&scratch);
    return status;
}

// Each launch leaves shorter rows of candidates, until one chunk holds a row.
static tc_status select_from(tc_device *device, const tc_sort_kernels *kernels, tc_sort_plan plan) {
    tc_scratch scratch = {.device = device};
    tc_status status = TC_OK;
    plan.parts = (int)tc_divide_up(plan.length, plan.run);
    plan.next = NULL;
    int64_t blocks = plan.rows * plan.parts;
    if (plan.parts > 1)
        TC_TRY(tc_scratch_take(&scratch, blocks * plan.kept * kernels->entry_bytes, &plan.next));
    TC_TRY(launch(&scratch, kernels->select, blocks, &plan));
    plan.entries = plan.next;
    plan.length = (int64_t)plan.parts * plan.kept;
    if (plan.entries) TC_TRY(select_from(device, kernels, plan));
done:
    tc_scratch_clear(&scratch);
    return status;
}

tc_status tc_gpu_select(tc_device *device, const tc_rows *rows, int count, int64_t *positions) {
    tc_sort_kernels kernels = tc_sort_kernels_for(tc_itemsize(rows->dtype), true);
    tc_sort_plan plan = plan_of(rows, true);
    plan.positions = positions;
    plan.kept = count;
    plan.run = TC_BLOCK * (int)tc_least(kernels.tile / count, MOST_SELECTED_FROM);
    return select_from(device, &kernels, plan);
}

tc_status tc_gpu_search(tc_device *device, const tc_rows *row, const char *queries, int64_t count,
                        bool right, int64_t *positions) {
    tc_sort_plan plan = plan_of(row, true);
    int side = right;
    return tc_gpu_launch(
        tc_gpu_of(device), tc_search_kernel_for(tc_itemsize(row->dtype)),
        tc_divide_up(count, TC_BLOCK), TC_BLOCK,
        (void *[]){&plan.order, &plan.values, &plan.length, &queries, &count, &side, &positions});
}
