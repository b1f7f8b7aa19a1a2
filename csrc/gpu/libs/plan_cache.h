// The plans of a library on one GPU, by key. When the cache is full, the least recently used plan
// goes. The host's lock guards it.
#pragma once

#include "gpu/runtime/gpu.h"

typedef struct tc_plan tc_plan;

typedef struct {
    int capacity;
    // A plan is a struct that begins with a tc_plan and then the key, which has no padding.
    size_t plan_bytes, key_bytes;
    // Fills in the rest of a zeroed plan. It may let other threads run.
    tc_status (*make)(tc_plan *plan);
    // Optional. Called once no kernel or graph needs the plan any more.
    void (*destroy)(tc_plan *plan);
} tc_plan_kind;

struct tc_plan {
    const tc_plan_kind *kind;
    tc_gpu *gpu;
    atomic_int holders; // the cache, calls, and graphs
};

// Gives a reference. *cache starts as NULL. A capture in progress keeps the plan too.
TC_CHECKED tc_plan_find(tc_gpu *gpu, struct tc_plan_cache **cache, const tc_plan_kind *kind,
                        const void *key, tc_plan **out);
// Accepts NULL.
void tc_plan_release(tc_plan *plan);
