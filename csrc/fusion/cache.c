#include "fusion/cache.h"

#include <stdlib.h>

#include "core/basics/hash.h"
#include "fusion/fusion.h"

enum { SETS = 256, WAYS = 8 };

_Thread_local int64_t tc_fusion_cold_groups;

typedef struct {
    tc_variant variant;
    tc_program program;
} key;

// Until it has a kernel, an entry is known by its hash alone.
typedef struct {
    uint64_t hash, last_seen;
    int runs;
    key *key;
    void *kernel;
} entry;

struct tc_cache {
    tc_device *device;
    uint64_t clock;
    entry sets[SETS][WAYS];
};

tc_cache *tc_cache_new(tc_device *device) {
    tc_cache *cache = calloc(1, sizeof *cache);
    if (cache) cache->device = device;
    return cache;
}

static size_t used_bytes(const tc_program *program) {
    return offsetof(tc_program, steps) + program->nsteps * sizeof(tc_step);
}

static bool matches(const key *known, const tc_program *program, const tc_variant *variant) {
    return known->program.nsteps == program->nsteps && known->variant.nbytes == variant->nbytes &&
           memcmp(&known->program, program, used_bytes(program)) == 0 &&
           memcmp(known->variant.bytes, variant->bytes, variant->nbytes) == 0;
}

// Programs that are seen once must not push out kernels, but need two places to be counted in.
static entry *choose_victim(entry *set) {
    entry *oldest = set, *oldest_cold = NULL;
    int cold = 0;
    for (entry *way = set; way < set + WAYS; way++) {
        if (way->last_seen < oldest->last_seen) oldest = way;
        if (way->kernel) continue;
        cold++;
        if (!oldest_cold || way->last_seen < oldest_cold->last_seen) oldest_cold = way;
    }
    return cold >= 2 ? oldest_cold : oldest;
}

static entry *find_entry(tc_cache *cache, const tc_program *program, const tc_variant *variant) {
    uint64_t hash =
        tc_hash(program, used_bytes(program), tc_hash(variant->bytes, variant->nbytes, 0));
    entry *set = cache->sets[hash % SETS];
    for (entry *way = set; way < set + WAYS; way++)
        if (way->hash == hash && (!way->key || matches(way->key, program, variant))) return way;

    entry *victim = choose_victim(set);
    if (victim->kernel) cache->device->backend->compiler->discard(victim->kernel);
    free(victim->key);
    *victim = (entry){.hash = hash};
    return victim;
}

static void compile(tc_device *device, entry *found, const tc_program *program,
                    const tc_variant *variant, bool blocking) {
    key *copy = malloc(offsetof(key, program) + used_bytes(program));
    if (!copy) return;
    found->kernel = device->backend->compiler->compile(device, program, variant, blocking);
    if (!found->kernel) {
        free(copy);
        return;
    }
    copy->variant = *variant;
    memcpy(&copy->program, program, used_bytes(program));
    found->key = copy;
}

const void *tc_cache_find(tc_cache *cache, const tc_program *program, const tc_loop *loop,
                          bool blocking) {
    const tc_compiler *compiler = cache->device->backend->compiler;
    tc_variant variant;
    variant.nbytes = 0;
    if (compiler->classify) compiler->classify(program, loop, &variant);
    entry *found = find_entry(cache, program, &variant);
    found->last_seen = ++cache->clock;
    if (found->runs < compiler->runs_before_compiling) found->runs++;
    if (!found->kernel && (blocking || found->runs == compiler->runs_before_compiling))
        compile(cache->device, found, program, &variant, blocking);
    if (!found->kernel) tc_fusion_cold_groups++;
    if (!found->kernel || !compiler->is_ready) return found->kernel;
    return compiler->is_ready(cache->device, found->kernel, blocking) ? found->kernel : NULL;
}
