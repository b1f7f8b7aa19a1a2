// Launches one elementwise operator of cuda/prebuilt/operators.
#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "gpu/launchers/entries.h"
#include "gpu/launchers/geometry.h"

tc_kernel_set tc_gpu_kernels[TC_DTYPE_COUNT];

static tc_status launch(tc_gpu *gpu, const tc_map_kernel *kernel, const tc_loop *loop) {
    uint8_t modes[1 + TC_MAX_ARITY];
    tc_slot slots[1 + TC_MAX_ARITY];
    tc_space space;
    bool neighbours = tc_map_modes(loop, kernel->lanes, modes);
    tc_map_plan plan = tc_map_plan_of(loop, kernel->lanes, neighbours);
    tc_space_write(&space, loop, (tc_space_classes){.count = loop->noperands}, plan.line_packs);
    for (int i = 0; i < loop->noperands; i++)
        slots[i] = tc_slot_of(&loop->operands[i], modes[i]);
    return tc_gpu_launch(gpu, kernel->function,
                         tc_divide_up(plan.packs, (int64_t)kernel->packs * TC_BLOCK), TC_BLOCK,
                         (void *[]){&plan, &space, slots});
}

static int widest_dimension(const tc_loop *loop) {
    int widest = 0;
    int64_t longest_reach = 0;
    for (int dim = 0; dim < loop->ndim; dim++)
        for (int i = 0; i < loop->noperands; i++) {
            int64_t reach = (loop->extent[dim] - 1) * tc_magnitude(loop->operands[i].stride[dim]);
            if (reach > longest_reach) {
                longest_reach = reach;
                widest = dim;
            }
        }
    return widest;
}

// Halves the loop until 32 bits can index it, and leaves it as it was.
static tc_status launch_pieces(tc_gpu *gpu, const tc_map_kernel *kernel, tc_loop *loop) {
    if (tc_loop_is_narrow(loop)) return launch(gpu, kernel, loop);
    const int64_t aligned = 256;
    int dim = widest_dimension(loop);
    int64_t extent = loop->extent[dim], others = loop->kept_count / extent;
    int64_t half = extent / 2 > aligned ? extent / 2 / aligned * aligned : extent / 2;
    int64_t extents[] = {half, extent - half};
    tc_status status = TC_OK;
    for (int piece = 0; piece < 2; piece++) {
        loop->extent[dim] = extents[piece];
        loop->kept_count = others * extents[piece];
        if (status == TC_OK) status = launch_pieces(gpu, kernel, loop);
        for (tc_operand *x = loop->operands; x < loop->operands + loop->noperands; x++)
            x->offset += (piece ? -half : half) * x->stride[dim] * tc_itemsize(x->dtype);
    }
    loop->extent[dim] = extent;
    loop->kept_count = others * extent;
    return status;
}

static tc_status transpose(tc_gpu *gpu, const tc_loop *loop, int across) {
    const tc_operand *target = &loop->operands[0], *source = &loop->operands[1];
    tc_transpose_kernel kernel = tc_transpose_kernel_for(tc_itemsize(target->dtype));
    int64_t rows = loop->extent[across], columns = loop->extent[0];
    tc_transpose_plan plan = {.rows = rows,
                              .columns = columns,
                              .target_stride = target->stride[across],
                              .source_stride = source->stride[0],
                              .row_tiles = (int)tc_divide_up(rows, kernel.tile),
                              .column_tiles = (int)tc_divide_up(columns, kernel.tile)};

    tc_loop batch;
    batch.ndim = batch.reduced_ndim = 0;
    batch.extent[0] = 1;
    for (int dim = 1; dim < loop->ndim; dim++) {
        if (dim == across && loop->ndim > 2) continue;
        batch.operands[0].stride[batch.ndim] = target->stride[dim];
        batch.operands[1].stride[batch.ndim] = source->stride[dim];
        batch.extent[batch.ndim++] = dim == across ? 1 : loop->extent[dim];
    }
    tc_space space;
    tc_space_write(&space, &batch, (tc_space_classes){.wide = true, .count = 2}, batch.extent[0]);
    tc_slot slots[] = {tc_slot_of(target, TC_MODE_STRIDED), tc_slot_of(source, TC_MODE_STRIDED)};
    int64_t blocks = loop->kept_count / (rows * columns) * plan.row_tiles * plan.column_tiles;
    return tc_gpu_launch(gpu, kernel.function, blocks, TC_BLOCK, (void *[]){&plan, &space, slots});
}

tc_status tc_gpu_map(tc_device *device, tc_op op, const tc_loop *loop) {
    tc_gpu *gpu = tc_gpu_of(device);
    tc_dtype argument = loop->operands[loop->noperands - 1].dtype;
    const tc_map_kernel *kernel = op == TC_OP_CAST
                                      ? &tc_gpu_kernels[loop->operands[0].dtype].cast_from[argument]
                                      : &tc_gpu_kernels[argument].apply[op];
    int across = op == TC_OP_CAST && loop->ndim > 1 ? tc_loop_transposed_dimension(loop) : 0;
    if (across) return transpose(gpu, loop, across);
    if (tc_loop_is_narrow(loop)) return launch(gpu, kernel, loop);
    tc_loop pieces = *loop;
    return launch_pieces(gpu, kernel, &pieces);
}
