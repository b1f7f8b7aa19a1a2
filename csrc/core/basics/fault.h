// Errors that depend on the values in a tensor. A GPU flags them, and the next wait raises them.
#pragma once

#include "core/basics/status.h"

typedef enum { TC_FAULT_NONE, TC_FAULT_NEGATIVE_POWER, TC_FAULT_INDEX, TC_FAULT_ARGUMENT } tc_fault;

// Records the fault's message and returns its status.
TC_CHECKED tc_fault_raise(tc_fault fault);
