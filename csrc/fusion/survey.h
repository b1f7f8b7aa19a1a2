// Gathers the facts about each chosen node that follow from the nodes before it. The planner, which
// goes backwards, uses them to see what a choice would bring in.
#pragma once

#include "fusion/plan.h"

void tc_survey(tc_plan *plan);

// Storages from this size on count towards the peak of memory.
enum { TC_LARGE_TEMPORARY = 4 << 20 };

// Whether the reduction is spelled out as elementwise steps, in a loop that does so many parts.
bool tc_is_spelled_out(const tc_facts *facts, int parts);
