#include "core/pool.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/capture.h"
#include "core/dims.h"
#include "core/poison.h"

enum {
    GRANULE = 256,
    MIB = 1 << 20,
    // Small blocks have segments of their own, so that they never pin a large one.
    SMALL_BLOCK = MIB,
    SMALL_SEGMENT = 2 * MIB,
    LARGE_SEGMENT = 16 * MIB,
    // Likewise a large block is not cut from one that is both huge and many times its size.
    HUGE_BLOCK = 64 * MIB,
    MAX_OVERSIZE = 4,
    CHILD_SEGMENT = 64 << 10,

    BIN_BITS = 3, // eight bins for each power of two
    BIN_WORDS = 8,
    BIN_COUNT = 64 * BIN_WORDS,
    MAX_BIN_WALK = 16,
};

// Free blocks by size. Finding one takes constant time.
typedef struct {
    tc_block *bins[BIN_COUNT];
    uint64_t occupied[BIN_WORDS];
    tc_pool *pool;
} arena;

struct tc_block {
    char *data;
    int64_t nbytes;
    bool is_free;
    tc_usage usage; // that may be unfinished
    arena *home;
    tc_block *left, *right;    // neighbours in the segment
    tc_block *previous, *next; // in a bin, or among the spare records
};

typedef struct {
    arena small, large;
} lane;

// A child pool's segment.
typedef struct lease {
    tc_block *outer, *first;
    struct lease *next;
} lease;

struct tc_pool {
    tc_device *device;
    tc_pool *parent;
    lease *leases, *reserve;
    int64_t used_reserve_bytes, watched_bytes, watched_peak_bytes;
    pthread_mutex_t lock;
    lane *lanes[TC_MAX_STREAMS];
    tc_block *spares;
    int64_t live_bytes, peak_bytes, reserved_bytes, total_bytes;
    _Atomic int64_t limit_bytes;
};

static atomic_bool is_bypassed;

void tc_pool_bypass(void) { is_bypassed = true; }

static int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

static int bin_of(int64_t nbytes) {
    int top = 63 - __builtin_clzll((uint64_t)nbytes);
    return top << BIN_BITS | (int)(nbytes >> (top - BIN_BITS) & ((1 << BIN_BITS) - 1));
}

static void bin_insert(tc_block *block) {
    arena *home = block->home;
    int bin = bin_of(block->nbytes);
    block->is_free = true;
    block->previous = NULL;
    block->next = home->bins[bin];
    if (block->next) block->next->previous = block;
    home->bins[bin] = block;
    home->occupied[bin / 64] |= 1ull << bin % 64;
}

static void bin_remove(tc_block *block) {
    arena *home = block->home;
    int bin = bin_of(block->nbytes);
    block->is_free = false;
    if (block->next) block->next->previous = block->previous;
    if (block->previous)
        block->previous->next = block->next;
    else if (!(home->bins[bin] = block->next))
        home->occupied[bin / 64] &= ~(1ull << bin % 64);
}

static tc_block *find_fit(const arena *home, int64_t nbytes, int64_t max_walk) {
    int bin = bin_of(nbytes);
    for (tc_block *block = home->bins[bin]; block && max_walk-- > 0; block = block->next)
        if (block->nbytes >= nbytes) return block;
    for (bin++; bin < BIN_COUNT; bin = (bin / 64 + 1) * 64) {
        uint64_t later = home->occupied[bin / 64] >> bin % 64;
        if (later) return home->bins[bin + __builtin_ctzll(later)];
    }
    return NULL;
}

static tc_block *record_new(tc_pool *pool) {
    tc_block *block = pool->spares;
    if (!block) return malloc(sizeof *block);
    pool->spares = block->next;
    return block;
}

static void record_free(tc_pool *pool, tc_block *block) {
    block->next = pool->spares;
    pool->spares = block;
}

// Leaves the rest in place if there is no record to describe it.
static void split(tc_pool *pool, tc_block *block, int64_t nbytes) {
    tc_block *rest = block->nbytes > nbytes ? record_new(pool) : NULL;
    if (!rest) return;
    *rest = (tc_block){.data = block->data + nbytes,
                       .nbytes = block->nbytes - nbytes,
                       .usage = block->usage,
                       .home = block->home,
                       .left = block,
                       .right = block->right};
    if (rest->right) rest->right->left = rest;
    block->right = rest;
    block->nbytes = nbytes;
    bin_insert(rest);
}

static void absorb_right(tc_pool *pool, tc_block *block) {
    tc_block *right = block->right;
    block->nbytes += right->nbytes;
    block->usage = tc_usage_union(block->usage, right->usage);
    block->right = right->right;
    if (block->right) block->right->left = block;
    record_free(pool, right);
}

static bool is_whole_segment(const tc_block *block) { return !block->left && !block->right; }

static void release_segment(tc_pool *pool, tc_block *block) {
    TC_UNPOISON(block->data, block->nbytes);
    pool->device->backend->release(pool->device, block->data, block->nbytes);
    pool->reserved_bytes -= block->nbytes;
    record_free(pool, block);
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
        tc_status status = grow(pool, home, nbytes, out);
        return status == TC_ERROR_MEMORY ? out_of_memory(pool, nbytes) : status;
    }
    *out = find_fit(home, nbytes, MAX_BIN_WALK);
    if (*out && ((*out)->nbytes <= HUGE_BLOCK || (*out)->nbytes / MAX_OVERSIZE <= nbytes))
        return TC_OK;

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

static tc_status find_lane(tc_pool *pool, int stream, lane **out) {
    if (!pool->lanes[stream]) {
        pool->lanes[stream] = calloc(1, sizeof(lane));
        if (!pool->lanes[stream]) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
        pool->lanes[stream]->small.pool = pool->lanes[stream]->large.pool = pool;
    }
    *out = pool->lanes[stream];
    return TC_OK;
}

// Takes a free block out of its bin, and cuts it down.
static void take(tc_pool *pool, tc_block *block, int64_t nbytes) {
    bin_remove(block);
    split(pool, block, nbytes);
}

static void count_as_live(tc_pool *pool, int64_t nbytes) {
    pool->live_bytes += nbytes;
    pool->peak_bytes = tc_greatest(pool->peak_bytes, pool->live_bytes);
    pool->watched_peak_bytes = tc_greatest(pool->watched_peak_bytes, pool->live_bytes);
}

static tc_status allocate_from_device(tc_pool *pool, int64_t nbytes, bool is_live, tc_block **out) {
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

static tc_status add_lease(tc_pool *pool, arena *home, int64_t nbytes, bool is_live,
                           tc_block **out) {
    lease *added = malloc(sizeof *added);
    tc_block *first = malloc(sizeof *first);
    tc_status status = added && first
                           ? allocate_from_device(pool->parent, nbytes, is_live, &added->outer)
                           : tc_fail(TC_ERROR_MEMORY, "out of host memory");
    if (status != TC_OK) {
        free(added);
        free(first);
        return status;
    }
    *first = (tc_block){.data = added->outer->data, .nbytes = added->outer->nbytes, .home = home};
    bin_insert(first);
    added->first = *out = first; // merging keeps the left one's record
    added->next = pool->leases;
    pool->leases = added;
    return TC_OK;
}

// A reserve counts as cached, but for the part that has been used.
static void use_reserve(tc_pool *child, const tc_block *block) {
    const tc_block *reserve = child->reserve->outer;
    uintptr_t offset = (uintptr_t)block->data - (uintptr_t)reserve->data;
    if (offset >= (uintptr_t)reserve->nbytes) return;
    int64_t more = tc_greatest((int64_t)offset + block->nbytes - child->used_reserve_bytes, 0);
    child->used_reserve_bytes += more;
    tc_pool_lock(child->parent);
    count_as_live(child->parent, more);
    tc_pool_unlock(child->parent);
}

static tc_status allocate_from_parent(tc_pool *pool, int64_t nbytes, tc_block **out) {
    lane *only = NULL;
    tc_status status = TC_OK;
    tc_pool_lock(pool);
    TC_TRY(find_lane(pool, 0, &only));
    arena *home = nbytes < CHILD_SEGMENT ? &only->small : &only->large;
    tc_block *block = find_fit(home, nbytes, INT64_MAX);
    if (!block) TC_TRY(add_lease(pool, home, tc_greatest(nbytes, CHILD_SEGMENT), true, &block));
    take(pool, block, nbytes);
    count_as_live(pool, block->nbytes);
    if (pool->reserve) use_reserve(pool, block);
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

tc_status tc_pool_new_child(tc_pool *parent, tc_pool **out) {
    tc_pool *pool = calloc(1, sizeof *pool);
    if (!pool) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    pool->device = parent->device;
    pool->parent = parent;
    pthread_mutex_init(&pool->lock, NULL);
    *out = pool;
    return TC_OK;
}

void tc_pool_reserve(tc_pool *child, int64_t nbytes) {
    lane *only = NULL;
    tc_block *block = NULL;
    if (nbytes > CHILD_SEGMENT && find_lane(child, 0, &only) == TC_OK &&
        add_lease(child, &only->large, round_up(nbytes, GRANULE), false, &block) == TC_OK)
        child->reserve = child->leases;
}

void tc_pool_settle(tc_pool *child) {
    if (!child->reserve) return;
    tc_pool *pool = child->parent;
    tc_block *outer = child->reserve->outer;
    tc_pool_lock(pool);
    int64_t before = outer->nbytes;
    split(pool, outer, tc_greatest(child->used_reserve_bytes, GRANULE));
    count_as_live(pool, outer->nbytes - child->used_reserve_bytes);
    child->reserve = NULL;
    tc_block *rest = outer->nbytes < before ? outer->right : NULL;
    if (rest && rest->right && rest->right->is_free) {
        bin_remove(rest);
        bin_remove(rest->right);
        absorb_right(pool, rest);
        bin_insert(rest);
    }
    tc_pool_unlock(pool);
}

void tc_pool_delete_child(tc_pool *pool, tc_usage usage) {
    tc_pool_settle(pool);
    for (lease *each = pool->leases, *later = NULL; each; each = later) {
        later = each->next;
        for (tc_block *block = each->first; block; block = block->right)
            record_free(pool, block);
        tc_pool_free_used(each->outer, usage);
        free(each);
    }
    for (tc_block *block = pool->spares, *next = NULL; block; block = next) {
        next = block->next;
        free(block);
    }
    pthread_mutex_destroy(&pool->lock);
    free(pool->lanes[0]);
    free(pool);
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
    tc_status status = pool->parent ? allocate_from_parent(pool, rounded, out)
                                    : allocate_from_device(pool, rounded, true, out);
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
