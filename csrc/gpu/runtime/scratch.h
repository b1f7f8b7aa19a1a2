// Working memory for one operator. It may be freed as soon as the last launch is made.
#pragma once

#include "core/runtime/capture.h"

enum { TC_MAX_SCRATCH_BLOCKS = 4 };

typedef struct {
    tc_device *device;
    int count;
    tc_block *blocks[TC_MAX_SCRATCH_BLOCKS];
} tc_scratch;

static inline TC_CHECKED tc_scratch_take(tc_scratch *scratch, int64_t nbytes, char **out) {
    tc_status status = tc_pool_allocate(tc_device_scratch_pool(scratch->device), nbytes,
                                        &scratch->blocks[scratch->count]);
    if (status == TC_OK) *out = tc_block_data(scratch->blocks[scratch->count++]);
    return status;
}

static inline void tc_scratch_clear(tc_scratch *scratch) {
    while (scratch->count > 0)
        tc_pool_free(scratch->blocks[--scratch->count]);
}
