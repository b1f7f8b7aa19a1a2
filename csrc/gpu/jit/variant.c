#include "gpu/jit/variant.h"

#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "gpu/launchers/geometry.h"
#include "gpu/launchers/reduce_plan.h"

enum {
    VECTOR_BYTES = 16,
    BYTES_IN_FLIGHT = 32, // that a thread should load at once, to keep the memory busy
    SHORT_PROGRAM = 40,   // steps; a longer one hides the latency by computing
    // Many rows this short get a kernel for their length, which leaves out the lanes past the end.
    SHORT_ROW = 8,
    MANY_ROWS = TC_LARGE_OPERATOR / SHORT_ROW,
};

static void classify_strides(const tc_loop *loop, tc_gpu_variant *variant) {
    const int64_t *classes[TC_MAX_OPERANDS];
    int count = 0;
    for (int i = 0; i < loop->noperands; i++) {
        if (loop->operands[i].is_scalar) continue;
        const int64_t *stride = loop->operands[i].stride;
        int found = 0;
        while (found < count && !tc_dims_equal(classes[found], stride, loop->ndim))
            found++;
        if (found == count) classes[count++] = stride;
        variant->stride_class[i] = (uint8_t)found;
        variant->is_streamed[i] = true;
        for (int dim = 0; dim < loop->ndim; dim++)
            if (stride[dim] == 0 && loop->extent[dim] > 1) variant->is_streamed[i] = false;
    }
    variant->nclasses = (uint8_t)count;
}

static void classify_map(const tc_program *program, const tc_loop *loop, tc_gpu_variant *variant) {
    int64_t widest_in_memory = 1, widest = 1, loaded = 0;
    for (const tc_step *step = program->steps; step < program->steps + program->nsteps; step++) {
        int itemsize = tc_itemsize(step->dtype);
        widest = tc_greatest(widest, itemsize);
        if (step->kind == TC_STEP_LOAD || step->kind == TC_STEP_STORE)
            widest_in_memory = tc_greatest(widest_in_memory, itemsize);
        if (step->kind == TC_STEP_LOAD && variant->is_streamed[step->arg[0]]) loaded += itemsize;
    }
    int lanes =
        (int)tc_least(VECTOR_BYTES / widest_in_memory, tc_greatest(VECTOR_BYTES / widest, 4));
    while (lanes > 4 && loop->ndim > 1 && loop->extent[0] <= lanes / 2)
        lanes /= 2;
    variant->lanes = (uint8_t)lanes;
    variant->packs = loaded * lanes < BYTES_IN_FLIGHT && program->nsteps <= SHORT_PROGRAM ? 2 : 1;
    variant->whole = loop->extent[0] % lanes == 0;
    variant->neighbours = tc_map_modes(loop, lanes, variant->mode);
}

static void classify_reduction(const tc_program *program, const tc_loop *loop,
                               tc_gpu_variant *variant) {
    tc_reduce_launch launch = tc_plan_reduction(loop);
    variant->lanes = TC_REDUCE_LANES;
    variant->whole = launch.whole;
    variant->columns = loop->columns;
    for (int i = 0; i < loop->noperands; i++)
        variant->mode[i] = (uint8_t)tc_reduce_mode(&launch, loop, &loop->operands[i]);
    if (loop->columns) return;
    if (loop->reduced_count < SHORT_ROW && !launch.whole && loop->kept_count >= MANY_ROWS)
        variant->length = (uint8_t)loop->reduced_count;
    variant->shift = (uint8_t)launch.plan.shift;
    variant->interleaves = (uint8_t)launch.plan.interleaves;
    variant->is_split = launch.plan.splits > 1;
    variant->packs =
        (uint8_t)(program->form == TC_PROGRAM_ROWS ? launch.packs
                                                   : tc_least(launch.packs, TC_REDUCE_BATCH));
}

tc_gpu_variant tc_gpu_classify(const tc_program *program, const tc_loop *loop) {
    tc_gpu_variant variant = {.wide = !tc_loop_is_narrow(loop),
                              .reduced_ndim = (uint8_t)loop->reduced_ndim,
                              .kept_ndim = (uint8_t)(loop->ndim - loop->reduced_ndim),
                              .noperands = (uint8_t)loop->noperands};
    classify_strides(loop, &variant);
    if (program->form == TC_PROGRAM_MAP)
        classify_map(program, loop, &variant);
    else
        classify_reduction(program, loop, &variant);
    return variant;
}

bool tc_gpu_improves(const tc_program *program, const tc_loop *loop) {
    tc_gpu_variant variant = tc_gpu_classify(program, loop);
    int64_t itemsize = tc_itemsize(loop->operands[0].dtype); // of the first argument
    if (program->form == TC_PROGRAM_MAP)
        return !variant.neighbours || (loop->ndim > 1 && loop->extent[0] * itemsize < VECTOR_BYTES);
    return !variant.whole || variant.wide || loop->ndim > 2 || variant.mode[0] != TC_MODE_VECTOR ||
           itemsize < 4;
}
