#include "gpu/jit/statements.h"

#include <stdarg.h>

#include "core/basics/dtype.h"
#include "cuda/skeletons/plans.cuh"

static const char *const mode_names[] = {
    [TC_MODE_VECTOR] = "TC_MODE_VECTOR",
    [TC_MODE_REPEAT] = "TC_MODE_REPEAT",
    [TC_MODE_STRIDED] = "TC_MODE_STRIDED",
};

void tc_write_line(tc_writer *w, const char *format, ...) {
    size_t length = strlen(format);
    w->depth -= format[0] == '}';
    fprintf(w->text, "%*s", 4 * w->depth, "");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(w->text, format, arguments);
    va_end(arguments);
    fputc('\n', w->text);
    w->depth += format[length - 1] == '{';
}

void tc_write_value(tc_writer *w, int index) {
    const tc_step *step = &w->program->steps[index];
    const char *type = tc_step_suffix(step);
    if (step->kind == TC_STEP_SCALAR) {
        tc_write_line(w, "const tc_%s v%d = scalar_of<tc_%s>(slots[%d]);", type, index, type,
                      step->arg[0]);
        return;
    }
    int arity = tc_ops[step->op].arity;
    const tc_step *last = &w->program->steps[step->arg[arity - 1]];
    char call[96];
    int length = step->op == TC_OP_CAST ? sprintf(call, "tc_%s_from", type)
                                        : sprintf(call, "tc_%s", tc_ops[step->op].name);
    length += sprintf(call + length, "_%s(v%d", tc_step_suffix(last), step->arg[0]);
    for (int k = 1; k < arity; k++)
        length += sprintf(call + length, ", v%d", step->arg[k]);
    // Rounding to a half type hides a value well enough.
    if (tc_op_is_exact(step->op, last->dtype) || tc_dtype_is_half(step->dtype))
        tc_write_line(w, "const tc_%s v%d = %s);", type, index, call);
    else
        tc_write_line(w, "const tc_%s v%d = fence(%s), slots[0].mode);", type, index, call);
}

// Whether the step is of this kind, and does its work on elements in this phase.
static bool runs(const tc_writer *w, int index, tc_step_kind kind, int phase) {
    const tc_step *step = &w->program->steps[index];
    return step->kind == kind && w->phases.of[index] == phase &&
           (kind == TC_STEP_REDUCE || tc_step_is_per_element(step));
}

bool tc_value_is_kept(const tc_writer *w, int index) {
    uint64_t uses = w->phases.used_in[index];
    return tc_step_is_per_element(&w->program->steps[index]) && (uses & (uses - 1)) != 0;
}

int tc_packs_ahead(const tc_writer *w, int phase, int nbytes) {
    int per_pack = 0, packs = 1;
    for (int i = 0; i < w->program->nsteps; i++) {
        const tc_step *step = &w->program->steps[i];
        if (runs(w, i, TC_STEP_LOAD, phase) && w->variant->is_streamed[step->arg[0]])
            per_pack += w->variant->lanes * tc_itemsize(step->dtype);
    }
    while (per_pack > 0 && packs * per_pack < nbytes && packs < w->variant->packs)
        packs *= 2;
    return packs;
}

void tc_write_inputs(tc_writer *w, int phase) {
    tc_write_line(w, "struct Inputs {");
    for (int i = 0; i < w->program->nsteps; i++) {
        if (!runs(w, i, TC_STEP_LOAD, phase)) continue;
        tc_write_line(w, "Pack<tc_%s, %d> v%d;", tc_step_suffix(&w->program->steps[i]),
                      w->variant->lanes, i);
    }
    tc_write_line(w, "};");
}

void tc_write_loads(tc_writer *w, int phase) {
    for (int i = 0; i < w->program->nsteps; i++) {
        if (!runs(w, i, TC_STEP_LOAD, phase)) continue;
        const tc_step *step = &w->program->steps[i];
        int operand = step->arg[0];
        tc_write_line(w, "in.v%d = tc::load<tc_%s, %d>(slots[%d], %s, place, %d);", i,
                      tc_step_suffix(step), w->variant->lanes, operand,
                      mode_names[w->variant->mode[operand]], w->variant->stride_class[operand]);
    }
}

static void write_lane(tc_writer *w, int phase) {
    for (int i = 0; i < w->program->nsteps; i++) {
        const tc_step *step = &w->program->steps[i];
        const char *type = tc_step_suffix(step);
        if (runs(w, i, TC_STEP_LOAD, phase))
            tc_write_line(w, "const tc_%s v%d = in.v%d[lane];", type, i, i);
        if (runs(w, i, TC_STEP_APPLY, phase)) tc_write_value(w, i);
        if (runs(w, i, TC_STEP_REDUCE, phase))
            tc_write_line(w, "terms%d.set(lane, v%d);", i, step->arg[0]);
        if (runs(w, i, TC_STEP_STORE, phase))
            tc_write_line(w, "out%d.set(lane, v%d);", i, step->arg[1]);
        if (!tc_value_is_kept(w, i) || !(w->phases.used_in[i] >> phase & 1)) continue;
        if (w->phases.of[i] == phase)
            tc_write_line(w, "kept%d[pack][lane] = v%d;", i, i);
        else
            tc_write_line(w, "const tc_%s v%d = kept%d[pack][lane];", type, i, i);
    }
}

void tc_write_pack(tc_writer *w, int phase) {
    const tc_step *steps = w->program->steps;
    int lanes = w->variant->lanes;
    for (int i = 0; i < w->program->nsteps; i++) {
        if (runs(w, i, TC_STEP_REDUCE, phase))
            tc_write_line(w, "Pack<tc_%s, %d, false> terms%d;",
                          tc_step_suffix(&steps[steps[i].arg[0]]), lanes, i);
        if (runs(w, i, TC_STEP_STORE, phase))
            tc_write_line(w, "Pack<tc_%s, %d> out%d = {};", tc_step_suffix(&steps[i]), lanes, i);
    }
    tc_write_line(w, "TC_UNROLL for (int lane = 0; lane < %d; lane++) {", lanes);
    write_lane(w, phase);
    tc_write_line(w, "}");
    for (int i = 0; i < w->program->nsteps; i++) {
        if (!runs(w, i, TC_STEP_STORE, phase)) continue;
        int operand = steps[i].arg[0];
        tc_write_line(w, "store(slots[%d], %s, place, %d, out%d);", operand,
                      mode_names[w->variant->mode[operand]], w->variant->stride_class[operand], i);
    }
}
