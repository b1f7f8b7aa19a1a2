// Reads and writes the elements of a selection. These may rearrange its index arrays.
#pragma once

#include "core/indexing/selection.h"
#include "core/operators/elementwise.h"

TC_CHECKED tc_gather(tc_selection *selection, tc_tensor *out);

// `op` is TC_OP_CAST to assign, where the last of repeated indices wins; or add, maximum or
// minimum, where all of them count. x is the tensor that was selected from, and `values` is on its
// device.
TC_CHECKED tc_scatter(const char *name, tc_op op, const tc_tensor *x, tc_selection *selection,
                      const tc_tensor *values);
// Whether such values take the target's dtype, whatever the rule of casting says.
bool tc_scatter_converts(tc_op op, tc_dtype target, tc_dtype values);
