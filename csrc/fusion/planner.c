// The planner goes from the last node to the first. When it comes to a node, all readers of its
// result have their groups, and what they need of it is a list of demands: views of its storage
// over their loops. The node is then dropped if nothing needs it; or inlined into each demand; or
// stored, by the group that needs it first, by another of its shape, or by a new one. Its own
// inputs become demands in turn, and those that are left at the end are loads.
#include "fusion/planner.h"

#include "fusion/admission.h"
#include "fusion/cost.h"
#include "fusion/survey.h"
#include "fusion/terms.h"

// How many groups a result tries to be stored by. It bounds what planning costs code that cannot
// fuse.
enum { LOOKAHEAD = 8 };

static void find_matches(tc_plan *plan, const tc_node *node) {
    tc_notes *notes = tc_notes_of(node->operands);
    plan->nmatches = 0;
    for (tc_term **link = &notes->demands; *link;) {
        tc_term *term = *link;
        tc_match *match = &plan->matches[plan->nmatches];
        if (tc_relate(term->view, term->dtype, term->box, node, &match->overlap) == TC_DISJOINT) {
            link = &term->next;
            continue;
        }
        match->term = term;
        plan->nmatches++;
        *link = term->next;
        notes->ndemands--;
    }
}

// The matches in groups before `number` stay, and the rest become loads.
static void load_matches(tc_plan *plan, int number, tc_ending why) {
    int kept = 0;
    for (const tc_match *match = plan->matches; match < plan->matches + plan->nmatches; match++) {
        if (match->term->group < number)
            tc_require_memory(tc_notes_of(match->term->operand), plan->groups[match->term->group],
                              why);
        else if (match != &plan->matches[kept++])
            plan->matches[kept - 1] = *match;
    }
    plan->nmatches = kept;
}

static void take_row(tc_group *group, int axis, int64_t length) {
    if (axis == group->ndim) group->shape[group->ndim++] = length;
    group->row_axis = group->fastest_axis = axis;
    group->form = TC_PROGRAM_ROWS;
}

static void enrol(tc_plan *plan, tc_group *group, tc_facts *facts) {
    tc_notes *notes = tc_notes_of(facts->node->operands);
    if (group->members && group->members->node == facts->node) return;
    tc_member *member = tc_plan_take(plan, sizeof *member);
    *member = (tc_member){facts->node, (int)(facts - plan->facts), group->members};
    group->members = member;
    group->leaves |= facts->leaves;
    facts->groups++;
    if (group->number > notes->written_in) notes->written_in = group->number;
}

static void inline_matches(tc_plan *plan, tc_facts *facts) {
    for (const tc_match *match = plan->matches; match < plan->matches + plan->nmatches; match++) {
        tc_group *group = plan->groups[match->term->group];
        int axis = facts->node->kind == TC_NODE_SCAN ? facts->row_axis
                                                     : tc_row_for(facts, group, match->term->view);
        if (axis >= 0) take_row(group, axis, facts->row_length);
        enrol(plan, group, facts);
    }
    tc_inline_matches(plan, facts);
}

static void note_store(tc_plan *plan, tc_group *group, const tc_facts *facts) {
    const tc_node_operand *result = &facts->node->operands[0];
    tc_notes *notes = tc_notes_of(result);
    if (!result->storage->data && !notes->stored_in) {
        group->allocated += result->storage->nbytes;
        plan->allocated += result->storage->nbytes;
    }
    if (notes->stored_in != group->number) notes->stored_bytes = 0;
    notes->stored_in = notes->written_in = group->number;
    notes->is_contested = facts->is_contested;
    notes->shadow = facts->node;
    notes->stored_bytes += facts->size * tc_itemsize(result->dtype);
    if (notes->stored_bytes == result->storage->nbytes) notes->must_store = false;
}

static void store_matches(tc_plan *plan, tc_facts *facts) {
    tc_group *group = plan->groups[plan->matches[0].term->group];
    for (const tc_match *match = plan->matches; match < plan->matches + plan->nmatches; match++)
        tc_term_store(plan, group, facts->node, match->term->view, match->term);
    note_store(plan, group, facts);
    inline_matches(plan, facts);
}

// A loop over a node's result, without the axes that it reduces, and the first of its parts.
typedef struct {
    int ndim;
    int64_t shape[TC_MAX_DIMS], *stride;
    int parts;
    int64_t gap; // in bytes
} layout;

static layout lay_out(tc_plan *plan, const tc_node *node, int parts, int split_axis) {
    const tc_node_operand *result = &node->operands[0];
    layout out = {.stride = tc_plan_take(plan, node->ndim * sizeof(int64_t)), .parts = parts};
    for (int axis = 0; axis < node->ndim; axis++) {
        int64_t extent = node->shape[axis];
        if (node->kind == TC_NODE_REDUCE && node->axes >> axis & 1) continue;
        if (parts > 1 && axis == split_axis) {
            extent /= parts;
            out.gap = extent * result->stride[axis] * tc_itemsize(result->dtype);
            if (extent == 1) continue;
        }
        out.shape[out.ndim] = extent;
        out.stride[out.ndim++] = result->stride[axis];
    }
    return out;
}

// Makes the plan's matches the whole of the node's result, as the group would store it.
static void match_result(tc_plan *plan, tc_group *group, const tc_node *node, const layout *loop) {
    for (plan->nmatches = 0; plan->nmatches < loop->parts; plan->nmatches++) {
        tc_match *match = &plan->matches[plan->nmatches];
        tc_view view = {node->operands[0].offset + plan->nmatches * loop->gap, loop->ndim,
                        loop->stride};
        match->term = tc_term_new_load(plan, group, node->operands, view);
        tc_relate(view, match->term->dtype, match->term->box, node, &match->overlap);
    }
}

static void withdraw_result(tc_plan *plan, tc_group *group) {
    group->nsteps -= plan->nmatches;
    group->noperands -= plan->nmatches;
    plan->nmatches = 0;
}

static tc_group *new_group(tc_plan *plan, const tc_node *root, int ndim, const int64_t *shape,
                           const int64_t *stride, tc_ending ending) {
    tc_group *group = plan->groups[++plan->ngroups] = tc_plan_take(plan, sizeof *group);
    *group = (tc_group){.number = plan->ngroups,
                        .root = root,
                        .ending = ending,
                        .ndim = ndim,
                        .fastest_axis = tc_fastest_axis(ndim, stride),
                        .row_axis = -1,
                        .parts = 1,
                        .allocated_after = plan->allocated};
    tc_dims_copy(group->shape, shape, ndim);
    return group;
}

static bool is_closing_reduction(const tc_facts *facts) {
    return facts->node->kind == TC_NODE_REDUCE && facts->row_axis < 0 &&
           !tc_is_spelled_out(facts, 1);
}

static int parts_for(const tc_plan *plan, const tc_facts *facts) {
    const tc_node *node = facts->node;
    if (facts->parts == 1 || node->kind == TC_NODE_SCAN || node->axes >> facts->split_axis & 1 ||
        tc_plan_is_full(plan))
        return 1;
    // The parts must fit one kernel, and leave it more than one row.
    bool is_too_much = facts->parts > TC_FEW || facts->size == facts->parts;
    return node->kind == TC_NODE_REDUCE && is_too_much ? 1 : facts->parts;
}

static void run_alone(tc_plan *plan, tc_facts *facts) {
    const tc_node *node = facts->node;
    tc_group *group = new_group(plan, node, 0, NULL, NULL, facts->alone);
    group->is_alone = true;
    enrol(plan, group, facts);
    note_store(plan, group, facts);
    for (int i = 1; i < node->noperands; i++)
        if (node->operands[i].storage)
            tc_require_memory(tc_notes_of(&node->operands[i]), group, TC_END_NEXT_ALONE);
}

static void store_by_new_group(tc_plan *plan, tc_facts *facts, tc_ending ending) {
    const tc_node *node = facts->node;
    if (is_closing_reduction(facts)) {
        tc_group *group = new_group(plan, node, node->ndim, node->shape, node->operands[1].stride,
                                    TC_END_REDUCTION);
        group->form = TC_PROGRAM_REDUCE;
        plan->nmatches = 1;
        plan->matches[0].term =
            tc_term_new_load(plan, group, node->operands, tc_view_of(node, node->operands));
        plan->matches[0].overlap.relation = TC_COVERED;
        plan->matches[0].overlap.is_identity = true;
        store_matches(plan, facts);
        return;
    }
    layout loop = lay_out(plan, node, parts_for(plan, facts), facts->split_axis);
    tc_group *group = new_group(plan, node, loop.ndim, loop.shape, loop.stride, ending);
    group->parts = loop.parts;
    group->split_axis = facts->split_axis;
    match_result(plan, group, node, &loop);
    if (plan->matches[0].overlap.relation != TC_COVERED ||
        (facts->row_length && loop.ndim == TC_MAX_DIMS)) {
        plan->ngroups--;
        facts->alone = TC_END_ALONE;
        run_alone(plan, facts);
        return;
    }
    store_matches(plan, facts);
    if (node->kind == TC_NODE_REDUCE && group->row_axis >= 0 && loop.parts == 1)
        group->form = TC_PROGRAM_REDUCE;
}

static tc_ending try_to_store(tc_plan *plan, tc_facts *facts) {
    tc_ending ending = tc_admit(plan, facts);
    if (!ending) ending = tc_admit_stores(plan, facts);
    if (!ending) store_matches(plan, facts);
    return ending;
}

// For a group that does not need the result.
static tc_ending try_to_store_beside(tc_plan *plan, tc_facts *facts, tc_group *group) {
    const tc_node *node = facts->node, *root = group->root;
    if (group->is_alone) return TC_END_NEXT_ALONE;
    if (tc_plan_is_full(plan)) return TC_END_LIMIT;
    bool splits = group->parts > 1 && node->ndim == root->ndim && node->axes == root->axes &&
                  tc_dims_equal(node->shape, root->shape, node->ndim);
    if (!splits && parts_for(plan, facts) > 1) return TC_END_SHAPE;
    layout loop = lay_out(plan, node, splits ? group->parts : 1, group->split_axis);
    bool is_per_row = loop.ndim == group->ndim - 1 && facts->row_length == group->shape[loop.ndim];
    if ((loop.ndim != group->ndim && !is_per_row) ||
        !tc_dims_equal(loop.shape, group->shape, loop.ndim))
        return TC_END_SHAPE;
    if (tc_would_raise_peak(plan, facts, group)) return TC_END_MEMORY;
    match_result(plan, group, node, &loop);
    tc_ending ending = try_to_store(plan, facts);
    if (ending) withdraw_result(plan, group);
    return ending;
}

// Where a node overwrites most of a storage that one other has just filled, a single group can
// store each element once. It demands the whole storage, which the two then answer.
static bool merge_with_filling(tc_plan *plan, const tc_facts *facts, tc_ending ending) {
    const tc_node_operand *result = &facts->node->operands[0];
    if (!facts->is_partial || facts->source[0] < 0) return false;
    const tc_facts *first = &plan->facts[facts->source[0]];
    const tc_node *filling = first->node;
    tc_view whole = tc_view_of(filling, filling->operands);
    tc_overlap overlap;
    if (filling->kind != TC_NODE_MAP || first->is_partial || first->alone || first->readers > 0 ||
        2 * facts->size < first->size ||
        tc_relate(whole, filling->operands[0].dtype, (tc_box){tc_zeros, filling->shape},
                  facts->node, &overlap) != TC_PARTLY)
        return false;
    tc_notes *notes = tc_notes_of(result);
    for (; notes->demands; notes->demands = notes->demands->next, notes->ndemands--)
        tc_require_memory(notes, plan->groups[notes->demands->group], TC_END_VIEW);
    tc_group *group = new_group(plan, filling, filling->ndim, filling->shape, whole.stride, ending);
    tc_term_store(plan, group, filling, whole,
                  tc_term_demand(plan, group, filling->operands, whole));
    note_store(plan, group, first);
    return true;
}

static tc_ending try_to_inline(tc_plan *plan, int place) {
    tc_facts *facts = &plan->facts[place];
    if (tc_node_owes_check(facts->node) && !(plan->nmatches && tc_matches_are_onto(plan, facts)))
        return plan->nmatches ? TC_END_UNCHECKED : plan->cause;
    tc_ending ending = tc_admit(plan, facts);
    if (ending) return ending;
    int64_t work[TC_MAX_DEMANDS];
    for (int i = 0; i < plan->nmatches; i++)
        work[i] = tc_work_of(plan, facts, &plan->matches[i]);
    if (!tc_is_worth_inlining(plan, place, work)) return TC_END_COST;
    inline_matches(plan, facts);
    return TC_JOINED;
}

static void place_node(tc_plan *plan, int place) {
    tc_facts *facts = &plan->facts[place];
    const tc_node *node = facts->node, *shadow = tc_notes_of(node->operands)->shadow;
    const tc_notes *notes = tc_notes_of(node->operands);
    find_matches(plan, node);
    tc_ending ending = TC_JOINED;
    if (!notes->must_store ||
        (shadow && tc_operands_match(node, node->operands, shadow, shadow->operands))) {
        if (plan->nmatches == 0 && !tc_node_owes_check(node)) return;
        ending = try_to_inline(plan, place);
        if (!ending) return;
    }

    int first_user = 0;
    for (int i = 0; i < plan->nmatches; i++)
        first_user = (int)tc_greatest(first_user, plan->matches[i].term->group);
    load_matches(plan, first_user, TC_END_COST);
    if (first_user) {
        tc_ending refusal = try_to_store(plan, facts);
        if (!refusal) return;
        if (!ending) ending = refusal;
        load_matches(plan, first_user + 1, ending);
    }
    if (facts->alone) {
        run_alone(plan, facts);
        return;
    }
    if (!ending) ending = notes->ending;
    if (merge_with_filling(plan, facts, ending ? ending : plan->cause)) {
        find_matches(plan, node);
        if (!tc_admit(plan, facts)) {
            inline_matches(plan, facts);
            return;
        }
        load_matches(plan, plan->ngroups + 1, TC_END_VIEW);
    }
    int last = (int)tc_greatest(notes->loaded_in, plan->ngroups - LOOKAHEAD);
    for (int number = plan->ngroups; number > last && !is_closing_reduction(facts); number--) {
        tc_ending refusal = try_to_store_beside(plan, facts, plan->groups[number]);
        if (!refusal) return;
        if (!ending) ending = refusal;
    }
    store_by_new_group(plan, facts, ending ? ending : plan->cause);
}

void tc_plan_groups(tc_plan *plan) {
    plan->ngroups = 0;
    plan->used = 0;
    plan->allocated = 0;
    tc_survey(plan);
    for (int place = plan->queue->count - 1; place >= 0; place--)
        if (plan->facts[place].node) place_node(plan, place);
}
