// The CPU backend's entries that are loops of their own, each as core/backend/backend.h describes
// it.
#pragma once

#include "core/backend/host.h"
#include "core/basics/stats.h"
#include "core/runtime/device.h"

enum { TC_CPU_LONG_LOOP = 1 << 15 };

// For a locked entry: counts its loop, and lets other threads run during a long one.
static inline void tc_cpu_begin_locked(tc_device *device, int64_t elements) {
    tc_stat_add(TC_STAT_LAUNCHES, 1);
    if (elements >= TC_CPU_LONG_LOOP) tc_device_suspend_host(device);
}

// These do the same around the loop of any other entry.
static inline void *tc_cpu_begin(int64_t elements) {
    tc_stat_add(TC_STAT_LAUNCHES, 1);
    return elements >= TC_CPU_LONG_LOOP ? tc_host.suspend() : NULL;
}

static inline void tc_cpu_end(void *host) {
    if (host) tc_host.resume(host);
}

TC_CHECKED tc_cpu_gather_indexed(tc_device *device, const tc_indexing *indexing,
                                 const tc_loop *loop);
TC_CHECKED tc_cpu_scatter_indexed(tc_device *device, tc_op op, const tc_indexing *indexing,
                                  const tc_loop *loop);
TC_CHECKED tc_cpu_nonzero(tc_device *device, const tc_b8 *mask, int64_t length, int64_t count,
                          int64_t *positions);
TC_CHECKED tc_cpu_random(tc_device *device, const tc_draw *draw);
TC_CHECKED tc_cpu_scan(tc_device *device, const tc_scan *scan);
// The loop of that alone, which the interpreter runs on tiles.
void tc_cpu_accumulate(const tc_scan *scan);
TC_CHECKED tc_cpu_reduce_segments(tc_device *device, const tc_segments *segments);
TC_CHECKED tc_cpu_sort(tc_device *device, const tc_rows *rows, char *sorted, int64_t *positions);
TC_CHECKED tc_cpu_select(tc_device *device, const tc_rows *rows, int count, int64_t *positions);
TC_CHECKED tc_cpu_search(tc_device *device, const tc_rows *row, const char *queries, int64_t count,
                         bool right, int64_t *positions);
