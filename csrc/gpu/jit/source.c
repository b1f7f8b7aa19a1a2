#include "gpu/jit/source.h"

#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "cuda/skeletons/plans.cuh"
#include "gpu/jit/statements.h"

// What a thread loads before it computes. A row kernel must make up for the time that it then
// spends at barriers.
enum { BYTES_AHEAD = 64, ROW_BYTES_AHEAD = 128 };

static const char *truth(bool value) { return value ? "true" : "false"; }

static void write_blank(const tc_writer *w) { fputc('\n', w->text); }

static tc_dtype reduced_dtype(const tc_program *program, const tc_step *step) {
    return program->steps[step->arg[0]].dtype;
}

static void write_includes(tc_writer *w) {
    const tc_program *program = w->program;
    tc_dtype_set used = 1u << TC_BOOL | 1u << TC_F32;
    bool has_higher = false;
    for (const tc_step *step = program->steps; step < program->steps + program->nsteps; step++) {
        used |= 1u << step->dtype;
        has_higher |= step->kind == TC_STEP_APPLY && tc_op_is_higher(step->op);
        if (tc_step_spans_row(step))
            used |= 1u << tc_dtype_reduced(TC_REDUCE_SUM, reduced_dtype(program, step));
    }
    if (has_higher)
        used |= 1u << TC_F64;
    else
        tc_write_line(w, "#define TC_WITHOUT_HIGHER");
    for (int dtype = 0; dtype < TC_DTYPE_COUNT; dtype++)
        if (!(used >> dtype & 1))
            tc_write_line(w, "#define TC_WITHOUT_%s", tc_dtypes[dtype].suffix);
    bool draws = tc_program_has(program, TC_STEP_DRAW);
    tc_write_line(w, "#include \"cuda/skeletons/%s.cuh\"", draws ? "draws" : "fused");
    tc_write_line(w, "#include \"cuda/skeletons/%s.cuh\"",
                  w->variant->has_edges                   ? "edges"
                  : w->variant->across                    ? "tiles"
                  : program->form == TC_PROGRAM_MAP       ? "map"
                  : w->variant->columns                   ? "columns"
                  : tc_program_has(program, TC_STEP_SCAN) ? "running"
                                                          : "rows");
}

static const char *reducer_of(const tc_step *step) {
    if (step->kind == TC_STEP_REDUCE) return tc_reduction_names[step->op];
    return step->op == TC_OP_add        ? "sum"
           : step->op == TC_OP_multiply ? "prod"
           : step->op == TC_OP_maximum  ? "max"
                                        : "min";
}

static void write_types(tc_writer *w) {
    const tc_gpu_variant *variant = w->variant;
    tc_write_line(w, "using namespace tc;");
    tc_write_line(w, "using Layout = Space<int%d_t, %d, %d, %d>;", variant->wide ? 64 : 32,
                  variant->nclasses, variant->reduced_ndim, variant->kept_ndim);
    tc_write_line(w, "using Operands = Slots<%d>;",
                  variant->noperands + tc_program_has(w->program, TC_STEP_GATHER));
    for (int i = 0; i < w->program->nsteps; i++) {
        const tc_step *step = &w->program->steps[i];
        if (!tc_step_spans_row(step)) continue;
        tc_dtype dtype = reduced_dtype(w->program, step);
        tc_dtype key = tc_dtype_is_half(dtype) ? TC_F32 : dtype;
        tc_write_line(
            w, "TC_DEFINE_ELEMENT(Element%d, %s, %s, %s, %s);", i, tc_dtypes[dtype].suffix,
            tc_dtypes[tc_dtype_reduced(TC_REDUCE_SUM, key)].suffix,
            tc_dtypes[tc_dtype_reduced(TC_REDUCE_SUM, dtype)].suffix, tc_dtypes[key].suffix);
        tc_write_line(w, "using Reducer%d = reduce_%s<Element%d>;", i, reducer_of(step), i);
    }
}

static void open_kernel(tc_writer *w) {
    int threads = (int)tc_greatest(TC_BLOCK, 1 << w->variant->shift);
    tc_write_line(w, "extern \"C\" __global__ void __launch_bounds__(%d)", threads);
    tc_write_line(w, TC_FUSED_KERNEL_NAME "(tc_%s_plan plan, const __grid_constant__ Layout space,",
                  w->variant->across                   ? "tile"
                  : w->program->form == TC_PROGRAM_MAP ? "map"
                                                       : "reduce");
    tc_write_line(w, "         const __grid_constant__ Operands slots) {");
    // The compiler then takes these for constants.
    if (w->program->form != TC_PROGRAM_MAP && !w->variant->whole)
        tc_write_line(w, "plan.interleaves = %d;", w->variant->interleaves);
    if (w->variant->length)
        tc_write_line(w, "plan.reduced_count = plan.chunk = %d;", w->variant->length);
}

static void write_scalars(tc_writer *w) {
    if (tc_program_has(w->program, TC_STEP_GATHER)) tc_write_line(w, "bool has_fault = false;");
    for (int i = 0; i < w->program->nsteps; i++)
        if (w->program->steps[i].kind == TC_STEP_SCALAR) tc_write_value(w, i);
}

// `result` is the STORE of the reduction's result, or NULL in a map.
static void write_members(tc_writer *w, const tc_step *result) {
    tc_write_line(w, "const Operands &slots;");
    tc_write_inputs(w, 0);
    write_blank(w);
    tc_write_line(w, "template <class Place> TC_DEVICE Inputs load(const Place &place) const {");
    tc_write_line(w, "Inputs in;");
    tc_write_loads(w, 0);
    tc_write_line(w, "return in;");
    tc_write_line(w, "}");
    write_blank(w);
    tc_write_line(w, "template <class Place>");
    tc_write_line(w, "TC_DEVICE auto evaluate(const Place &place, const Inputs &in) const {");
    write_scalars(w);
    tc_write_pack(w, 0);
    tc_write_fault(w);
    if (result) {
        const char *type = tc_step_suffix(result);
        tc_write_line(w, "return terms%d;", result->arg[0]);
        tc_write_line(w, "}");
        write_blank(w);
        tc_write_line(w, "TC_DEVICE void write(Layout::Position at, tc_%s result) const {", type);
        tc_write_line(w, "((tc_%s *)slots[%d].data)[at.of[%d]] = result;", type, result->operand,
                      tc_class_of(w, result));
    }
    tc_write_line(w, "}");
}

static void write_body(tc_writer *w, const char *name, const tc_step *result) {
    tc_write_line(w, "struct %s {", name);
    write_members(w, result);
    tc_write_line(w, "};");
    write_blank(w);
}

// The program as it is where each guard has its usual outcome.
static void write_inner_body(const tc_writer *whole) {
    tc_program program = *whole->program;
    bool holds[TC_MAX_STEPS];
    tc_inner_outcomes(&program, whole->variant, holds);
    for (tc_step *step = program.steps; step < program.steps + program.nsteps; step++) {
        if (step->guard != TC_UNGUARDED && holds[step->guard]) step->guard = TC_UNGUARDED;
        if (step->kind != TC_STEP_SELECT) continue;
        step->arg[0] = step->arg[holds[step->arg[0]] ? 1 : 2];
        step->kind = TC_STEP_APPLY;
        step->op = TC_OP_CAST;
        step->nargs = 1;
    }
    tc_writer w = {.text = whole->text, .program = &program, .variant = whole->variant};
    tc_phases_init(&w.phases, &program);
    tc_write_line(&w, "struct Inner {");
    write_members(&w, NULL);
    write_blank(&w);
    tc_write_line(&w, "template <class Place> TC_DEVICE auto is_inner(const Place &place) const {");
    tc_write_guards(&w, false);
    tc_write_line(&w, "auto all = outside(Guard<%d>{}, Unguarded{});", w.variant->lanes);
    for (int i = 0; i < program.nsteps; i++)
        if (program.steps[i].kind == TC_STEP_WITHIN && program.steps[i].guard == TC_UNGUARDED)
            tc_write_line(&w, "require(all, g%d, %s);", i, truth(holds[i]));
    tc_write_line(&w, "return all;");
    tc_write_line(&w, "}");
    tc_write_line(&w, "};");
    write_blank(&w);
}

static void write_with_edges(tc_writer *w) {
    const tc_gpu_variant *variant = w->variant;
    tc_gpu_variant one_lane = *variant;
    one_lane.lanes = 1;
    write_inner_body(w);
    w->variant = &one_lane;
    write_body(w, "Edge", NULL);
    w->variant = variant;
    open_kernel(w);
    tc_write_line(w, "map<%d, 1, %s>(plan, space, WithEdges<%d, Inner, Edge>{{slots}, {slots}});",
                  variant->lanes, truth(variant->whole), variant->lanes);
    tc_write_line(w, "}");
}

static void write_one_pass(tc_writer *w) {
    const tc_gpu_variant *variant = w->variant;
    const char *whole = truth(variant->whole);
    const tc_step *result = tc_program_result(w->program);
    write_body(w, "Body", result);
    open_kernel(w);
    if (variant->across)
        tc_write_line(w, "map_tiles<%d, %d>(plan, space, Body{slots});", variant->side,
                      variant->across);
    else if (!result)
        tc_write_line(w, "map<%d, %d, %s>(plan, space, Body{slots});", variant->lanes,
                      variant->packs, whole);
    else if (variant->columns)
        tc_write_line(w, "reduce_columns<Reducer%d, %s>(plan, space, Body{slots});", result->arg[0],
                      whole);
    else
        tc_write_line(w, "reduce_rows<Reducer%d, %d, %d, %s>(plan, space, %d, %s, Body{slots});",
                      result->arg[0], variant->packs, tc_packs_ahead(w, 0, BYTES_AHEAD), whole,
                      variant->shift, truth(variant->is_split));
    tc_write_line(w, "}");
}

static bool is_folded_in(const tc_writer *w, int index, int phase) {
    return w->program->steps[index].kind == TC_STEP_REDUCE && w->phases.of[index] == phase;
}

static void write_row_pass(tc_writer *w, int phase) {
    int packs = w->variant->packs, batch = tc_packs_ahead(w, phase, ROW_BYTES_AHEAD);
    tc_write_line(w, "{");
    tc_write_inputs(w, phase);
    tc_write_line(w, "TC_UNROLL for (int first = 0; first < %d; first += %d) {", packs, batch);
    tc_write_line(w, "Inputs loaded[%d];", batch);
    tc_write_line(w, "TC_UNROLL for (int pack = first; pack < first + %d; pack++) {", batch);
    tc_write_line(w, "[[maybe_unused]] const auto place = row.place(pack);");
    tc_write_line(w, "[[maybe_unused]] Inputs &in = loaded[pack - first];");
    tc_write_loads(w, phase);
    tc_write_line(w, "}");
    tc_write_line(w, "TC_UNROLL for (int pack = first; pack < first + %d; pack++) {", batch);
    tc_write_line(w, "if (!row.has(pack)) continue;");
    tc_write_line(w, "[[maybe_unused]] const auto place = row.place(pack);");
    tc_write_line(w, "[[maybe_unused]] const Inputs &in = loaded[pack - first];");
    tc_write_pack(w, phase);
    for (int i = 0; i < w->program->nsteps; i++)
        if (is_folded_in(w, i, phase))
            tc_write_line(w, "parts%d[pack] = row.fold<Reducer%d>(pack, terms%d);", i, i, i);
    tc_write_line(w, "}");
    tc_write_line(w, "}");
    tc_write_line(w, "}");
}

static void write_row_phase(tc_writer *w, int phase) {
    const tc_step *steps = w->program->steps;
    bool has_pass = false;
    write_blank(w);
    for (int i = 0; i < w->program->nsteps; i++) {
        if (w->phases.of[i] != phase) continue;
        const char *type = tc_step_suffix(&steps[i]);
        has_pass |= steps[i].kind == TC_STEP_REDUCE || tc_step_is_per_element(&steps[i]);
        if (steps[i].kind == TC_STEP_REDUCE)
            tc_write_line(w, "Reducer%d::State parts%d[%d] = {};", i, i, w->variant->packs);
        else if (tc_value_is_kept(w, i))
            tc_write_line(w, "tc_%s kept%d[%d][TC_REDUCE_LANES] = {};", type, i, w->variant->packs);
        else if (steps[i].per_row)
            tc_write_value(w, i);
    }
    if (has_pass) write_row_pass(w, phase);
    for (int i = 0; i < w->program->nsteps; i++) {
        if (steps[i].kind != TC_STEP_SCAN || w->phases.of[i] != phase) continue;
        tc_write_line(w, "RunningTotal<Reducer%d> total%d;", i, i);
        tc_write_line(w, "TC_UNROLL for (auto &pack : kept%d) total%d.add(row, pack);", i, i);
    }
    for (int i = 0; i < w->program->nsteps; i++)
        if (is_folded_in(w, i, phase))
            tc_write_line(w, "tc_%s v%d = row.reduce<Reducer%d, %d>(parts%d, %s);",
                          tc_step_suffix(&steps[i]), i, i, i, i,
                          steps[i].op == TC_REDUCE_MEAN ? "plan.reduced_count" : "0");
}

static void write_rows(tc_writer *w) {
    open_kernel(w);
    tc_write_line(w, "const Row<Layout, %s> row(plan, space, %d, false);", truth(w->variant->whole),
                  w->variant->shift);
    tc_write_line(w, "const RowPlace<decltype(row)> place = {row};");
    tc_write_line(w, "constexpr int lane = 0;");
    write_scalars(w);
    tc_write_guards(w, true);
    tc_write_line(w, "await_predecessor();");
    for (int phase = 0; phase < w->phases.count; phase++)
        write_row_phase(w, phase);
    for (int i = 0; i < w->program->nsteps; i++) {
        const tc_step *step = &w->program->steps[i];
        if (step->kind != TC_STEP_STORE || !step->per_row) continue;
        // The row's other threads must have loaded the old value.
        if (tc_operand_is_loaded(w->program, step->operand)) tc_write_line(w, "__syncthreads();");
        tc_write_line(w, "store_per_row(slots[%d], row, %d, v%d);", step->operand,
                      tc_class_of(w, step), step->arg[0]);
    }
    tc_write_fault(w);
    tc_write_line(w, "}");
}

void tc_write_kernel(FILE *text, const tc_program *program, const tc_gpu_variant *variant) {
    tc_writer w = {.text = text, .program = program, .variant = variant};
    tc_phases_init(&w.phases, program);
    write_includes(&w);
    write_blank(&w);
    write_types(&w);
    write_blank(&w);
    if (program->form == TC_PROGRAM_ROWS)
        write_rows(&w);
    else if (variant->has_edges)
        write_with_edges(&w);
    else
        write_one_pass(&w);
}
