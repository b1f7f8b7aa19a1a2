// A result is priced with all that would be computed along with it. One that several nodes read is
// priced as a load, and judged when its own turn comes. Since each is judged by all of its uses so
// far, steps in time cannot multiply out: the first that costs too much is stored.
#include "fusion/cost.h"

#include "fusion/survey.h"

enum {
    LOAD_COST = 4,
    GUARD_COST = 2,
    DRAW_COST = 25,
    FOLD_COST = 16,
    // What an element may cost beyond a load where it is broadcast: a kernel that waits for memory
    // has a little time to spare, and a small one has more than a launch would take.
    SPARE_COST = 4,
    SMALL_SPARE_COST = 32,
    SMALL_BYTE_COST = 7,
    PROHIBITIVE = 1000,
    MAX_DEPTH = 24,
};

int tc_node_cost(const tc_facts *facts) {
    const tc_node *node = facts->node;
    tc_dtype dtype = node->operands[node->noperands - 1].dtype;
    switch (node->kind) {
    case TC_NODE_MAP:
        return node->op == TC_OP_CAST ? dtype != node->operands[0].dtype
                                      : tc_op_cost(node->op, dtype);
    case TC_NODE_REDUCE:
        return tc_is_spelled_out(facts, 1) ? (int)node->shape[tc_reduced_axis(node)] : FOLD_COST;
    case TC_NODE_SCAN: return FOLD_COST;
    case TC_NODE_DRAW: return DRAW_COST * tc_itemsize(node->operands[0].dtype) / 4;
    case TC_NODE_GATHER: return LOAD_COST * node->noperands;
    default: return 1;
    }
}

static void add(tc_price *total, tc_price more, int times) {
    total->cost = (int)tc_least(total->cost + times * more.cost, PROHIBITIVE);
    total->repeated = (int)tc_least(total->repeated + times * more.repeated, PROHIBITIVE);
    total->bytes = (int)tc_least(total->bytes + times * more.bytes, PROHIBITIVE);
}

static tc_price price_of_load(tc_view view, tc_dtype dtype) {
    for (int axis = 0; axis < view.ndim; axis++)
        if (view.stride[axis] == 0) return (tc_price){.cost = LOAD_COST};
    return (tc_price){.cost = LOAD_COST, .bytes = view.ndim ? tc_itemsize(dtype) : 0};
}

// A view within a box, as some node reads it.
typedef struct {
    const tc_storage *storage;
    tc_dtype dtype;
    tc_view view;
    tc_box box;
    const tc_storage *home; // whose pieces it comes from
    int depth;
} reading;

static tc_price price_of_view(tc_plan *plan, int writer, reading read);

// A copy and a change in place are followed exactly. Other nodes have one price for all views.
static bool is_followed(const tc_node *node, const tc_node_operand *x) {
    return x->storage == node->operands[0].storage ||
           (node->kind == TC_NODE_MAP && node->op == TC_OP_CAST);
}

static int inlined_source(const tc_plan *plan, const tc_facts *facts, int operand) {
    int writer = facts->source[operand];
    return writer >= 0 && plan->facts[writer].is_likely_stored ? -1 : writer;
}

static tc_price price_of_node(tc_plan *plan, tc_facts *facts, int depth) {
    const tc_node *node = facts->node;
    if (facts->is_priced) return facts->price;
    tc_price total = {.cost = tc_node_cost(facts)};
    int times = tc_is_spelled_out(facts, 1) ? (int)node->shape[tc_reduced_axis(node)] : 1;
    for (int i = 1; i < node->noperands; i++) {
        const tc_node_operand *x = &node->operands[i];
        if (!x->storage || is_followed(node, x) ||
            (x->storage == x[-1].storage && tc_operands_match(node, x, node, x - 1)))
            continue;
        reading read = {x->storage, x->dtype, tc_view_of(node, x), {tc_zeros, node->shape},
                        x->storage, depth + 1};
        add(&total, price_of_view(plan, inlined_source(plan, facts, i), read), times);
    }
    facts->is_priced = true;
    return facts->price = total;
}

static tc_price price_of_followed(tc_plan *plan, const tc_facts *facts, int operand,
                                  const tc_overlap *overlap, reading read) {
    const tc_node *node = facts->node;
    const tc_node_operand *x = &node->operands[operand];
    int64_t stride[TC_MAX_DIMS];
    read.storage = x->storage;
    read.dtype = x->dtype;
    read.view = tc_compose(overlap, node, x, stride);
    if (overlap->relation == TC_PARTLY) read.box = (tc_box){overlap->low, overlap->high};
    read.depth++;
    bool is_own = x->storage == read.home || x->storage == node->operands[0].storage;
    tc_price price = price_of_view(
        plan, is_own ? facts->source[operand] : inlined_source(plan, facts, operand), read);
    bool is_in_place =
        x->storage == node->operands[0].storage && tc_operands_match(node, x, node, node->operands);
    if (is_own && !is_in_place) price.repeated = price.cost;
    return price;
}

// As the node at `writer`, and the earlier writers of its storage, would answer a demand.
static tc_price price_of_view(tc_plan *plan, int writer, reading read) {
    tc_price total = {.cost = read.depth > MAX_DEPTH ? PROHIBITIVE : 0};
    bool has_memory = true;
    for (; writer >= 0 && total.cost < PROHIBITIVE; writer = plan->facts[writer].source[0]) {
        tc_facts *facts = &plan->facts[writer];
        const tc_node *node = facts->node;
        tc_overlap overlap;
        tc_relation relation = tc_relate(read.view, read.dtype, read.box, node, &overlap);
        has_memory = relation == TC_TANGLED || read.storage->data;
        if (relation == TC_TANGLED) break;
        if (relation == TC_DISJOINT) continue;
        add(&total, price_of_node(plan, facts, read.depth), 1);
        for (int i = 1; i < node->noperands && total.cost < PROHIBITIVE; i++)
            if (node->operands[i].storage && is_followed(node, &node->operands[i]))
                add(&total, price_of_followed(plan, facts, i, &overlap, read), 1);
        if (relation == TC_COVERED) return total;
        add(&total, (tc_price){.cost = GUARD_COST}, 1);
    }
    if (has_memory) add(&total, price_of_load(read.view, read.dtype), 1);
    return total;
}

bool tc_is_worth_inlining(tc_plan *plan, int place, const int64_t *work) {
    const tc_facts *facts = &plan->facts[place];
    const tc_node_operand *result = &facts->node->operands[0];
    int itemsize = tc_itemsize(result->dtype), groups = 0;
    int64_t total_work = 0, most_work = 0;
    bool is_piece = false;
    for (int i = 0; i < plan->nmatches; i++) {
        int first = 0;
        while (plan->matches[first].term->group != plan->matches[i].term->group)
            first++;
        groups += first == i;
        total_work += work[i];
        most_work = tc_greatest(most_work, work[i]);
        is_piece |= plan->matches[i].overlap.relation == TC_PARTLY;
    }
    int64_t size = is_piece ? result->storage->nbytes / itemsize : facts->size;
    if (total_work <= size + size / 8 && !(is_piece && tc_notes_of(result)->writers > 2))
        return true;

    bool is_large = most_work >= plan->compiler->large_work;
    double extra = 0;
    int once = 0, loaded_bytes = 0;
    for (int i = 0; i < plan->nmatches; i++) {
        const tc_term *term = plan->matches[i].term;
        tc_price price = price_of_view(
            plan, place,
            (reading){result->storage, term->dtype, term->view, term->box, result->storage, 0});
        if (price.cost >= PROHIBITIVE) return false;
        int spare = work[i] < 2 * size ? 0 : is_large ? SPARE_COST : SMALL_SPARE_COST;
        extra += (double)work[i] * (price.cost - LOAD_COST - spare);
        once = (int)tc_greatest(once, price.cost - price.repeated - LOAD_COST);
        loaded_bytes = (int)tc_greatest(loaded_bytes, price.bytes);
    }
    // If it is stored, the first group that uses it can do so on its way.
    int64_t saved_bytes =
        tc_greatest(itemsize, 4) * tc_greatest(groups, 2) - (int64_t)loaded_bytes * (groups - 1);
    int byte_cost = is_large ? plan->compiler->byte_cost : SMALL_BYTE_COST;
    return extra <= (double)size * (double)(once + saved_bytes * byte_cost);
}
