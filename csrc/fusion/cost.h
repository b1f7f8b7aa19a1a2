// Whether to compute a result again wherever it is used, or to store it once.
#pragma once

#include "fusion/plan.h"

// In units of tc_op_cost, for one element of the node itself.
int tc_node_cost(const tc_facts *facts);

// For the plan's matches. work[i] is how many elements match i computes.
bool tc_is_worth_inlining(tc_plan *plan, int place, const int64_t *work);
