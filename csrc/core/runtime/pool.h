// A caching allocator over a backend's segments, which it splits into blocks and merges again.
//
// Each stream has segments of its own, in which a freed block is reusable at once. If other streams
// have used the block, the stream waits for them when it takes it again. Thread-safe.
#pragma once

#include "core/backend/backend.h"
#include "core/runtime/stream.h"

typedef struct tc_pool tc_pool;
typedef struct tc_block tc_block;

typedef struct {
    int64_t live_bytes, peak_bytes, cached_bytes, free_bytes, total_bytes;
} tc_memory_stats;

TC_CHECKED tc_pool_new(tc_device *device, tc_pool **out);

// When memory runs out, releases the cache and tries again before failing with the figures.
TC_CHECKED tc_pool_allocate(tc_pool *pool, int64_t nbytes, tc_block **out);
// For a block that only this thread's stream has used, and for any other.
void tc_pool_free(tc_block *block);
void tc_pool_free_used(tc_block *block, tc_usage usage);
// For one that another library has returned. It stays aside until the pool would otherwise grow.
void tc_pool_quarantine(tc_block *block, tc_usage usage);
// On a device without streams, the usage that the block was last freed with.
tc_usage tc_block_usage(const tc_block *block);
char *tc_block_data(const tc_block *block);

// Fails as an allocation would if `nbytes` could not fit even into an empty device.
TC_CHECKED tc_pool_check_possible(tc_pool *pool, int64_t nbytes);

// For tests: all pools together grant `after` allocations, and then refuse `count` in a row.
// Returns how many refusals were left of the plan before.
int64_t tc_pool_plan_refusals(int64_t after, int64_t count);
// From now on each block is a segment of its own size, released when it is freed, so that
// compute-sanitizer sees where tensors begin and end. A capture cannot bear that.
void tc_pool_bypass(void);

// Gives every wholly free segment back to the backend.
void tc_pool_trim(tc_pool *pool);
// Bounds live and cached bytes together; INT64_MAX for no bound.
void tc_pool_set_limit(tc_pool *pool, int64_t nbytes);
int64_t tc_pool_limit(tc_pool *pool);
TC_CHECKED tc_pool_stats(tc_pool *pool, tc_memory_stats *out);
void tc_pool_reset_peak(tc_pool *pool);
// How far the live bytes have risen, at most, since the last call.
int64_t tc_pool_take_rise(tc_pool *pool);

// For holding the pool still across a fork.
void tc_pool_lock(tc_pool *pool);
void tc_pool_unlock(tc_pool *pool);
