// No value is declared const. NVRTC would try to evaluate it through those of its arguments, once
// for each path, which takes a time exponential in the depth of a program.
#include "gpu/jit/statements.h"

#include <stdarg.h>

#include "core/basics/dtype.h"
#include "core/basics/status.h"
#include "cuda/skeletons/plans.cuh"
#include "gpu/jit/windows.h"

static const char *const mode_names[] = {
    [TC_MODE_SCALAR] = "TC_MODE_SCALAR",  [TC_MODE_VECTOR] = "TC_MODE_VECTOR",
    [TC_MODE_REPEAT] = "TC_MODE_REPEAT",  [TC_MODE_STRIDED] = "TC_MODE_STRIDED",
    [TC_MODE_ACROSS] = "TC_MODE_STRIDED", // for all but its unguarded loads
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

static const char *mode_of(const tc_writer *w, const tc_step *step) {
    return mode_names[step->per_row ? TC_MODE_STRIDED : w->variant->operands[step->operand].mode];
}

static int lanes_of(const tc_writer *w, const tc_step *step) {
    return step->per_row ? 1 : w->variant->lanes;
}

static int window_of(const tc_writer *w, const tc_step *step) {
    return tc_may_use_window(step) ? w->variant->operands[step->operand].window : 0;
}

static tc_text guard_of(const tc_step *step) {
    tc_text name = {"Unguarded{}"};
    if (step->guard != TC_UNGUARDED) snprintf(name.text, sizeof name.text, "g%d", step->guard);
    return name;
}

void tc_write_guards(tc_writer *w, bool per_row) {
    for (int i = 0; i < w->program->nsteps; i++) {
        const tc_step *step = &w->program->steps[i];
        if (!tc_step_is_guard(step) || (per_row && !step->per_row)) continue;
        if (step->kind == TC_STEP_OUTSIDE)
            tc_write_line(w, "auto g%d = outside(g%d, %s);", i, step->arg[0], guard_of(step).text);
        else
            tc_write_line(w, "auto g%d = within<%d>(slots[%d], %s, place, %d, %s);", i,
                          per_row ? 1 : w->variant->lanes, step->operand,
                          mode_names[w->variant->operands[step->operand].mode],
                          tc_class_of(w, step), guard_of(step).text);
    }
}

void tc_write_fault(tc_writer *w) {
    int slot = w->variant->noperands;
    if (tc_program_has(w->program, TC_STEP_GATHER))
        tc_write_line(w, "if (has_fault) *(int *)slots[%d].data = slots[%d].mode;", slot, slot);
}

static void write_operator(tc_writer *w, int index) {
    const tc_step *step = &w->program->steps[index];
    const tc_step *last = &w->program->steps[step->arg[step->nargs - 1]];
    const char *type = tc_step_suffix(step);
    char call[96], check[32] = "";
    int length = step->op == TC_OP_CAST ? sprintf(call, "tc_%s_from", type)
                                        : sprintf(call, "tc_%s", tc_ops[step->op].name);
    length += sprintf(call + length, "_%s(v%d", tc_step_suffix(last), step->arg[0]);
    for (int k = 1; k < step->nargs; k++)
        length += sprintf(call + length, ", v%d", step->arg[k]);
    // A dear function is worth a branch. Zeros, which a guard loads, can be its slowest case.
    if (step->guard != TC_UNGUARDED && tc_op_cost(step->op, last->dtype) > 4)
        sprintf(check, "!g%d[lane] ? tc_%s{} : ", step->guard, type);
    // Rounding to a half type hides a value well enough.
    if (tc_op_is_exact(step->op, last->dtype) || tc_dtype_is_half(step->dtype))
        tc_write_line(w, "tc_%s v%d = %s%s);", type, index, check, call);
    else
        tc_write_line(w, "tc_%s v%d = %sfence(%s), slots[0].mode);", type, index, check, call);
}

// What a step keeps from one lane of a pack to the next.
static void write_state(tc_writer *w, int index) {
    const tc_step *step = &w->program->steps[index];
    if (step->kind == TC_STEP_GATHER)
        tc_write_line(w, "Gather<tc_%s, %d> gather%d;", tc_step_suffix(step), lanes_of(w, step),
                      index);
    if (step->kind == TC_STEP_DRAW)
        tc_write_line(w, "Draw<tc_distribution(%d), tc_%s, %d> draw%d;", step->op,
                      tc_step_suffix(step), lanes_of(w, step), index);
}

static tc_text load_of(const tc_writer *w, const tc_step *step) {
    tc_text call;
    bool is_guarded = step->guard != TC_UNGUARDED;
    if (w->variant->operands[step->operand].mode == TC_MODE_ACROSS && !is_guarded)
        snprintf(call.text, sizeof call.text, "load_across<tc_%s>(slots[%d], place, %d)",
                 tc_step_suffix(step), step->operand, tc_class_of(w, step));
    else
        snprintf(call.text, sizeof call.text,
                 "tc::load<tc_%s, %d>(slots[%d], %s, place, %d%s%.12s)", tc_step_suffix(step),
                 lanes_of(w, step), step->operand, mode_of(w, step), tc_class_of(w, step),
                 is_guarded ? ", " : "", is_guarded ? guard_of(step).text : "");
    return call;
}

static void write_draw(tc_writer *w, int index) {
    const tc_step *step = &w->program->steps[index];
    bool is_float = tc_dtype_is(step->dtype, TC_KIND_FLOAT);
    tc_write_line(w, "tc_%s v%d = %s(draw%d(&slots[%d], %s, %s, place, %d, lane)%s);",
                  tc_step_suffix(step), index, is_float ? "fence" : "", index, step->operand,
                  mode_of(w, step), mode_names[w->variant->operands[step->operand + 1].mode],
                  tc_class_of(w, step), is_float ? ", slots[0].mode" : "");
}

void tc_write_value(tc_writer *w, int index) {
    const tc_step *step = &w->program->steps[index];
    const char *type = tc_step_suffix(step);
    const int16_t *arg = step->arg;
    if (step->per_row) write_state(w, index);
    switch (step->kind) {
    case TC_STEP_SCALAR:
        tc_write_line(w, "tc_%s v%d = scalar_of<tc_%s>(slots[%d]);", type, index, type,
                      step->operand);
        break;
    case TC_STEP_LOAD:
        if (step->per_row)
            tc_write_line(w, "tc_%s v%d = %s[0];", type, index, load_of(w, step).text);
        else if (window_of(w, step))
            tc_write_line(w, "tc_%s v%d = in.window%d[lane + %d];", type, index, window_of(w, step),
                          w->variant->operands[step->operand].shift);
        else
            tc_write_line(w, "tc_%s v%d = in.v%d[lane];", type, index, index);
        break;
    case TC_STEP_INDEX:
        tc_write_line(w, "tc_i64 v%d = index_at(slots[%d], place, %d, lane);", index, step->operand,
                      tc_class_of(w, step));
        break;
    case TC_STEP_DRAW: write_draw(w, index); break;
    case TC_STEP_APPLY: write_operator(w, index); break;
    case TC_STEP_SELECT:
        tc_write_line(w, "tc_%s v%d = g%d[lane] ? v%d : v%d;", type, index, arg[0], arg[1], arg[2]);
        break;
    case TC_STEP_LOCATE:
        if (step->nargs == 1)
            tc_write_line(w, "Location v%d = locate(slots[%d], v%d);", index, step->operand,
                          arg[0]);
        else
            tc_write_line(w, "Location v%d = locate(slots[%d], v%d, v%d);", index, step->operand,
                          arg[0], arg[1]);
        break;
    case TC_STEP_GATHER:
        tc_write_line(
            w, "tc_%s v%d = gather%d(slots[%d], %s, place, %d, lane, v%d, %s[lane], has_fault);",
            type, index, index, step->operand, mode_of(w, step), tc_class_of(w, step), arg[0],
            guard_of(step).text);
        break;
    default: break;
    }
}

// Whether the step is of this kind, and does its work on elements in this phase.
static bool runs(const tc_writer *w, int index, tc_step_kind kind, int phase) {
    const tc_step *step = &w->program->steps[index];
    return step->kind == kind && w->phases.of[index] == phase &&
           (kind == TC_STEP_REDUCE || tc_step_is_per_element(step));
}

// How many elements the step adds to the phase's Inputs. The first load from a window adds it all.
static int loaded_by(const tc_writer *w, int index, int phase) {
    if (!runs(w, index, TC_STEP_LOAD, phase)) return 0;
    int window = window_of(w, &w->program->steps[index]);
    for (int i = 0; window && i < index; i++)
        if (runs(w, i, TC_STEP_LOAD, phase) && window_of(w, &w->program->steps[i]) == window)
            return 0;
    return window ? tc_window_length(w->variant, window) : w->variant->lanes;
}

bool tc_value_is_kept(const tc_writer *w, int index) {
    uint64_t uses = w->phases.used_in[index];
    const tc_step *step = &w->program->steps[index];
    return tc_step_is_per_element(step) && (step->kind == TC_STEP_SCAN || (uses & (uses - 1)) != 0);
}

int tc_packs_ahead(const tc_writer *w, int phase, int nbytes) {
    int per_pack = 0, packs = 1;
    for (int i = 0; i < w->program->nsteps; i++) {
        const tc_step *step = &w->program->steps[i];
        if (w->variant->operands[step->operand].is_streamed)
            per_pack += loaded_by(w, i, phase) * tc_itemsize(step->dtype);
    }
    while (per_pack > 0 && packs * per_pack < nbytes && packs < w->variant->packs)
        packs *= 2;
    return packs;
}

void tc_write_inputs(tc_writer *w, int phase) {
    tc_write_line(w, "struct Inputs {");
    for (int i = 0; i < w->program->nsteps; i++) {
        const tc_step *step = &w->program->steps[i];
        int count = loaded_by(w, i, phase), window = window_of(w, step);
        if (count && window)
            tc_write_line(w, "Window<tc_%s, %d> window%d;", tc_step_suffix(step), count, window);
        else if (count)
            tc_write_line(w, "Pack<tc_%s, %d> v%d;", tc_step_suffix(step), count, i);
    }
    tc_write_line(w, "};");
}

static void write_load(tc_writer *w, int index) {
    const tc_step *step = &w->program->steps[index];
    int window = window_of(w, step);
    if (window)
        tc_write_line(w, "in.window%d.load(slots[%d], %s, place, %d);", window, window - 1,
                      mode_names[w->variant->operands[window - 1].mode], tc_class_of(w, step));
    else
        tc_write_line(w, "in.v%d = %s;", index, load_of(w, step).text);
}

void tc_write_loads(tc_writer *w, int phase) {
    tc_write_guards(w, false);
    // A transposed load ends at a barrier, so the others go first.
    for (int is_across = 0; is_across < 2; is_across++)
        for (int i = 0; i < w->program->nsteps; i++) {
            const tc_step *step = &w->program->steps[i];
            if (loaded_by(w, i, phase) &&
                (w->variant->operands[step->operand].mode == TC_MODE_ACROSS) == is_across)
                write_load(w, i);
        }
}

static void write_lane(tc_writer *w, int phase) {
    for (int i = 0; i < w->program->nsteps; i++) {
        const tc_step *step = &w->program->steps[i];
        if (runs(w, i, step->kind, phase)) tc_write_value(w, i);
        if (runs(w, i, TC_STEP_REDUCE, phase))
            tc_write_line(w, "terms%d.set(lane, v%d);", i, step->arg[0]);
        if (runs(w, i, TC_STEP_SCAN, phase))
            tc_write_line(w, "kept%d[pack][lane] = v%d;", i, step->arg[0]);
        if (runs(w, i, TC_STEP_STORE, phase))
            tc_write_line(w, "out%d.set(lane, v%d);", i, step->arg[0]);
        if (!tc_value_is_kept(w, i) || !(w->phases.used_in[i] >> phase & 1)) continue;
        if (w->phases.of[i] == phase)
            tc_write_line(w, "kept%d[pack][lane] = v%d;", i, i);
        else
            tc_write_line(w, "tc_%s v%d = kept%d[pack][lane];", tc_step_suffix(step), i, i);
    }
}

void tc_write_pack(tc_writer *w, int phase) {
    const tc_step *steps = w->program->steps;
    int lanes = w->variant->lanes;
    tc_write_guards(w, false);
    for (int i = 0; i < w->program->nsteps; i++) {
        if (runs(w, i, TC_STEP_REDUCE, phase))
            tc_write_line(w, "Pack<tc_%s, %d, false> terms%d;",
                          tc_step_suffix(&steps[steps[i].arg[0]]), lanes, i);
        if (runs(w, i, TC_STEP_STORE, phase))
            tc_write_line(w, "Pack<tc_%s, %d> out%d = {};", tc_step_suffix(&steps[i]), lanes, i);
        if (runs(w, i, steps[i].kind, phase)) write_state(w, i);
    }
    tc_write_line(w, "TC_UNROLL for (int lane = 0; lane < %d; lane++) {", lanes);
    write_lane(w, phase);
    tc_write_line(w, "}");
    for (int i = 0; i < w->program->nsteps; i++)
        if (runs(w, i, TC_STEP_STORE, phase))
            tc_write_line(w, "store(slots[%d], %s, place, %d, out%d);", steps[i].operand,
                          mode_of(w, &steps[i]), tc_class_of(w, &steps[i]), i);
}
