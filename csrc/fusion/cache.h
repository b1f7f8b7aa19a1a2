// A device's kernels by program, and a count of the programs that have none yet. Its size is fixed.
#pragma once

#include "core/backend/compiler.h"
#include "core/runtime/device.h"

typedef struct tc_cache tc_cache;

// NULL if there is no memory.
tc_cache *tc_cache_new(tc_device *device);

// Counts a run, and gives the kernel if it is ready. With `blocking`, it compiles at once and
// waits. The kernel is valid until the next call. Needs the device's lock.
const void *tc_cache_find(tc_cache *cache, const tc_program *program, const tc_loop *loop,
                          bool blocking);
