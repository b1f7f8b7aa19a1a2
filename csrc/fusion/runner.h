// Launches the groups of a plan: each as one kernel if it has one, and else node by node.
#pragma once

#include "fusion/plan.h"

// Plans, runs and retires the `count` chosen nodes. Those that have not run when one fails stay
// queued.
TC_CHECKED tc_run_chosen(tc_plan *plan, int count, bool blocking);
