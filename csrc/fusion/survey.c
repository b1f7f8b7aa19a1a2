#include "fusion/survey.h"

// From this size on, a broadcast along a short last axis is worth a loop over the others.
enum { MANY_ELEMENTS = 4096 };

bool tc_is_spelled_out(const tc_facts *facts, int parts) {
    const tc_node *node = facts->node;
    if (node->kind != TC_NODE_REDUCE || __builtin_popcount(node->axes) != 1) return false;
    if (node->op == TC_REDUCE_ARGMIN || node->op == TC_REDUCE_ARGMAX ||
        (node->op != TC_REDUCE_SUM && tc_dtype_is(node->operands[1].dtype, TC_KIND_COMPLEX)))
        return false;
    int64_t length = node->shape[tc_reduced_axis(node)];
    return length <= TC_FEW || (length <= TC_SHORT_REDUCTION &&
                                (facts->row_axis < 0 || length == parts || length == facts->parts));
}

static int find_row_axis(const tc_node *node) {
    if (node->kind != TC_NODE_REDUCE && node->kind != TC_NODE_SCAN) return -1;
    const int64_t *stride = node->operands[1].stride;
    int axis = tc_row_axis(node->ndim, node->shape, stride, node->axes);
    return axis >= 0 && node->kind == TC_NODE_SCAN && stride[axis] != 1 ? -1 : axis;
}

static tc_ending reason_to_run_alone(const tc_plan *plan, const tc_facts *facts) {
    const tc_node *node = facts->node;
    bool (*accepts)(tc_op, tc_dtype) = plan->compiler->accepts;
    switch (node->kind) {
    case TC_NODE_MAP:
        return accepts && !accepts(node->op, node->operands[node->noperands - 1].dtype)
                   ? TC_END_INEXACT
                   : TC_JOINED;
    case TC_NODE_DRAW:
        if (node->op >= TC_FIRST_REJECTION || node->operands[3].storage) return TC_END_ALONE;
        return accepts && !accepts(TC_OP_log, TC_F64) ? TC_END_INEXACT : TC_JOINED;
    case TC_NODE_SCAN: return facts->row_axis < 0 ? TC_END_ALONE : TC_JOINED;
    case TC_NODE_NONZERO: return TC_END_ALONE;
    default: return TC_JOINED;
    }
}

// The last bit stands for all that come too late for one of their own.
static uint64_t leaf_of(tc_plan *plan, const tc_storage *storage) {
    tc_notes *notes = &storage->pending->notes;
    bool is_temporary = !notes->has_users && storage->nbytes >= TC_LARGE_TEMPORARY;
    if (notes->leaf || (!is_temporary && !notes->is_overwritten)) return notes->leaf;
    if (plan->nleaves == TC_LEAVES - 1) return (uint64_t)is_temporary << (TC_LEAVES - 1);
    plan->leaves[plan->nleaves] = storage;
    return notes->leaf = UINT64_C(1) << plan->nleaves++;
}

static void split(tc_facts *facts, int axis, int64_t parts) {
    facts->split_axis = axis;
    facts->parts = (int)parts;
}

// If the storage was put together from equal pieces along one axis, each part of that axis reads
// one piece and needs no guard.
static void split_by_pieces(tc_facts *facts, const tc_node_operand *x, const tc_node *piece) {
    const tc_node *node = facts->node;
    tc_overlap overlap;
    if (tc_relate(tc_view_of(node, x), x->dtype, (tc_box){tc_zeros, node->shape}, piece,
                  &overlap) != TC_PARTLY)
        return;
    int cut = -1, writers = tc_notes_of(x)->writers;
    for (int axis = 0; axis < node->ndim; axis++) {
        if (overlap.high[axis] - overlap.low[axis] == node->shape[axis]) continue;
        if (cut >= 0) return;
        cut = axis;
    }
    int64_t width = overlap.high[cut] - overlap.low[cut], parts = node->shape[cut] / width;
    if (parts > TC_MAX_PARTS || node->shape[cut] % width || overlap.low[cut] % width) return;
    if (width == 1 ? parts <= TC_FEW || writers >= parts : writers == parts)
        split(facts, cut, parts);
}

// If x is broadcast along one short axis alone, its parts share what x costs.
static void split_by_broadcast(tc_facts *facts, const tc_node_operand *x, bool is_pending) {
    const tc_node *node = facts->node;
    int repeated = -1;
    for (int axis = 0; axis < node->ndim; axis++) {
        if (x->stride[axis] != 0) continue;
        if (repeated >= 0) return;
        repeated = axis;
    }
    if (repeated < 0 || node->shape[repeated] > TC_FEW || node->shape[repeated] == 1) return;
    if (is_pending || (facts->size >= MANY_ELEMENTS && node->operands[0].stride[repeated] == 1))
        split(facts, repeated, node->shape[repeated]);
}

static void split_as(tc_facts *facts, const tc_node_operand *x, const tc_facts *source) {
    const tc_node *node = facts->node, *writer = source->node;
    int64_t stride = writer->operands[0].stride[source->split_axis];
    for (int axis = 0; axis < node->ndim && stride != 0; axis++)
        if (x->stride[axis] == stride && node->shape[axis] == writer->shape[source->split_axis])
            split(facts, axis, source->parts);
}

// A value that a row shares is still one thread's own.
static bool is_same_but_for_rows(const tc_node *a, const tc_node_operand *x, const tc_node *b,
                                 const tc_node_operand *y) {
    return x->dtype == y->dtype && tc_views_equal(tc_view_of(a, x), tc_view_of(b, y)) &&
           tc_dims_equal(a->shape, b->shape, (int)tc_least(a->ndim, b->ndim));
}

static void survey_input(tc_plan *plan, tc_facts *facts, const tc_node_operand *x, int writer) {
    const tc_node *node = facts->node;
    const tc_facts *source = writer < 0 ? NULL : &plan->facts[writer];
    tc_notes *notes = tc_notes_of(x);
    if (source && !source->is_likely_stored)
        facts->far_leaves |= source->leaves;
    else
        facts->leaves |= leaf_of(plan, x->storage);

    if (notes->is_overwritten) {
        if (!notes->first_read) {
            notes->first_reader = node;
            notes->first_read = x;
        }
        notes->is_read_variously |=
            !is_same_but_for_rows(node, x, notes->first_reader, notes->first_read);
    }

    if (source && source->row_length && source->size == facts->size)
        facts->row_length = source->row_length;
    if (source && source->parts > 1) split_as(facts, x, source);
    if (source && source->is_partial && facts->parts == 1) split_by_pieces(facts, x, source->node);
    if (node->ndim > 1 && node->kind == TC_NODE_MAP && facts->parts == 1)
        split_by_broadcast(facts, x, source != NULL);
}

static void survey_node(tc_plan *plan, int place) {
    tc_facts *facts = &plan->facts[place];
    const tc_node *node = facts->node;
    const tc_node_operand *result = &node->operands[0];
    facts->size = 1;
    for (int axis = 0; axis < node->ndim; axis++)
        if (result->stride[axis] != 0) facts->size *= node->shape[axis];
    facts->is_partial = node->kind == TC_NODE_MAP &&
                        facts->size * tc_itemsize(result->dtype) < result->storage->nbytes;
    facts->row_axis = find_row_axis(node);
    facts->alone = reason_to_run_alone(plan, facts);
    facts->groups = 0;
    facts->parts = 1;
    facts->row_length = 0;
    facts->leaves = facts->far_leaves = 0;
    facts->is_priced = false;
    facts->source[0] = tc_notes_of(result)->last_writer - 1;
    for (int i = 1; i < node->noperands; i++) {
        const tc_node_operand *x = &node->operands[i];
        facts->source[i] = x->storage ? tc_notes_of(x)->last_writer - 1 : -1;
        if (x->storage) survey_input(plan, facts, x, facts->source[i]);
    }
    if (facts->is_partial && facts->source[0] >= 0)
        facts->far_leaves |= plan->facts[facts->source[0]].leaves;
    facts->leaves |= facts->far_leaves;

    bool reduces = node->kind == TC_NODE_REDUCE && !tc_is_spelled_out(facts, 1);
    if (reduces) facts->row_length = facts->row_axis < 0 ? 0 : node->shape[facts->row_axis];
    facts->is_likely_stored =
        facts->alone || facts->is_seen || facts->readers > 1 || (reduces && facts->row_axis < 0);

    tc_notes *notes = tc_notes_of(result);
    facts->is_contested =
        notes->first_read &&
        (notes->is_read_variously ||
         !is_same_but_for_rows(node, result, notes->first_reader, notes->first_read));
    notes->first_read = NULL;
    notes->is_read_variously = false;
    notes->last_writer = place + 1;
    notes->writers++;
}

void tc_survey(tc_plan *plan) {
    plan->nleaves = 0;
    for (int place = 0; place < plan->queue->count; place++)
        if (plan->facts[place].node) survey_node(plan, place);
}
