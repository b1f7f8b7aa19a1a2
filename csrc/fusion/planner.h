// Divides the chosen nodes into groups.
#pragma once

#include "fusion/plan.h"

// After tc_choose_nodes. A node that ends up in no group need not run.
void tc_plan_groups(tc_plan *plan);
