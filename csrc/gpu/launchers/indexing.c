// Launches the gathers and scatters of cuda/prebuilt/indexing.
#include "cuda/prebuilt/indexing/indexing.h"
#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "gpu/launchers/entries.h"
#include "gpu/launchers/geometry.h"
#include "gpu/runtime/scratch.h"

enum { DENSE, INDEXED, INDICES };
enum {
    BLOCK_ITEMS = TC_BLOCK * TC_INDEXED_ITEMS,
    WIDEST_ITEM = 16,
    HISTOGRAM_BLOCKS = 1024,
    HISTOGRAM_GAIN = 8,     // how many items a block must have for each of its sums
    SPARSEST = 8,           // places for each index, beyond which claims go to a hash table
    RANGE_PLACES = 1 << 23, // whose claims stay in the L2 cache
    MAX_RANGES = 16,        // beyond which reading the indices again costs more than the misses
};

typedef struct {
    tc_gpu *gpu;
    tc_index_plan plan;
    tc_loop loop; // its strides and the plan's count items, which may be several elements
    int size, alignment;
} job;

static tc_status begin(job *j, tc_device *device, const tc_indexing *indexing,
                       const tc_loop *loop) {
    j->gpu = tc_gpu_of(device);
    j->plan = (tc_index_plan){.fault = TC_FAULT_INDEX, .narrays = indexing->count};
    tc_status status = tc_gpu_fault_flag(j->gpu, &j->plan.fault_flag);
    _Static_assert(sizeof j->plan.arrays == sizeof indexing->arrays, "the two are alike");
    memcpy(j->plan.arrays, indexing->arrays, sizeof j->plan.arrays);
    memcpy(&j->loop, loop, offsetof(tc_loop, operands[INDICES + 1]));
    j->size = tc_itemsize(loop->operands[DENSE].dtype);
    uintptr_t addresses = (uintptr_t)tc_operand_data(&loop->operands[DENSE]) |
                          (uintptr_t)tc_operand_data(&loop->operands[INDEXED]);
    j->alignment = 1 << __builtin_ctzll(addresses | WIDEST_ITEM);
    return status;
}

// Where an index names a run of neighbours, moves several of them as one item.
static void widen_items(job *j) {
    tc_operand *operands = j->loop.operands;
    if (operands[INDICES].stride[0] != 0 || operands[DENSE].stride[0] != 1 ||
        operands[INDEXED].stride[0] != 1 || j->alignment <= j->size)
        return;
    int64_t counts = j->loop.extent[0] | j->alignment / j->size;
    for (int dim = 1; dim < j->loop.ndim; dim++)
        counts |= operands[DENSE].stride[dim] | operands[INDEXED].stride[dim];
    for (int i = 0; i < j->plan.narrays; i++)
        counts |= j->plan.arrays[i].stride;
    int shift = __builtin_ctzll((uint64_t)counts);
    j->size <<= shift;
    j->loop.extent[0] >>= shift;
    for (int dim = 1; dim < j->loop.ndim; dim++) {
        operands[DENSE].stride[dim] >>= shift;
        operands[INDEXED].stride[dim] >>= shift;
    }
    for (int i = 0; i < j->plan.narrays; i++)
        j->plan.arrays[i].stride >>= shift;
}

static void add_reach(tc_index_plan *plan, int64_t extent, int64_t stride) {
    plan->lowest += tc_least(0, (extent - 1) * stride);
    plan->span += (extent - 1) * tc_magnitude(stride);
}

static void measure(tc_index_plan *plan, const tc_loop *loop) {
    plan->items = tc_dims_product(loop->extent, loop->ndim);
    plan->lowest = 0;
    plan->span = 1;
    for (int dim = 0; dim < loop->ndim; dim++)
        add_reach(plan, loop->extent[dim], loop->operands[INDEXED].stride[dim]);
    for (int i = 0; i < plan->narrays; i++)
        add_reach(plan, plan->arrays[i].extent, plan->arrays[i].stride);
}

static tc_status launch(job *j, const void *kernel, const tc_loop *loop, int64_t most_blocks) {
    tc_space space;
    tc_space_write(&space, loop, (tc_space_classes){.wide = true, .count = 3}, loop->extent[0]);
    tc_slot slots[] = {tc_slot_of(&loop->operands[DENSE], TC_MODE_STRIDED),
                       tc_slot_of(&loop->operands[INDEXED], TC_MODE_STRIDED)};
    int64_t blocks = tc_least(tc_divide_up(j->plan.items, BLOCK_ITEMS), most_blocks);
    tc_status status =
        tc_gpu_launch(j->gpu, kernel, blocks, TC_BLOCK, (void *[]){&j->plan, &space, slots});
    return status == TC_OK ? tc_gpu_debug_fault(j->gpu) : status;
}

tc_status tc_gpu_gather(tc_device *device, const tc_indexing *indexing, const tc_loop *loop) {
    job j;
    tc_status status = begin(&j, device, indexing, loop);
    if (status != TC_OK) return status;
    widen_items(&j);
    measure(&j.plan, &j.loop);
    return launch(&j, tc_gather_kernel_for(j.size, j.alignment), &j.loop, INT64_MAX);
}

static tc_status clear(job *j, void *memory, int64_t nbytes) {
    TC_ON_GPU(j->gpu);
    return tc_cuda_check(cudaMemsetAsync(memory, 0, (size_t)nbytes, tc_gpu_stream(j->gpu)),
                         "clearing memory");
}

static tc_status scatter(job *j) {
    measure(&j->plan, &j->loop);
    return launch(j, tc_scatter_kernel_for(j->size, j->alignment), &j->loop, INT64_MAX);
}

// The loop over the index arrays' own dimensions, which are those where they have a stride.
static void loop_over_indices(const tc_loop *whole, tc_loop *loop) {
    memcpy(loop, whole, offsetof(tc_loop, operands[INDICES + 1]));
    loop->ndim = 0;
    for (int dim = 0; dim < whole->ndim; dim++) {
        if (whole->operands[INDICES].stride[dim] == 0) continue;
        for (int i = 0; i <= INDICES; i++)
            loop->operands[i].stride[loop->ndim] = whole->operands[i].stride[dim];
        loop->extent[loop->ndim++] = whole->extent[dim];
    }
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? tc_magnitude(a) : common_divisor(b, a % b);
}

// Numbers the offsets that the indices can name, and returns how many there are.
static int64_t number_places(tc_index_plan *plan, const tc_loop *loop) {
    int64_t spacing = 0;
    for (int dim = 0; dim < loop->ndim; dim++)
        spacing = common_divisor(spacing, loop->operands[INDEXED].stride[dim]);
    for (int i = 0; i < plan->narrays; i++)
        spacing = common_divisor(spacing, plan->arrays[i].stride);
    plan->spacing = tc_greatest(spacing, 1);
    plan->spacing_shift = __builtin_ctzll((uint64_t)plan->spacing);
    // Newton's method, each step of which doubles the number of correct bits.
    uint64_t odd = (uint64_t)plan->spacing >> plan->spacing_shift;
    for (plan->odd_inverse = odd; odd * plan->odd_inverse != 1;)
        plan->odd_inverse *= 2 - odd * plan->odd_inverse;
    return (plan->span - 1) / plan->spacing + 1;
}

static tc_status assign_by_hashing(job *j, const tc_loop *loop, tc_scratch *scratch) {
    tc_index_plan *plan = &j->plan;
    plan->claim_bits = 64 - __builtin_clzll((uint64_t)tc_least(plan->span, 2 * plan->items - 1));
    int64_t table_bytes = (int64_t)sizeof(tc_claim) << plan->claim_bits;
    char *memory = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_scratch_take(scratch, table_bytes + plan->items, &memory));
    plan->claims = (tc_claim *)memory;
    plan->is_overwritten = (tc_b8 *)memory + table_bytes;
    TC_TRY(clear(j, memory, table_bytes + plan->items));
    TC_TRY(launch(j, tc_claim_kernel(), loop, INT64_MAX));
    TC_TRY(scatter(j));
done:
    return status;
}

// An atomic that misses the cache costs as much as reading a few dozen indices, so each pass over
// them serves one range of places. Where an index names one item, each place then fetches its own.
static tc_status assign_by_ranges(job *j, const tc_loop *loop, int64_t places,
                                  tc_scratch *scratch) {
    tc_index_plan *plan = &j->plan;
    int64_t positions = plan->items, ranges = tc_divide_up(places, RANGE_PLACES);
    int64_t range = ranges > MAX_RANGES ? places : tc_divide_up(places, ranges);
    bool collects = loop->ndim == 1 && positions == tc_dims_product(j->loop.extent, j->loop.ndim);
    bool flat = loop->ndim == 1 && loop->operands[INDEXED].stride[0] == 0 && plan->narrays == 1 &&
                plan->arrays[0].stride > 0;
    int64_t table_bytes = range * (int64_t)sizeof *plan->latest;
    int64_t nbytes = table_bytes + (collects ? 0 : positions);
    char *memory = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_scratch_take(scratch, nbytes, &memory));
    plan->latest = (uint32_t *)memory;
    plan->is_overwritten = collects ? NULL : (tc_b8 *)memory + table_bytes;
    for (plan->first_place = 0; plan->first_place < places; plan->first_place += range) {
        plan->range = tc_least(range, places - plan->first_place);
        TC_TRY(clear(j, memory, plan->first_place == 0 ? nbytes : table_bytes));
        plan->items = positions;
        TC_TRY(launch(j, tc_claim_range_kernel_for(flat), loop, INT64_MAX));
        plan->items = plan->range;
        if (collects)
            TC_TRY(launch(j, tc_collect_kernel_for(j->size, j->alignment), loop, INT64_MAX));
    }
    if (!collects) TC_TRY(scatter(j));
done:
    return status;
}

// Assigns so that the last of repeated indices wins: each claims its place with its position.
static tc_status assign_in_order(job *j, tc_scratch *scratch) {
    tc_loop loop;
    loop_over_indices(&j->loop, &loop);
    if (loop.ndim == 0) return scatter(j); // a single index
    measure(&j->plan, &loop);
    int64_t places = number_places(&j->plan, &loop), positions = j->plan.items;
    return places > 0 && places <= SPARSEST * positions && positions <= UINT32_MAX
               ? assign_by_ranges(j, &loop, places, scratch)
               : assign_by_hashing(j, &loop, scratch);
}

static tc_status accumulate(job *j, tc_op op, tc_dtype dtype) {
    measure(&j->plan, &j->loop);
    const void *histogram = op == TC_OP_add ? tc_histogram_kernel_for(dtype) : NULL;
    int64_t blocks = tc_least(j->plan.items / (HISTOGRAM_GAIN * j->plan.span), HISTOGRAM_BLOCKS);
    if (histogram && j->plan.span * j->size <= TC_HISTOGRAM_BYTES && blocks >= HISTOGRAM_BLOCKS / 8)
        return launch(j, histogram, &j->loop, blocks);
    return launch(j, tc_update_kernel_for(op, dtype), &j->loop, INT64_MAX);
}

tc_status tc_gpu_scatter(tc_device *device, tc_op op, const tc_indexing *indexing,
                         const tc_loop *loop) {
    job j;
    tc_scratch scratch = {.device = device};
    tc_status status = TC_OK;
    TC_TRY(begin(&j, device, indexing, loop));
    if (op != TC_OP_CAST) return accumulate(&j, op, loop->operands[DENSE].dtype);
    widen_items(&j);
    TC_TRY(indexing->may_collide ? assign_in_order(&j, &scratch) : scatter(&j));
done:
    tc_scratch_clear(&scratch);
    return status;
}

tc_status tc_gpu_nonzero(tc_device *device, const tc_b8 *mask, int64_t length, int64_t count,
                         int64_t *positions) {
    return tc_gpu_launch_cub(tc_gpu_of(device), tc_select_true,
                             &(tc_select_true_arguments){mask, length, count, positions},
                             "finding nonzero elements");
}
