// Turns a demand into the terms that compute it, which make demands of their own.
#pragma once

#include "fusion/plan.h"

// A term of the group that reads the operand through the view, everywhere, and is on no list.
tc_term *tc_term_new_load(tc_plan *plan, tc_group *group, const tc_node_operand *x, tc_view view);
// The same as a demand.
tc_term *tc_term_demand(tc_plan *plan, tc_group *group, const tc_node_operand *x, tc_view view);
void tc_term_store(tc_plan *plan, tc_group *group, const tc_node *node, tc_view view,
                   tc_term *value);

// The group loads the storage from memory, so all its writers so far must store, and run earlier.
void tc_require_memory(tc_notes *notes, const tc_group *group, tc_ending why);

// Whether the operand must be in memory, and is not read element by element.
static inline bool tc_is_read_whole(const tc_node *node, int operand) {
    return operand == 1 && (node->kind == TC_NODE_GATHER || node->kind == TC_NODE_DRAW);
}

// How many views of each input the node reads in this group, and one of them.
int tc_count_views(const tc_facts *facts, const tc_group *group);
tc_view tc_input_view(tc_plan *plan, const tc_facts *facts, const tc_group *group, int row_axis,
                      const tc_overlap *overlap, const tc_node_operand *x, int which);

// The most steps that one match adds to a group. It adds no more operands than half as many.
int tc_most_steps(const tc_facts *facts, const tc_group *group, const tc_overlap *overlap);

// Answers the plan's matches, which are on no list, by the node. A group that needs a row has it.
void tc_inline_matches(tc_plan *plan, const tc_facts *facts);
