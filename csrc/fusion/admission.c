// Groups run in an order in which their nodes could also run one by one, as they do until they
// have a kernel. So even a write that is never stored keeps its place among the uses of its
// storage.
#include "fusion/admission.h"

#include "fusion/cost.h"
#include "fusion/survey.h"
#include "fusion/terms.h"

enum {
    // How far a group may raise the peak by holding what program order would have freed.
    MEMORY_BUDGET = 64 << 20,
    // These bound the time to compile. A kernel with rows is unrolled further.
    MAX_COST = 1024,
    MAX_ROW_COST = 512,
    MAX_STORES_TO_ONE = 16,
    TILED_ELEMENTS = 1 << 16,
};

static int64_t size_of(const tc_group *group) { return tc_dims_product(group->shape, group->ndim); }

static bool folds_rows(const tc_facts *facts, const tc_group *group) {
    return facts->node->kind == TC_NODE_REDUCE && tc_count_views(facts, group) == 1;
}

int tc_row_for(const tc_facts *facts, const tc_group *group, tc_view view) {
    bool folds = folds_rows(facts, group);
    if (!facts->row_length || (group->form == TC_PROGRAM_REDUCE && group->row_axis < 0)) return -1;
    int axis = group->row_axis >= 0 ? group->row_axis : group->fastest_axis;
    if (axis >= 0 && group->shape[axis] == facts->row_length && tc_view_stride(view, axis) == 0)
        return axis;
    return folds && group->row_axis < 0 && group->ndim < TC_MAX_DIMS ? group->ndim : -1;
}

// The axis along which a match is computed just once, or -1.
static int shared_axis(const tc_facts *facts, const tc_group *group, tc_view view) {
    if (group->form == TC_PROGRAM_ROWS && tc_view_stride(view, group->row_axis) == 0)
        return group->row_axis;
    int axis = tc_row_for(facts, group, view);
    return axis < group->ndim ? axis : -1;
}

int64_t tc_work_of(const tc_plan *plan, const tc_facts *facts, const tc_match *match) {
    const tc_group *group = plan->groups[match->term->group];
    int axis = shared_axis(facts, group, match->term->view);
    return axis < 0 ? size_of(group) : size_of(group) / group->shape[axis];
}

bool tc_matches_are_onto(const tc_plan *plan, const tc_facts *facts) {
    const tc_term *first = plan->matches[0].term;
    const tc_group *group = plan->groups[first->group];
    int count = plan->nmatches;
    if (count * tc_work_of(plan, facts, plan->matches) != facts->size) return false;
    int64_t lowest = first->view.offset, highest = lowest;
    for (const tc_match *match = plan->matches; match < plan->matches + count; match++) {
        tc_view view = match->term->view;
        lowest = tc_least(lowest, view.offset);
        highest = tc_greatest(highest, view.offset);
        view.offset = first->view.offset;
        if (match->term->group != first->group || match->term->guard ||
            match->overlap.relation != TC_COVERED || !tc_views_equal(view, first->view))
            return false;
    }
    // The matches, which are distinct, must be the steps along one more axis.
    int64_t shape[TC_MAX_LOOP_DIMS], stride[TC_MAX_LOOP_DIMS];
    int64_t gap = count > 1 ? (highest - lowest) / (count - 1) : 1;
    for (int i = 0; i < count && count > 1; i++)
        if (gap == 0 || (plan->matches[i].term->view.offset - lowest) % gap != 0) return false;
    int shared = shared_axis(facts, group, first->view);
    for (int axis = 0; axis < group->ndim; axis++) {
        shape[axis] = axis == shared ? 1 : group->shape[axis];
        stride[axis] = tc_view_stride(first->view, axis) * tc_itemsize(first->dtype);
    }
    shape[group->ndim] = count;
    stride[group->ndim] = gap;
    return (count == 1 || gap * (count - 1) == highest - lowest) &&
           tc_is_injective(group->ndim + 1, shape, stride);
}

// A row is added up in the order that it has when the node runs alone, which depends on its length
// and on whether it is the only one.
static tc_ending check_rows(const tc_plan *plan, const tc_facts *facts, const tc_group *group,
                            const tc_match *match) {
    const tc_node *node = facts->node;
    if (match->term->guard || match->overlap.relation != TC_COVERED) return TC_END_ROWS;
    if (node->kind == TC_NODE_SCAN) {
        int axis = group->form == TC_PROGRAM_MAP ? group->fastest_axis : group->row_axis;
        return match->overlap.is_identity && group->ndim == node->ndim &&
                       size_of(group) == facts->size && axis == facts->row_axis
                   ? TC_JOINED
                   : TC_END_ROWS;
    }
    if (facts->row_axis < 0) return TC_END_REDUCTION;
    int axis = tc_row_for(facts, group, match->term->view);
    int64_t rows = tc_work_of(plan, facts, match);
    if (axis < 0 || rows * plan->nmatches > facts->size || (rows > 1) != (facts->size > 1))
        return TC_END_ROWS;
    for (const tc_match *other = plan->matches; other < match; other++)
        if (other->term->group != group->number ||
            tc_row_for(facts, group, other->term->view) != axis)
            return TC_END_ROWS;
    return TC_JOINED;
}

// Threads run in any order, so each must read what the group stores through the very same view, or
// not at all.
static bool races_with_stores(const tc_group *group, const tc_node_operand *x, tc_view view,
                              tc_box box) {
    bool is_shared = false;
    for (const tc_term *store = group->stores; store; store = store->next) {
        if (store->operand->storage != x->storage) continue;
        if (store->dtype == x->dtype && tc_views_equal(store->view, view)) return false;
        tc_overlap overlap;
        is_shared =
            is_shared || tc_relate(view, x->dtype, box, store->node, &overlap) != TC_DISJOINT;
    }
    return is_shared;
}

static tc_ending check_inputs(tc_plan *plan, const tc_facts *facts, const tc_group *group,
                              const tc_match *match) {
    const tc_node *node = facts->node;
    for (int i = 0; i < node->noperands; i++) {
        const tc_node_operand *x = &node->operands[i];
        if (!x->storage) continue;
        if (tc_notes_of(x)->written_in > group->number) return TC_END_ORDER;
        if (i == 0 || tc_notes_of(x)->stored_in != group->number) continue;
        if (tc_is_read_whole(node, i) || tc_plan_is_full(plan)) return TC_END_VIEW;
        tc_box box = match->term->box;
        if (match->overlap.relation == TC_PARTLY)
            box = (tc_box){match->overlap.low, match->overlap.high};
        int row_axis = tc_row_for(facts, group, match->term->view);
        // Before the group has that row, its stores are one for each.
        if (row_axis == group->ndim) return TC_END_VIEW;
        for (int which = 0; which < tc_count_views(facts, group); which++) {
            tc_view view = tc_input_view(plan, facts, group, row_axis, &match->overlap, x, which);
            if (races_with_stores(group, x, view, box)) return TC_END_VIEW;
        }
    }
    return TC_JOINED;
}

// Refusing here stores one result. Going on would store each of those that load such a leaf.
static bool leads_to_overwritten(const tc_plan *plan, const tc_facts *facts,
                                 const tc_group *group) {
    for (uint64_t rest = facts->far_leaves << 1 >> 1; rest; rest &= rest - 1) {
        const tc_notes *leaf = &plan->leaves[__builtin_ctzll(rest)]->pending->notes;
        if (leaf->written_in > group->number ||
            (leaf->stored_in == group->number && leaf->is_contested))
            return true;
    }
    return false;
}

// The bytes that are free once the node has run.
static int64_t freed_bytes(const tc_plan *plan, uint64_t leaves) {
    if (leaves >> (TC_LEAVES - 1)) return INT64_MAX;
    int64_t total = 0;
    for (; leaves; leaves &= leaves - 1) {
        const tc_storage *leaf = plan->leaves[__builtin_ctzll(leaves)];
        if (!leaf->pending->notes.has_users) total += leaf->nbytes;
    }
    return total;
}

// Such a copy needs tiles, which only an elementwise kernel has.
static bool is_large_transpose(const tc_facts *facts) {
    const tc_node *node = facts->node;
    if (node->kind != TC_NODE_MAP || node->op != TC_OP_CAST || node->ndim < 2 ||
        !node->operands[1].storage || facts->size < TILED_ELEMENTS)
        return false;
    tc_loop loop;
    tc_node_loop(node, &loop);
    return tc_loop_transposed_dimension(&loop) != 0;
}

static tc_ending check_group(const tc_plan *plan, const tc_facts *facts, const tc_group *group) {
    int steps = 0, cost = group->cost;
    for (const tc_match *match = plan->matches; match < plan->matches + plan->nmatches; match++) {
        if (match->term->group != group->number) continue;
        steps += tc_most_steps(facts, group, &match->overlap);
        cost += tc_node_cost(facts);
    }
    if (group->nsteps + steps > TC_MAX_STEPS || group->noperands + steps / 2 > TC_MAX_OPERANDS ||
        cost > (group->form == TC_PROGRAM_MAP ? MAX_COST : MAX_ROW_COST) || tc_plan_is_full(plan))
        return TC_END_LIMIT;
    if (leads_to_overwritten(plan, facts, group)) return TC_END_VIEW;
    if (plan->allocated - group->allocated_after - group->allocated >= MEMORY_BUDGET &&
        freed_bytes(plan, facts->leaves) >=
            facts->node->operands[0].storage->nbytes + TC_LARGE_TEMPORARY)
        return TC_END_MEMORY;
    return group->form != TC_PROGRAM_MAP && is_large_transpose(facts) ? TC_END_LAYOUT : TC_JOINED;
}

// Whether earlier writers of parts, of its result or of an input, must run before all of the node.
static bool depends_on_pieces(const tc_plan *plan, const tc_facts *facts) {
    for (int i = 1; i < facts->node->noperands; i++)
        if (facts->source[i] >= 0 && plan->facts[facts->source[i]].is_partial) return true;
    return facts->source[0] >= 0;
}

tc_ending tc_admit(tc_plan *plan, const tc_facts *facts) {
    const tc_node *node = facts->node;
    tc_ending ending = facts->alone;
    int checked = 0;
    for (int i = 0; i < plan->nmatches && !ending; i++) {
        const tc_match *match = &plan->matches[i];
        const tc_group *group = plan->groups[match->term->group];
        if (match->overlap.relation == TC_TANGLED) return TC_END_VIEW;
        // The earlier writers could not follow it into several groups.
        if (depends_on_pieces(plan, facts) && checked && checked != group->number)
            return TC_END_COST;
        if (node->kind == TC_NODE_SCAN || folds_rows(facts, group))
            ending = check_rows(plan, facts, group, match);
        if (!ending) ending = check_inputs(plan, facts, group, match);
        if (!ending && checked != group->number) ending = check_group(plan, facts, group);
        checked = group->number;
    }
    return ending;
}

tc_ending tc_admit_stores(const tc_plan *plan, const tc_facts *facts) {
    const tc_term *first = plan->matches[0].term;
    const tc_group *group = plan->groups[first->group];
    const tc_notes *notes = tc_notes_of(first->operand);
    if (group->number <= notes->loaded_in) return notes->ending;
    if (!tc_matches_are_onto(plan, facts)) return TC_END_VIEW;
    if (shared_axis(facts, group, first->view) < 0 && group->ndim > 0 &&
        tc_fastest_axis(first->view.ndim, first->view.stride) != group->fastest_axis)
        return TC_END_LAYOUT;
    int others = 0;
    for (const tc_term *store = group->stores; store && notes->stored_in == group->number;
         store = store->next) {
        if (store->operand->storage != first->operand->storage) continue;
        tc_overlap overlap;
        if (tc_relate(store->view, store->dtype, store->box, facts->node, &overlap) != TC_DISJOINT)
            return TC_END_VIEW;
        if (++others == MAX_STORES_TO_ONE) return TC_END_LIMIT;
    }
    return TC_JOINED;
}

bool tc_would_raise_peak(const tc_plan *plan, const tc_facts *facts, const tc_group *group) {
    return !(facts->leaves & group->leaves) && !facts->node->operands[0].storage->data &&
           plan->allocated - group->allocated_after >= MEMORY_BUDGET &&
           freed_bytes(plan, facts->leaves) >= TC_LARGE_TEMPORARY;
}
