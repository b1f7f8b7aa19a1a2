#include "core/runtime/pool.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/basics/dims.h"
#include "core/basics/poison.h"
#include "core/runtime/capture.h"
#include "core/runtime/pool_parts.h"

enum {
    MIB = 1 << 20,
    // Small blocks have segments of their own, so that they never pin a large one.
    SMALL_BLOCK = MIB,
    SMALL_SEGMENT = 2 * MIB,
    LARGE_SEGMENT = 16 * MIB,
    // Likewise a large block is not cut from one that is both huge and many times its size.
    HUGE_BLOCK = 64 * MIB,
    MAX_OVERSIZE = 4,
    MAX_BIN_WALK = 16,
};

static atomic_bool is_bypassed;

void tc_pool_bypass(void) { is_bypassed = true; }

static bool is_whole_segment(const tc_block *block) { return !block->left && !block->right; }

static void release_segment(tc_pool *pool, tc_block *block) {
    TC_UNPOISON(block->data, block->nbytes);
    pool->device->backend->release(pool->device, block->data, block->nbytes);
    pool->reserved_bytes -= block->nbytes;
    record_free(pool, block);
}

static void make_free(tc_pool *pool, tc_block *block) {
    if (block->right && block->right->is_free) {
        bin_remove(block->right);
        absorb_right(pool, block);
    }
    if (block->left && block->left->is_free) {
        block = block->left;
        bin_remove(block);
        absorb_right(pool, block);
    }
    int64_t cached_bytes = pool->reserved_bytes - pool->live_bytes;
    bool is_surplus = cached_bytes > pool->device->backend->cache_limit_bytes;
    if (is_whole_segment(block) && (is_surplus || (is_bypassed && !pool->parent)))
        release_segment(pool, block);
    else
        bin_insert(block);
}

static void lift_quarantine(tc_pool *pool) {
    if (!pool->quarantine) return;
    uint64_t last_return = pool->device->returns;
    tc_device_await_others(pool->device, last_return);
    if (tc_device_owes_wait(pool->device, last_return)) return;
    for (tc_block *block = pool->quarantine, *next = NULL; block; block = next) {
        next = block->next;
        make_free(pool, block);
    }
    pool->quarantine = NULL;
    pool->quarantined_bytes = 0;
}

static void trim_arena(tc_pool *pool, arena *home) {
    for (int bin = 0; bin < BIN_COUNT; bin++) {
        tc_block *next = NULL;
        for (tc_block *block = home->bins[bin]; block; block = next) {
            next = block->next;
            if (!is_whole_segment(block)) continue;
            bin_remove(block);
            release_segment(pool, block);
        }
    }
}

static void trim(tc_pool *pool) {
    if (!tc_device_visit(pool->device)) return;
    lift_quarantine(pool);
    for (lane **each = pool->lanes; each < pool->lanes + TC_MAX_STREAMS; each++) {
        if (!*each) continue;
        trim_arena(pool, &(*each)->small);
        trim_arena(pool, &(*each)->large);
    }
    tc_device_leave(pool->device);
}

// Gives a new free segment.
static tc_status grow(tc_pool *pool, arena *home, int64_t nbytes, tc_block **out) {
    if (nbytes > pool->limit_bytes - pool->reserved_bytes) return TC_ERROR_MEMORY;
    tc_block *block = record_new(pool);
    if (!block) return TC_ERROR_MEMORY;
    void *data = NULL;
    tc_status status = pool->device->backend->allocate(pool->device, nbytes, &data);
    if (status != TC_OK) {
        record_free(pool, block);
        return status;
    }
    TC_POISON(data, nbytes);
    *block = (tc_block){.data = data, .nbytes = nbytes, .home = home};
    pool->reserved_bytes += nbytes;
    bin_insert(block);
    *out = block;
    return TC_OK;
}

static tc_status stats_locked(tc_pool *pool, tc_memory_stats *out) {
    *out = (tc_memory_stats){.live_bytes = pool->live_bytes,
                             .peak_bytes = pool->peak_bytes,
                             .cached_bytes = pool->reserved_bytes - pool->live_bytes};
    return pool->device->backend->memory_info(pool->device, &out->free_bytes, &out->total_bytes);
}

static tc_status out_of_memory(tc_pool *pool, int64_t nbytes) {
    tc_memory_stats stats;
    tc_status status = stats_locked(pool, &stats);
    if (status != TC_OK) return status;
    bool limited = pool->limit_bytes != INT64_MAX;
    return tc_fail(TC_ERROR_MEMORY,
                   "out of memory on %s: asked for %s, with %s live, %s cached and %s free of "
                   "%s%s%s; delete tensors or work in smaller pieces",
                   pool->device->name, tc_bytes_text(nbytes).text,
                   tc_bytes_text(stats.live_bytes).text, tc_bytes_text(stats.cached_bytes).text,
                   tc_bytes_text(stats.free_bytes).text, tc_bytes_text(stats.total_bytes).text,
                   limited ? ", under a memory limit of " : "",
                   limited ? tc_bytes_text(pool->limit_bytes).text : "");
}

static tc_status find_or_grow(tc_pool *pool, lane *own, int64_t nbytes, tc_block **out) {
    arena *home = nbytes <= SMALL_BLOCK ? &own->small : &own->large;
    if (is_bypassed) {
        lift_quarantine(pool);
        tc_status status = grow(pool, home, nbytes, out);
        return status == TC_ERROR_MEMORY ? out_of_memory(pool, nbytes) : status;
    }
    *out = find_fit(home, nbytes, MAX_BIN_WALK);
    if (*out && ((*out)->nbytes <= HUGE_BLOCK || (*out)->nbytes / MAX_OVERSIZE <= nbytes))
        return TC_OK;
    if (pool->quarantined_bytes >= nbytes) {
        lift_quarantine(pool);
        if (!pool->quarantine) return find_or_grow(pool, own, nbytes, out);
    }

    bool shares_segment = home == &own->large && nbytes <= LARGE_SEGMENT / 2;
    tc_status status =
        grow(pool, home, shares_segment ? LARGE_SEGMENT : round_up(nbytes, SMALL_SEGMENT), out);
    if (status != TC_ERROR_MEMORY) return status;

    trim(pool);
    status = grow(pool, home, nbytes, out);
    if (status != TC_ERROR_MEMORY) return status;

    *out = NULL;
    for (lane **each = pool->lanes; each < pool->lanes + TC_MAX_STREAMS && !*out; each++) {
        if (*each) *out = find_fit(&(*each)->small, nbytes, INT64_MAX);
        if (*each && !*out) *out = find_fit(&(*each)->large, nbytes, INT64_MAX);
    }
    return *out ? TC_OK : out_of_memory(pool, nbytes);
}

tc_status tc_pool_allocate_from_device(tc_pool *pool, int64_t nbytes, bool is_live,
                                       tc_block **out) {
    tc_device *device = pool->device;
    int stream = tc_stream_current(device);
    lane *own = NULL;
    tc_block *block = NULL;
    tc_status status = TC_OK;
    tc_pool_lock(pool);
    TC_TRY(find_lane(pool, stream, &own));
    TC_TRY(find_or_grow(pool, own, nbytes, &block));
    if (device->backend->streams && block->usage.streams & ~tc_stream_bit(stream)) {
        // A block of another stream's may also have been used by libraries that share that one.
        bool is_own = block->home == &own->small || block->home == &own->large;
        tc_usage usage = {block->usage.streams, is_own ? block->usage.epoch : TC_NOW};
        TC_TRY(tc_stream_await(device, stream, usage));
        if (is_own) block->usage = (tc_usage){tc_stream_bit(stream), usage.epoch};
    }
    take(pool, block, nbytes);
    if (is_live) count_as_live(pool, block->nbytes);
    *out = block;
done:
    tc_pool_unlock(pool);
    return status;
}

tc_status tc_pool_new(tc_device *device, tc_pool **out) {
    int64_t free_bytes = 0, total_bytes = 0;
    tc_status status = device->backend->memory_info(device, &free_bytes, &total_bytes);
    if (status != TC_OK) return status;
    tc_pool *pool = calloc(1, sizeof *pool);
    if (!pool) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    pool->device = device;
    pool->total_bytes = total_bytes;
    pool->limit_bytes = INT64_MAX;
    pthread_mutex_init(&pool->lock, NULL);
    *out = pool;
    return TC_OK;
}

static tc_status refuse(tc_pool *pool, int64_t nbytes) {
    tc_pool_lock(pool);
    tc_status status = out_of_memory(pool, nbytes);
    tc_pool_unlock(pool);
    return status;
}

static _Atomic int64_t grants_left, refusals_left;

int64_t tc_pool_plan_refusals(int64_t after, int64_t count) {
    grants_left = after;
    return atomic_exchange(&refusals_left, count);
}

tc_status tc_pool_allocate(tc_pool *pool, int64_t nbytes, tc_block **out) {
    if (refusals_left > 0 && grants_left-- <= 0) {
        refusals_left--;
        return refuse(pool->parent ? pool->parent : pool, nbytes);
    }
    int64_t rounded = nbytes ? round_up(nbytes, GRANULE) : GRANULE;
    // Atomics reach whole words, and the bins begin at 8 bytes.
    if (is_bypassed && !pool->parent) rounded = tc_greatest(round_up(nbytes, 4), 8);
    tc_status status = pool->parent ? tc_pool_allocate_from_parent(pool, rounded, out)
                                    : tc_pool_allocate_from_device(pool, rounded, true, out);
    if (status == TC_OK) TC_UNPOISON((*out)->data, nbytes);
    return status;
}

void tc_pool_free(tc_block *block) {
    tc_pool_free_used(block, tc_usage_current(block->home->pool->device));
}

void tc_pool_free_used(tc_block *block, tc_usage usage) {
    tc_pool *pool = block->home->pool;
    TC_POISON(block->data, block->nbytes);
    tc_pool_lock(pool);
    block->usage = usage;
    pool->live_bytes -= block->nbytes;
    make_free(pool, block);
    tc_pool_unlock(pool);
}

void tc_pool_quarantine(tc_block *block, tc_usage usage) {
    tc_pool *pool = block->home->pool;
    tc_pool_lock(pool);
    block->usage = usage;
    block->next = pool->quarantine;
    pool->quarantine = block;
    pool->quarantined_bytes += block->nbytes;
    pool->live_bytes -= block->nbytes;
    tc_pool_unlock(pool);
}

tc_usage tc_block_usage(const tc_block *block) { return block->usage; }

char *tc_block_data(const tc_block *block) { return block->data; }

tc_status tc_pool_check_possible(tc_pool *pool, int64_t nbytes) {
    if (nbytes <= pool->total_bytes && nbytes <= pool->limit_bytes) return TC_OK;
    return refuse(pool, nbytes);
}

void tc_pool_trim(tc_pool *pool) {
    tc_pool_lock(pool);
    trim(pool);
    tc_pool_unlock(pool);
}

int64_t tc_pool_limit(tc_pool *pool) {
    tc_pool_lock(pool);
    int64_t nbytes = pool->limit_bytes;
    tc_pool_unlock(pool);
    return nbytes;
}

void tc_pool_set_limit(tc_pool *pool, int64_t nbytes) {
    tc_pool_lock(pool);
    pool->limit_bytes = nbytes;
    if (pool->reserved_bytes > nbytes) trim(pool);
    tc_pool_unlock(pool);
}

tc_status tc_pool_stats(tc_pool *pool, tc_memory_stats *out) {
    tc_pool_lock(pool);
    tc_status status = stats_locked(pool, out);
    tc_pool_unlock(pool);
    return status;
}

void tc_pool_reset_peak(tc_pool *pool) {
    tc_pool_lock(pool);
    pool->peak_bytes = pool->live_bytes;
    tc_pool_unlock(pool);
}

int64_t tc_pool_take_rise(tc_pool *pool) {
    tc_pool_lock(pool);
    int64_t rise = pool->watched_peak_bytes - pool->watched_bytes;
    pool->watched_peak_bytes = pool->watched_bytes = pool->live_bytes;
    tc_pool_unlock(pool);
    return rise;
}

void tc_pool_lock(tc_pool *pool) { pthread_mutex_lock(&pool->lock); }
void tc_pool_unlock(tc_pool *pool) { pthread_mutex_unlock(&pool->lock); }
