// The blocks and bins that pools are made of, for pool.c and child_pool.c alone.
#pragma once

#include <stdlib.h>

#include "core/basics/dims.h"
#include "core/runtime/device.h"

enum {
    GRANULE = 256,
    BIN_BITS = 3, // eight bins for each power of two
    BIN_WORDS = 8,
    BIN_COUNT = 64 * BIN_WORDS,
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

struct tc_pool {
    tc_device *device;
    tc_pool *parent;
    struct segment *segments, *reserve; // a child's segments
    int64_t used_reserve_bytes;
    int64_t watched_bytes, watched_peak_bytes;
    pthread_mutex_t lock;
    lane *lanes[TC_MAX_STREAMS];
    tc_block *spares, *quarantine;
    int64_t quarantined_bytes;
    int64_t live_bytes, peak_bytes, reserved_bytes, total_bytes;
    _Atomic int64_t limit_bytes;
};

// The two sources of a block, of a size that is already rounded. Each takes the pool's lock.
TC_CHECKED tc_pool_allocate_from_device(tc_pool *pool, int64_t nbytes, bool is_live,
                                        tc_block **out);
TC_CHECKED tc_pool_allocate_from_parent(tc_pool *pool, int64_t nbytes, tc_block **out);

static inline int64_t round_up(int64_t value, int64_t unit) {
    return (value + unit - 1) / unit * unit;
}

static inline int bin_of(int64_t nbytes) {
    int top = 63 - __builtin_clzll((uint64_t)nbytes);
    return top << BIN_BITS | (int)(nbytes >> (top - BIN_BITS) & ((1 << BIN_BITS) - 1));
}

static inline void bin_insert(tc_block *block) {
    arena *home = block->home;
    int bin = bin_of(block->nbytes);
    block->is_free = true;
    block->previous = NULL;
    block->next = home->bins[bin];
    if (block->next) block->next->previous = block;
    home->bins[bin] = block;
    home->occupied[bin / 64] |= 1ull << bin % 64;
}

static inline void bin_remove(tc_block *block) {
    arena *home = block->home;
    int bin = bin_of(block->nbytes);
    block->is_free = false;
    if (block->next) block->next->previous = block->previous;
    if (block->previous)
        block->previous->next = block->next;
    else if (!(home->bins[bin] = block->next))
        home->occupied[bin / 64] &= ~(1ull << bin % 64);
}

static inline tc_block *find_fit(const arena *home, int64_t nbytes, int64_t max_walk) {
    int bin = bin_of(nbytes);
    for (tc_block *block = home->bins[bin]; block && max_walk-- > 0; block = block->next)
        if (block->nbytes >= nbytes) return block;
    for (bin++; bin < BIN_COUNT; bin = (bin / 64 + 1) * 64) {
        uint64_t later = home->occupied[bin / 64] >> bin % 64;
        if (later) return home->bins[bin + __builtin_ctzll(later)];
    }
    return NULL;
}

static inline tc_block *record_new(tc_pool *pool) {
    tc_block *block = pool->spares;
    if (!block) return malloc(sizeof *block);
    pool->spares = block->next;
    return block;
}

static inline void record_free(tc_pool *pool, tc_block *block) {
    block->next = pool->spares;
    pool->spares = block;
}

// Leaves the rest in place if there is no record to describe it.
static inline void split(tc_pool *pool, tc_block *block, int64_t nbytes) {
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

static inline void absorb_right(tc_pool *pool, tc_block *block) {
    tc_block *right = block->right;
    block->nbytes += right->nbytes;
    block->usage = tc_usage_union(block->usage, right->usage);
    block->right = right->right;
    if (block->right) block->right->left = block;
    record_free(pool, right);
}

static inline tc_status find_lane(tc_pool *pool, int stream, lane **out) {
    if (!pool->lanes[stream]) {
        pool->lanes[stream] = calloc(1, sizeof(lane));
        if (!pool->lanes[stream]) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
        pool->lanes[stream]->small.pool = pool->lanes[stream]->large.pool = pool;
    }
    *out = pool->lanes[stream];
    return TC_OK;
}

// Takes a free block out of its bin, and cuts it down.
static inline void take(tc_pool *pool, tc_block *block, int64_t nbytes) {
    bin_remove(block);
    split(pool, block, nbytes);
}

static inline void count_as_live(tc_pool *pool, int64_t nbytes) {
    pool->live_bytes += nbytes;
    pool->peak_bytes = tc_greatest(pool->peak_bytes, pool->live_bytes);
    pool->watched_peak_bytes = tc_greatest(pool->watched_peak_bytes, pool->live_bytes);
}
