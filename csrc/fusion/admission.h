// Whether a node can be computed within a group that runs later than its own place.
#pragma once

#include "fusion/plan.h"

// The axis of the group along which the node's value is one for a whole row: the group's row, one
// that could become that, or a new last one. -1 if there is none, or the node has no use for one.
int tc_row_for(const tc_facts *facts, const tc_group *group, tc_view view);

// How many elements a match computes.
int64_t tc_work_of(const tc_plan *plan, const tc_facts *facts, const tc_match *match);

// Whether the plan's matches are all in one group, and name each element of the result once.
bool tc_matches_are_onto(const tc_plan *plan, const tc_facts *facts);

// Why the plan's matches cannot be answered by the node, or cannot be stored as well; or TC_JOINED.
tc_ending tc_admit(tc_plan *plan, const tc_facts *facts);
tc_ending tc_admit_stores(const tc_plan *plan, const tc_facts *facts);

// Whether a node that the group does not need would hold large inputs for no gain by joining it.
bool tc_would_raise_peak(const tc_plan *plan, const tc_facts *facts, const tc_group *group);
