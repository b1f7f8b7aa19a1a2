#include "gpu/jit/windows.h"

#include <stdlib.h>

#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "cuda/skeletons/plans.cuh"

enum { MOST_BYTES = 256 }; // of a window, which a thread holds in registers

// Views with the same `array` differ only in where they start.
typedef struct {
    int64_t array[3], start;
    int operand;
} view;

static int compare(const void *left, const void *right) {
    const view *a = left, *b = right;
    int order = memcmp(a->array, b->array, sizeof a->array);
    return order ? order : (a->start > b->start) - (a->start < b->start);
}

static int list_views(const tc_program *program, const tc_loop *loop, int dim,
                      const tc_gpu_variant *variant, view *views) {
    bool is_loaded[TC_MAX_OPERANDS] = {0};
    for (const tc_step *step = program->steps; step < program->steps + program->nsteps; step++)
        is_loaded[step->operand] |= tc_may_use_window(step);
    int count = 0;
    for (int i = 0; i < loop->noperands; i++) {
        const tc_operand *x = &loop->operands[i];
        if (!is_loaded[i] || x->stride[dim] != 1) continue;
        views[count++] = (view){{(intptr_t)x->array, x->dtype, variant->operands[i].stride_class},
                                x->offset / tc_itemsize(x->dtype),
                                i};
    }
    return count;
}

void tc_find_windows(const tc_program *program, const tc_loop *loop, int dim,
                     tc_gpu_variant *variant) {
    view views[TC_MAX_OPERANDS];
    int count = list_views(program, loop, dim, variant, views);
    qsort(views, (size_t)count, sizeof *views, compare);
    for (const view *first = views, *next = views + 1; next < views + count; next++) {
        int64_t shift = next->start - first->start;
        int itemsize = tc_itemsize(loop->operands[next->operand].dtype);
        if (memcmp(next->array, first->array, sizeof next->array) != 0 ||
            next->start - next[-1].start >= TC_REDUCE_LANES ||
            (shift + TC_REDUCE_LANES) * tc_greatest(itemsize, 4) > MOST_BYTES) {
            first = next;
            continue;
        }
        variant->operands[first->operand].window = (uint8_t)(first->operand + 1);
        variant->operands[next->operand].window = (uint8_t)(first->operand + 1);
        variant->operands[next->operand].shift = (uint8_t)shift;
    }
}

int tc_window_length(const tc_gpu_variant *variant, int window) {
    int shift = 0;
    for (int i = 0; i < variant->noperands; i++)
        if (variant->operands[i].window == window && variant->operands[i].shift > shift)
            shift = variant->operands[i].shift;
    return shift + TC_REDUCE_LANES;
}
