#include "fusion/terms.h"

#include "core/basics/scalar_cast.h"
#include "fusion/cost.h"
#include "fusion/survey.h"

// One match on its way to being answered.
typedef struct {
    tc_plan *plan;
    const tc_facts *facts;
    tc_group *group;
    const tc_overlap *overlap;
    tc_term *guard;
    tc_box box;
    tc_term *scalars[TC_MAX_QUEUED_OPERANDS]; // which the matches of a group share
} site;

static tc_term *new_term(const site *at, int kind, tc_dtype dtype) {
    tc_term *term = tc_plan_take(at->plan, sizeof *term);
    term->kind = (uint8_t)kind;
    term->dtype = dtype;
    term->op = term->nargs = 0;
    term->step = 0;
    term->group = at->group->number;
    term->guard = at->guard;
    term->box = at->box;
    at->group->nsteps++;
    return term;
}

static tc_term *new_operand(const site *at, int kind, const tc_node_operand *x, tc_view view) {
    tc_term *term = new_term(at, kind, x->dtype);
    term->operand = x;
    term->view = view;
    at->group->noperands++;
    return term;
}

static tc_term *become(tc_term *term, int kind, int op, int nargs, tc_term *const *args) {
    term->kind = (uint8_t)kind;
    term->op = (uint8_t)op;
    term->nargs = (uint8_t)nargs;
    for (int i = 0; i < nargs; i++)
        term->args[i] = args[i];
    return term;
}

static tc_term *apply(const site *at, tc_op op, tc_dtype dtype, tc_term *a, tc_term *b) {
    if (op == TC_OP_CAST && a->dtype == dtype) return a;
    return become(new_term(at, 0, dtype), TC_STEP_APPLY, op, b ? 2 : 1, (tc_term *[]){a, b});
}

static tc_term *scalar(const site *at, const tc_node_operand *x) {
    tc_term *term = new_operand(at, TC_STEP_SCALAR, x, (tc_view){0});
    term->guard = NULL;
    return term;
}

static tc_term *constant(const site *at, tc_dtype dtype, int64_t value) {
    tc_node_operand *x = tc_plan_take(at->plan, offsetof(tc_node_operand, stride));
    x->dtype = dtype;
    x->scalar = tc_scalar_cast((tc_scalar){.as_i64 = value}, TC_I64, dtype);
    return scalar(at, x);
}

void tc_require_memory(tc_notes *notes, const tc_group *group, tc_ending why) {
    notes->must_store = true;
    notes->shadow = NULL;
    notes->stored_bytes = 0;
    if (group->number < notes->loaded_in) return;
    notes->loaded_in = group->number;
    notes->ending = why;
}

static tc_term *demand(const site *at, const tc_node_operand *x, tc_view view) {
    tc_notes *notes = tc_notes_of(x);
    for (tc_term *term = notes->demands; term; term = term->next)
        if (term->group == at->group->number && term->guard == at->guard &&
            term->dtype == x->dtype && tc_views_equal(term->view, view))
            return term;
    if (notes->ndemands == TC_MAX_DEMANDS) {
        for (; notes->demands; notes->demands = notes->demands->next)
            tc_require_memory(notes, at->plan->groups[notes->demands->group], TC_END_COST);
        notes->ndemands = 0;
    }
    tc_term *term = new_operand(at, TC_STEP_LOAD, x, view);
    term->next = notes->demands;
    notes->ndemands++;
    return notes->demands = term;
}

static site everywhere(tc_plan *plan, tc_group *group) {
    return (site){.plan = plan, .group = group, .box = {tc_zeros, group->shape}};
}

tc_term *tc_term_new_load(tc_plan *plan, tc_group *group, const tc_node_operand *x, tc_view view) {
    site at = everywhere(plan, group);
    return new_operand(&at, TC_STEP_LOAD, x, view);
}

tc_term *tc_term_demand(tc_plan *plan, tc_group *group, const tc_node_operand *x, tc_view view) {
    site at = everywhere(plan, group);
    return demand(&at, x, view);
}

void tc_term_store(tc_plan *plan, tc_group *group, const tc_node *node, tc_view view,
                   tc_term *value) {
    tc_term *store = tc_term_new_load(plan, group, node->operands, view);
    become(store, TC_STEP_STORE, 0, 1, &value);
    store->node = node;
    store->next = group->stores;
    group->stores = store;
}

int tc_count_views(const tc_facts *facts, const tc_group *group) {
    return facts->node->kind == TC_NODE_REDUCE && tc_is_spelled_out(facts, group->parts)
               ? (int)facts->node->shape[tc_reduced_axis(facts->node)]
               : 1;
}

tc_view tc_input_view(tc_plan *plan, const tc_facts *facts, const tc_group *group, int row_axis,
                      const tc_overlap *overlap, const tc_node_operand *x, int which) {
    const tc_node *node = facts->node;
    if (overlap->is_identity) return tc_view_of(node, x);
    int64_t *stride = tc_plan_take(plan, (group->ndim + 1) * sizeof *stride);
    tc_view view = tc_compose(overlap, node, x, stride);
    if (node->kind != TC_NODE_REDUCE) return view;
    int64_t along = x->stride[tc_reduced_axis(node)];
    view.offset += which * along * tc_itemsize(x->dtype);
    if (tc_count_views(facts, group) > 1) return view;
    if (row_axis == view.ndim) view.ndim++;
    stride[row_axis] = along;
    return view;
}

int tc_most_steps(const tc_facts *facts, const tc_group *group, const tc_overlap *overlap) {
    int views = tc_count_views(facts, group);
    int own = views > 1
                  ? 3 * views + 8
                  : (facts->node->kind == TC_NODE_GATHER ? 4 : 2) * facts->node->noperands + 2;
    return own + (overlap->relation == TC_PARTLY ? 2 * overlap->ndim + 4 : 0);
}

static tc_view view_of_input(const site *at, int i, int which) {
    return tc_input_view(at->plan, at->facts, at->group, at->group->row_axis, at->overlap,
                         &at->facts->node->operands[i], which);
}

static tc_term *input(site *at, int i, int which) {
    const tc_node_operand *x = &at->facts->node->operands[i];
    if (x->storage) return demand(at, x, view_of_input(at, i, which));
    if (!at->scalars[i] || at->scalars[i]->group != at->group->number)
        at->scalars[i] = scalar(at, x);
    return at->scalars[i];
}

// In the order of TC_SHORT_REDUCTION.
static tc_term *spell_out(site *at, int count) {
    static const tc_op ops[TC_REDUCE_COUNT] = {
        [TC_REDUCE_SUM] = TC_OP_add,       [TC_REDUCE_MEAN] = TC_OP_add,
        [TC_REDUCE_PROD] = TC_OP_multiply, [TC_REDUCE_MIN] = TC_OP_minimum,
        [TC_REDUCE_MAX] = TC_OP_maximum,
    };
    const tc_node *node = at->facts->node;
    tc_op op = ops[node->op];
    tc_dtype dtype = tc_dtype_working(node->operands[0].dtype);
    tc_term *values[TC_SHORT_REDUCTION] = {0};
    for (int i = 0; i < count; i++)
        values[i] = apply(at, TC_OP_CAST, dtype, input(at, 1, i), NULL);
    for (int step = 1; step <= 2; step++)
        for (int i = step; i < count; i += 2 * step)
            values[i - step] = apply(at, op, dtype, values[i - step], values[i]);
    tc_term *total = values[0];
    for (int i = 4; i < count; i += 4)
        total = apply(at, op, dtype, total, values[i]);
    // NumPy's sums start from +0, so none is -0.
    if (op == TC_OP_add && tc_dtype_is(dtype, TC_CLASS_INEXACT))
        total = apply(at, op, dtype, total, constant(at, dtype, 0));
    if (node->op == TC_REDUCE_MEAN)
        total = apply(at, TC_OP_divide, dtype, total, constant(at, dtype, count));
    return apply(at, TC_OP_CAST, node->operands[0].dtype, total, NULL);
}

static void answer_by_gather(site *at, tc_term *term) {
    const tc_node *node = at->facts->node;
    tc_term *offset = NULL;
    for (int i = 2; i < node->noperands; i++) {
        tc_term *args[] = {input(at, i, 0), offset};
        offset = become(new_operand(at, 0, &node->operands[i], (tc_view){0}), TC_STEP_LOCATE, 0,
                        offset ? 2 : 1, args);
    }
    become(term, TC_STEP_GATHER, 0, 1, &offset);
    term->operand = &node->operands[1];
    term->view = view_of_input(at, 1, 0);
    at->group->noperands++;
    tc_require_memory(tc_notes_of(term->operand), at->group, TC_END_SOURCE);
}

// The element's place in the result is all that a range or a draw depends on.
static void answer_by_index(site *at, tc_term *term) {
    const tc_node *node = at->facts->node;
    bool draws = node->kind == TC_NODE_DRAW;
    become(term, draws ? TC_STEP_DRAW : TC_STEP_INDEX, node->op, 0, NULL);
    term->view.offset = (term->view.offset - node->operands[0].offset) / tc_itemsize(term->dtype);
    term->node = node;
    at->group->noperands += draws ? 3 : 1;
    if (draws && node->operands[1].storage)
        tc_require_memory(tc_notes_of(&node->operands[1]), at->group, TC_END_SOURCE);
}

static void answer(site *at, tc_term *term) {
    const tc_node *node = at->facts->node;
    tc_term *args[TC_MAX_ARITY] = {0};
    int count = tc_count_views(at->facts, at->group), arity = node->noperands - 1;
    at->group->noperands--;
    at->group->cost += tc_node_cost(at->facts);
    if (node->kind == TC_NODE_GATHER) {
        answer_by_gather(at, term);
    } else if (node->kind == TC_NODE_RANGE || node->kind == TC_NODE_DRAW) {
        answer_by_index(at, term);
    } else if (count > 1) {
        become(term, TC_TERM_COPY, 0, 1, (tc_term *[]){spell_out(at, count)});
    } else {
        for (int i = 0; i < arity; i++)
            args[i] = input(at, i + 1, 0);
        bool copies = node->op == TC_OP_CAST && node->operands[1].dtype == term->dtype;
        int kind = node->kind == TC_NODE_REDUCE ? TC_STEP_REDUCE
                   : node->kind == TC_NODE_SCAN ? TC_STEP_SCAN
                   : copies                     ? TC_TERM_COPY
                                                : TC_STEP_APPLY;
        become(term, kind, node->op, arity, args);
    }
}

static int64_t *copy_of(tc_plan *plan, const int64_t *values, int count) {
    int64_t *copy = tc_plan_take(plan, count * sizeof *copy);
    tc_dims_copy(copy, values, count);
    return copy;
}

// Moves the site into the overlap's box. Returns the box around the rest of where it was.
static tc_box enter_box(site *at) {
    const tc_overlap *overlap = at->overlap;
    int ndim = overlap->ndim, cuts = 0;
    int64_t *low = copy_of(at->plan, at->box.low, ndim),
            *high = copy_of(at->plan, at->box.high, ndim);
    for (int axis = 0; axis < ndim; axis++) {
        bool cuts_low = overlap->low[axis] > low[axis],
             cuts_high = overlap->high[axis] < high[axis];
        if (!cuts_low && !cuts_high) continue;
        cuts += cuts_low + cuts_high;
        if (cuts_low)
            high[axis] = overlap->low[axis];
        else
            low[axis] = overlap->high[axis];
        int64_t *unit = copy_of(at->plan, tc_zeros, ndim);
        unit[axis] = 1;
        at->guard = new_term(at, TC_STEP_WITHIN, TC_BOOL);
        at->guard->view = (tc_view){-overlap->low[axis], ndim, unit};
        at->guard->bound = overlap->high[axis] - overlap->low[axis];
        at->group->noperands++;
    }
    tc_box rest = cuts == 1 ? (tc_box){low, high} : at->box;
    at->box =
        (tc_box){copy_of(at->plan, overlap->low, ndim), copy_of(at->plan, overlap->high, ndim)};
    return rest;
}

// The node answers within its box, and the earlier writers or the memory outside it.
static void answer_partly(site *at, tc_term *term) {
    site outside = *at;
    outside.box = enter_box(at);
    tc_term *args[] = {at->guard, new_operand(at, TC_STEP_LOAD, term->operand, term->view), NULL};
    at->group->noperands--;
    if (at->facts->source[0] < 0 && !term->operand->storage->data) {
        become(term, TC_TERM_COPY, 0, 1, &args[1]);
    } else {
        outside.guard = become(new_term(&outside, 0, TC_BOOL), TC_STEP_OUTSIDE, 0, 1, args);
        args[2] = demand(&outside, term->operand, term->view);
        become(term, TC_STEP_SELECT, 0, 3, args);
    }
    answer(at, args[1]);
}

void tc_inline_matches(tc_plan *plan, const tc_facts *facts) {
    site at = {.plan = plan, .facts = facts};
    for (const tc_match *match = plan->matches; match < plan->matches + plan->nmatches; match++) {
        at.group = plan->groups[match->term->group];
        at.overlap = &match->overlap;
        at.guard = match->term->guard;
        at.box = match->term->box;
        if (match->overlap.relation == TC_PARTLY)
            answer_partly(&at, match->term);
        else
            answer(&at, match->term);
    }
}
