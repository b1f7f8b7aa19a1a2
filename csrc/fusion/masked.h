// Lets `x[mask] = f(x[mask], y[mask])` run as `x = where(mask, f(x, y), x)`.
#pragma once

#include "fusion/queue.h"

// `positions` are those of a mask, and the first axis of `values` goes with them. If the values are
// still pending, and come from elementwise operators on what the same mask selected, this records
// those for all of the mask's elements. It then gives the mask, shaped to broadcast, and the
// result.
bool tc_unmask(const tc_storage *positions, const tc_tensor *values, tc_tensor *mask,
               tc_tensor *out);
