#include "fusion/emit.h"

typedef struct {
    const tc_group *group;
    tc_kernel_call *call;
} writer;

static int add_operand(const writer *w, tc_dtype dtype, tc_view view) {
    tc_loop *loop = &w->call->loop;
    tc_operand *operand = &loop->operands[loop->noperands];
    operand->dtype = dtype;
    operand->is_scalar = operand->is_index = false;
    operand->array = operand->base = NULL;
    operand->offset = view.offset;
    for (int axis = 0; axis < loop->ndim; axis++)
        operand->stride[axis] = tc_view_stride(view, axis);
    w->call->storages[loop->noperands] = NULL;
    w->call->is_written[loop->noperands] = false;
    return loop->noperands++;
}

static int add_scalar(const writer *w, const tc_node_operand *x) {
    int number = add_operand(w, x->dtype, (tc_view){0});
    w->call->loop.operands[number].is_scalar = true;
    w->call->loop.operands[number].scalar = x->scalar;
    return number;
}

static int add_index(const writer *w, tc_view view, int64_t word) {
    int number = add_operand(w, TC_U8, view);
    w->call->loop.operands[number].is_index = true;
    w->call->loop.operands[number].words[0] = word;
    return number;
}

static int add_array(const writer *w, const tc_node_operand *x, tc_view view) {
    int number = add_operand(w, x->dtype, view);
    w->call->loop.operands[number].array = w->call->storages[number] = x->storage;
    return number;
}

// The operand just added, unless there is an equal one. A view that is loaded and stored must be
// one operand.
static int or_earlier(const writer *w, int number) {
    tc_loop *loop = &w->call->loop;
    const tc_operand *added = &loop->operands[number];
    for (int i = 0; i < number; i++) {
        const tc_operand *other = &loop->operands[i];
        if (w->call->storages[i] == w->call->storages[number] && other->offset == added->offset &&
            other->is_index == added->is_index && other->dtype == added->dtype &&
            (!added->is_index || other->words[0] == added->words[0]) &&
            tc_dims_equal(other->stride, added->stride, loop->ndim)) {
            loop->noperands--;
            return i;
        }
    }
    return number;
}

static int add_draw(const writer *w, const tc_term *term) {
    const tc_node_operand *position = &term->node->operands[1], *key = position + 1,
                          *limit = key + 1;
    int number = add_index(w, term->view, limit->words[0]);
    if (position->storage)
        add_array(w, position, (tc_view){.offset = position->offset});
    else
        add_scalar(w, position);
    add_scalar(w, key);
    return number;
}

// -1 if the term has none.
static int operand_of(const writer *w, const tc_term *term) {
    switch (term->kind) {
    case TC_STEP_SCALAR:
    case TC_STEP_LOCATE: return add_scalar(w, term->operand);
    case TC_STEP_LOAD:
    case TC_STEP_STORE: return or_earlier(w, add_array(w, term->operand, term->view));
    case TC_STEP_GATHER: return add_array(w, term->operand, term->view);
    case TC_STEP_INDEX: return add_index(w, term->view, 0);
    case TC_STEP_WITHIN: return or_earlier(w, add_index(w, term->view, term->bound));
    case TC_STEP_DRAW: return add_draw(w, term);
    default: return -1;
    }
}

static bool is_per_row(const writer *w, const tc_step *step, int operand) {
    const tc_step *steps = w->call->program.steps;
    if (step->kind == TC_STEP_REDUCE) return true;
    if (w->group->form == TC_PROGRAM_REDUCE)
        return step->kind == TC_STEP_STORE && steps[step->arg[0]].kind == TC_STEP_REDUCE;
    if (w->group->form == TC_PROGRAM_MAP || step->kind == TC_STEP_SCALAR ||
        step->kind == TC_STEP_SCAN)
        return false;
    if (operand >= 0 && w->call->loop.operands[operand].stride[w->group->row_axis] != 0)
        return false;
    for (int i = 0; i < step->nargs; i++)
        if (!steps[step->arg[i]].per_row && steps[step->arg[i]].kind != TC_STEP_SCALAR)
            return false;
    return step->guard == TC_UNGUARDED || steps[step->guard].per_row;
}

static int16_t emit(const writer *w, tc_term *term) {
    while (term->kind == TC_TERM_COPY)
        term = term->args[0];
    if (term->step) return (int16_t)(term->step - 1);
    int16_t guard = (int16_t)(term->guard ? emit(w, term->guard) : TC_UNGUARDED),
            args[TC_MAX_ARITY] = {0};
    for (int i = 0; i < term->nargs; i++)
        args[i] = emit(w, term->args[i]);
    int operand = operand_of(w, term);
    // In place, since copying a step just built from bytes stalls the processor.
    tc_program *program = &w->call->program;
    tc_step *step = &program->steps[program->nsteps];
    step->kind = term->kind;
    step->op = term->op;
    step->dtype = term->dtype;
    step->operand = operand < 0 ? 0 : (uint8_t)operand;
    step->nargs = term->nargs;
    step->guard = guard;
    for (int i = 0; i < TC_MAX_ARITY; i++)
        step->arg[i] = args[i];
    step->per_row = is_per_row(w, step, operand);
    if (term->kind == TC_STEP_STORE) w->call->is_written[operand] = true;
    term->step = ++program->nsteps;
    return (int16_t)(term->step - 1);
}

void tc_emit(const tc_group *group, tc_kernel_call *out) {
    const writer w = {group, out};
    tc_loop *loop = &out->loop;
    out->program.form = group->form;
    out->program.nsteps = 0;
    loop->ndim = group->ndim;
    loop->noperands = 0;
    tc_dims_copy(loop->extent, group->shape, group->ndim);
    for (tc_term *store = group->stores; store; store = store->next)
        emit(&w, store->args[0]);
    int16_t last = 0;
    for (tc_term *store = group->stores; store; store = store->next)
        last = emit(&w, store);

    // The root's store is the last, and decides the order.
    const int64_t *leader = loop->operands[out->program.steps[last].operand].stride;
    if (group->row_axis >= 0) {
        tc_loop_arrange_reduction(loop, leader, 1u << group->row_axis, false);
        loop->columns = false;
    } else if (group->form == TC_PROGRAM_REDUCE) {
        tc_node_arrange_loop(group->root, loop);
    } else {
        tc_loop_arrange_map(loop, leader);
    }
}
