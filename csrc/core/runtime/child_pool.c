#include "core/runtime/child_pool.h"

#include "core/runtime/pool_parts.h"

enum { CHILD_SEGMENT = 64 << 10 };

// One segment.
typedef struct segment {
    tc_block *outer, *first;
    struct segment *next;
} segment;

static tc_status add_segment(tc_pool *pool, arena *home, int64_t nbytes, bool is_live,
                             tc_block **out) {
    segment *added = malloc(sizeof *added);
    tc_block *first = malloc(sizeof *first);
    tc_status status =
        added && first ? tc_pool_allocate_from_device(pool->parent, nbytes, is_live, &added->outer)
                       : tc_fail(TC_ERROR_MEMORY, "out of host memory");
    if (status != TC_OK) {
        free(added);
        free(first);
        return status;
    }
    *first = (tc_block){.data = added->outer->data, .nbytes = added->outer->nbytes, .home = home};
    bin_insert(first);
    added->first = *out = first; // merging keeps the left one's record
    added->next = pool->segments;
    pool->segments = added;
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

tc_status tc_pool_allocate_from_parent(tc_pool *pool, int64_t nbytes, tc_block **out) {
    lane *only = NULL;
    tc_status status = TC_OK;
    tc_pool_lock(pool);
    TC_TRY(find_lane(pool, 0, &only));
    arena *home = nbytes < CHILD_SEGMENT ? &only->small : &only->large;
    tc_block *block = find_fit(home, nbytes, INT64_MAX);
    if (!block) TC_TRY(add_segment(pool, home, tc_greatest(nbytes, CHILD_SEGMENT), true, &block));
    take(pool, block, nbytes);
    count_as_live(pool, block->nbytes);
    if (pool->reserve) use_reserve(pool, block);
    *out = block;
done:
    tc_pool_unlock(pool);
    return status;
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
        add_segment(child, &only->large, round_up(nbytes, GRANULE), false, &block) == TC_OK)
        child->reserve = child->segments;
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
    for (segment *each = pool->segments, *later = NULL; each; each = later) {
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
