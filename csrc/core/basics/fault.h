// Errors that depend on the values in a tensor. A GPU flags them, and the next wait raises them.
#pragma once

#include <stdbool.h>

#include "core/basics/status.h"

typedef enum { TC_FAULT_NONE, TC_FAULT_NEGATIVE_POWER, TC_FAULT_INDEX, TC_FAULT_ARGUMENT } tc_fault;

// While this is set, the thread waits to raise them from the call that causes them.
extern _Thread_local bool tc_checks_at_once;

// Records the fault's message and returns its status.
TC_CHECKED tc_fault_raise(tc_fault fault);
