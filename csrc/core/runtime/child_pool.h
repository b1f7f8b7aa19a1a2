// Pools whose segments are blocks of another pool. A graph keeps its temporaries in one.
#pragma once

#include "core/runtime/pool.h"

// It keeps the blocks that it takes from `parent` until it is deleted.
TC_CHECKED tc_pool_new_child(tc_pool *parent, tc_pool **out);
// Starts it with one segment, in which all blocks can merge, if there is room for that. `settle`
// gives back the part that was never used, after the last allocation.
void tc_pool_reserve(tc_pool *child, int64_t nbytes);
void tc_pool_settle(tc_pool *child);
// Its blocks need not have been freed.
void tc_pool_delete_child(tc_pool *pool, tc_usage usage);
