// Runs one node by itself, on the backend's entry for its kind.
#pragma once

#include "core/tensor/node.h"

// Under the device's lock: allocates what the node needs, and launches it.
TC_CHECKED tc_node_run(const tc_node *node);

// How many positions of its generator a draw uses up.
static inline int64_t tc_draw_positions(tc_distribution distribution, int64_t count,
                                        tc_dtype dtype) {
    if ((int)distribution >= TC_FIRST_REJECTION) return count;
    return tc_divide_up(count * tc_itemsize(dtype), sizeof(tc_random_block));
}
