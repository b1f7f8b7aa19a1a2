#include "gpu/libs/plan_cache.h"

#include <stdlib.h>
#include <string.h>

#include "core/basics/hash.h"
#include "core/runtime/capture.h"
#include "gpu/runtime/context.h"

typedef struct {
    uint64_t hash, last_use;
    tc_plan *plan;
} entry;

struct tc_plan_cache {
    uint64_t clock;
    int count;
    entry entries[];
};

static void destroy(void *argument) {
    tc_plan *plan = argument;
    if (tc_gpu_begin_visit(plan->gpu)) {
        // It may own the code and the tables of kernels that are still running.
        if (tc_gpu_finish_own_work(plan->gpu)) plan->kind->destroy(plan);
        tc_gpu_end_visit();
    }
    free(plan);
}

void tc_plan_release(tc_plan *plan) {
    if (!plan || --plan->holders > 0) return;
    if (plan->kind->destroy)
        tc_outside_capture(&plan->gpu->device, destroy, plan);
    else
        free(plan);
}

static void release_for_graph(void *plan) { tc_plan_release(plan); }

static entry *look_up(struct tc_plan_cache *cache, uint64_t hash, const void *key, size_t nbytes) {
    for (entry *each = cache->entries; each < cache->entries + cache->count; each++)
        if (each->hash == hash && memcmp(each->plan + 1, key, nbytes) == 0) return each;
    return NULL;
}

static entry *make_room(struct tc_plan_cache *cache, int capacity) {
    if (cache->count < capacity) return &cache->entries[cache->count++];
    entry *oldest = cache->entries;
    for (entry *each = oldest; each < cache->entries + capacity; each++)
        if (each->last_use < oldest->last_use) oldest = each;
    tc_plan_release(oldest->plan);
    return oldest;
}

static tc_status make(tc_gpu *gpu, const tc_plan_kind *kind, const void *key, tc_plan **out) {
    tc_plan *plan = calloc(1, kind->plan_bytes);
    if (!plan) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    *plan = (tc_plan){kind, gpu, 1};
    memcpy(plan + 1, key, kind->key_bytes);
    tc_status status = kind->make(plan);
    if (status == TC_OK)
        *out = plan;
    else
        free(plan);
    return status;
}

tc_status tc_plan_find(tc_gpu *gpu, struct tc_plan_cache **cache, const tc_plan_kind *kind,
                       const void *key, tc_plan **out) {
    if (!*cache) *cache = calloc(1, sizeof **cache + (size_t)kind->capacity * sizeof(entry));
    if (!*cache) return tc_fail(TC_ERROR_MEMORY, "out of host memory");
    uint64_t hash = tc_hash(key, kind->key_bytes, 0);
    entry *found = look_up(*cache, hash, key, kind->key_bytes);
    tc_status status = TC_OK;
    if (!found) {
        tc_plan *made = NULL;
        TC_TRY(make(gpu, kind, key, &made));
        found = make_room(*cache, kind->capacity);
        *found = (entry){.hash = hash, .plan = made};
    }
    found->last_use = ++(*cache)->clock;
    if (tc_capturing && kind->destroy) {
        found->plan->holders++;
        TC_TRY(tc_capture_hold(release_for_graph, found->plan));
    }
    found->plan->holders++;
    *out = found->plan;
done:
    return status;
}
