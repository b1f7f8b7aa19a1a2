#include "gpu/jit/variant.h"

#include <stddef.h>

#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "gpu/jit/windows.h"
#include "gpu/launchers/geometry.h"
#include "gpu/launchers/reduce_plan.h"

enum {
    VECTOR_BYTES = 16,
    BYTES_IN_FLIGHT = 32, // that a thread should load at once, to keep the memory busy
    SHORT_PROGRAM = 40,   // steps; a longer one hides the latency by computing
    // Many rows this short get a kernel for their length, which leaves out the lanes past the end.
    SHORT_ROW = 8,
    // A thread takes fewer lanes where they would need more registers for their loads, or more
    // code.
    MOST_LOADED_BYTES = 256,
    MOST_UNROLLED_COST = 1536,
    STENCIL_LOADS = 3, // under guards that mostly hold
    SMALL_TILE = 32,
    LARGE_TILE = 64,
    TILED_ELEMENTS = 1 << 16,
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
        bool is_streamed = true;
        for (int dim = 0; dim < loop->ndim; dim++)
            is_streamed &= stride[dim] != 0 || loop->extent[dim] == 1;
        variant->operands[i].stride_class = (uint8_t)found;
        variant->operands[i].is_streamed = is_streamed;
    }
    variant->nclasses = (uint8_t)count;
}

// One access for a whole pack needs a guard and a location that are the same for all of its lanes.
static void demote_varying(const tc_program *program, const tc_loop *loop, int lanes,
                           uint8_t *modes) {
    bool varies[TC_MAX_STEPS];
    for (int i = 0; i < program->nsteps; i++) {
        const tc_step *step = &program->steps[i];
        varies[i] = step->guard != TC_UNGUARDED && varies[step->guard];
        for (int k = 0; k < step->nargs; k++)
            varies[i] |= varies[step->arg[k]];
        uint8_t *mode = &modes[step->operand];
        switch (step->kind) {
        case TC_STEP_LOAD:
        case TC_STEP_GATHER:
            if (varies[i]) *mode = TC_MODE_STRIDED;
            // fall through
        case TC_STEP_INDEX:
        case TC_STEP_DRAW:
        case TC_STEP_WITHIN: varies[i] |= *mode != TC_MODE_REPEAT; break;
        // So does one that need not be aligned.
        case TC_STEP_LOCATE:
            varies[i] |= loop->operands[step->operand].words[1] % lanes != 0;
            break;
        case TC_STEP_SCAN: varies[i] = true; break;
        default: break;
        }
    }
}

// The dimension along which a large input lies, if that is another than the one of the results.
static int find_transposed(const tc_program *program, const tc_loop *loop, uint8_t *modes) {
    int across = 0;
    if (loop->kept_count < TILED_ELEMENTS || loop->extent[0] < SMALL_TILE / 2) return 0;
    for (const tc_step *step = program->steps; step < program->steps + program->nsteps; step++) {
        const int64_t *stride = loop->operands[step->operand].stride;
        // A load under a guard may share its operand with this one, and then goes by elements.
        if (step->kind != TC_STEP_LOAD || step->guard != TC_UNGUARDED ||
            tc_magnitude(stride[0]) < SMALL_TILE / 2)
            continue;
        for (int dim = 1; dim < loop->ndim; dim++) {
            if (tc_magnitude(stride[dim]) != 1 || loop->extent[dim] < SMALL_TILE / 2 ||
                (across && across != dim))
                continue;
            across = dim;
            modes[step->operand] = TC_MODE_ACROSS;
        }
    }
    return across;
}

void tc_inner_outcomes(const tc_program *program, const tc_gpu_variant *variant, bool *holds) {
    for (int i = 0; i < program->nsteps; i++) {
        const tc_step *step = &program->steps[i];
        holds[i] = step->guard == TC_UNGUARDED || holds[step->guard];
        if (step->kind == TC_STEP_WITHIN) holds[i] &= variant->operands[step->operand].mostly_holds;
        if (step->kind == TC_STEP_OUTSIDE) holds[i] &= !holds[step->arg[0]];
    }
}

// Returns the bytes that an inner element loads, or 0 if the map is no stencil with guards.
static int64_t find_edges(const tc_program *program, const tc_loop *loop, tc_gpu_variant *variant) {
    for (int i = 0; i < loop->noperands; i++) {
        const tc_operand *x = &loop->operands[i];
        int64_t reach = 1;
        for (int dim = 0; dim < loop->ndim && x->is_index; dim++)
            reach += (loop->extent[dim] - 1) * x->stride[dim];
        variant->operands[i].mostly_holds = x->is_index && x->words[0] > reach / 2;
    }
    bool holds[TC_MAX_STEPS];
    tc_inner_outcomes(program, variant, holds);
    int64_t guarded = 0, nbytes = 0;
    for (int i = 0; i < program->nsteps; i++) {
        if (program->steps[i].kind != TC_STEP_LOAD || !holds[i]) continue;
        guarded += program->steps[i].guard != TC_UNGUARDED;
        nbytes += tc_greatest(tc_itemsize(program->steps[i].dtype), 4); // a register
    }
    for (int i = 0; i < loop->noperands && guarded < STENCIL_LOADS; i++)
        variant->operands[i].mostly_holds = false;
    return guarded < STENCIL_LOADS ? 0 : nbytes;
}

static void classify_map(const tc_program *program, const tc_loop *loop, tc_gpu_variant *variant,
                         uint8_t *modes) {
    int64_t widest_in_memory = 1, widest = 1, loaded = 0, streamed = 0, cost = 0, interleaved = 0;
    for (const tc_step *step = program->steps; step < program->steps + program->nsteps; step++) {
        int itemsize = tc_itemsize(step->dtype);
        bool loads = step->kind == TC_STEP_LOAD;
        bool loads_lanes = loads && loop->operands[step->operand].stride[0] != 0;
        // A draw makes 16 bytes at a time, too.
        if (loads_lanes || step->kind == TC_STEP_STORE || step->kind == TC_STEP_GATHER ||
            step->kind == TC_STEP_DRAW)
            widest_in_memory = tc_greatest(widest_in_memory, itemsize);
        widest = tc_greatest(widest, itemsize);
        if (loads_lanes) loaded += itemsize;
        if (loads && variant->operands[step->operand].is_streamed) streamed += itemsize;
        if (step->kind == TC_STEP_STORE) interleaved += loop->operands[step->operand].stride[0] > 1;
        if (step->kind == TC_STEP_APPLY)
            cost += tc_op_cost(step->op, program->steps[step->arg[0]].dtype);
    }
    for (int i = 0; i < loop->noperands; i++)
        modes[i] = loop->operands[i].is_scalar ? TC_MODE_SCALAR : TC_MODE_STRIDED;
    variant->across = (uint8_t)find_transposed(program, loop, modes);
    if (variant->across) {
        bool is_light = widest <= 4 && loaded <= 12 && cost <= SHORT_PROGRAM &&
                        tc_least(loop->extent[0], loop->extent[variant->across]) >= LARGE_TILE;
        variant->side = is_light ? LARGE_TILE : SMALL_TILE;
        variant->lanes = (uint8_t)(variant->side * variant->side / TC_BLOCK);
        return;
    }
    int lanes =
        (int)tc_least(VECTOR_BYTES / widest_in_memory, tc_greatest(VECTOR_BYTES / widest, 4));
    while (lanes > 4 && loop->ndim > 1 && loop->extent[0] <= lanes / 2)
        lanes /= 2;
    int64_t inner =
        tc_program_has(program, TC_STEP_WITHIN) ? find_edges(program, loop, variant) : 0;
    if (inner) loaded = inner;
    // Stores to the components of one array merge best in the cache if they are close in time.
    if (interleaved > 1) lanes = 1;
    while (lanes > 1 &&
           (loaded * lanes > MOST_LOADED_BYTES || cost * tc_least(lanes, 4) > MOST_UNROLLED_COST))
        lanes /= 2;
    variant->lanes = (uint8_t)lanes;
    variant->packs = streamed * lanes < BYTES_IN_FLIGHT && program->nsteps <= SHORT_PROGRAM ? 2 : 1;
    variant->whole = loop->extent[0] % lanes == 0;
    for (int i = 0; i < loop->noperands; i++)
        modes[i] = (uint8_t)tc_operand_mode(loop, &loop->operands[i], 0, lanes);
    demote_varying(program, loop, lanes, modes);
    variant->neighbours = tc_map_settle_modes(loop, modes);
    variant->has_edges = inner && !variant->neighbours;
    if (variant->has_edges) variant->packs = 1;
}

static void classify_reduction(const tc_program *program, const tc_loop *loop,
                               tc_gpu_variant *variant, uint8_t *modes) {
    tc_reduce_launch launch = tc_plan_reduction(loop);
    variant->lanes = TC_REDUCE_LANES;
    variant->whole = launch.whole;
    variant->columns = loop->columns;
    for (int i = 0; i < loop->noperands; i++)
        modes[i] = (uint8_t)tc_reduce_mode(&launch, loop, &loop->operands[i]);
    demote_varying(program, loop, TC_REDUCE_LANES, modes);
    if (!launch.straddles && !launch.plan.interleaves)
        tc_find_windows(program, loop, launch.packed_dim, variant);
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

int tc_gpu_classify(const tc_program *program, const tc_loop *loop, tc_gpu_variant *variant) {
    size_t nbytes =
        offsetof(tc_gpu_variant, operands) + loop->noperands * sizeof *variant->operands;
    memset(variant, 0, nbytes);
    variant->wide = !tc_loop_is_narrow(loop);
    variant->reduced_ndim = (uint8_t)loop->reduced_ndim;
    variant->kept_ndim = (uint8_t)(loop->ndim - loop->reduced_ndim);
    variant->noperands = (uint8_t)loop->noperands;
    classify_strides(loop, variant);
    uint8_t modes[TC_MAX_OPERANDS];
    if (program->form == TC_PROGRAM_MAP)
        classify_map(program, loop, variant, modes);
    else
        classify_reduction(program, loop, variant, modes);
    for (int i = 0; i < loop->noperands; i++)
        variant->operands[i].mode = modes[i];
    return (int)nbytes;
}

bool tc_gpu_improves(const tc_program *program, const tc_loop *loop) {
    tc_gpu_variant variant;
    tc_gpu_classify(program, loop, &variant);
    int64_t itemsize = tc_itemsize(loop->operands[0].dtype); // of the first argument
    if (variant.across) return program->nsteps > 2;          // a plain copy has tiles of its own
    if (program->form == TC_PROGRAM_MAP)
        return !variant.neighbours || (loop->ndim > 1 && loop->extent[0] * itemsize < VECTOR_BYTES);
    return !variant.whole || variant.wide || loop->ndim > 2 ||
           variant.operands[0].mode != TC_MODE_VECTOR || itemsize < 4;
}
