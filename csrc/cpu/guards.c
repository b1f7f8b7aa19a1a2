#include "cpu/guards.h"

#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "cpu/copy.h"

// A mask that turns out to be false everywhere spares all the steps under it.
static tc_cpu_coverage restrict_to(tc_cpu_guard outer, int64_t count, tc_b8 *restrict mask) {
    for (int64_t i = 0; outer.coverage == TC_CPU_SOMEWHERE && i < count; i++)
        mask[i] &= outer.mask[i];
    return memchr(mask, 1, count) ? TC_CPU_SOMEWHERE : TC_CPU_NOWHERE;
}

static void mark_line(int64_t first, int64_t stride, int64_t length, int64_t bound, tc_b8 *mask) {
    if (stride == 0 || stride == 1) {
        int64_t start = tc_greatest(-first, 0), end = tc_least(bound - first, length);
        if (stride == 0) end = start == 0 && end > 0 ? length : 0;
        memset(mask, 0, length);
        if (start < end) memset(mask + start, 1, end - start);
        return;
    }
    for (int64_t i = 0; i < length; i++)
        mask[i] = (uint64_t)(first + i * stride) < (uint64_t)bound;
}

tc_cpu_coverage tc_cpu_within(const tc_cpu_tile *tile, const tc_operand *index, bool per_row,
                              tc_cpu_guard outer, tc_b8 *mask) {
    int64_t low = index->offset + tc_cpu_tile_offset(tile, index), high = low,
            bound = index->words[0];
    for (int d = 0; d < tile->loop->ndim; d++)
        *(index->stride[d] < 0 ? &low : &high) += (tile->extent[d] - 1) * index->stride[d];
    if (high < 0 || low >= bound) return TC_CPU_NOWHERE;
    if (low >= 0 && high < bound && outer.coverage == TC_CPU_EVERYWHERE) return TC_CPU_EVERYWHERE;
    tc_cpu_walk walk;
    tc_cpu_walk_init(&walk, tile, index, per_row);
    int64_t count = 0;
    do {
        mark_line(index->offset + walk.offset, walk.stride[0], walk.extent[0], bound, mask + count);
        count += walk.extent[0];
    } while (tc_cpu_walk_advance(&walk, 1));
    return restrict_to(outer, count, mask);
}

tc_cpu_coverage tc_cpu_outside(tc_cpu_guard inner, tc_cpu_guard outer, int64_t count, tc_b8 *mask) {
    if (inner.coverage == TC_CPU_EVERYWHERE) return TC_CPU_NOWHERE;
    if (inner.coverage == TC_CPU_NOWHERE) {
        if (outer.coverage == TC_CPU_SOMEWHERE) memcpy(mask, outer.mask, count);
        return outer.coverage;
    }
    for (int64_t i = 0; i < count; i++)
        mask[i] = inner.mask[i] ^ 1;
    return restrict_to(outer, count, mask);
}

void tc_cpu_load_where(const tc_cpu_tile *tile, const tc_operand *operand, bool per_row,
                       const tc_b8 *mask, char *buffer) {
    tc_cpu_walk walk;
    tc_cpu_walk_init(&walk, tile, operand, per_row);
    int itemsize = tc_itemsize(operand->dtype);
    int64_t length = walk.extent[0], stride = walk.stride[0];
    do {
        const tc_b8 *end = mask + length;
        for (const tc_b8 *run = memchr(mask, 1, length); run;) {
            const tc_b8 *stop = memchr(run, 0, end - run);
            int64_t first = operand->offset + (walk.offset + (run - mask) * stride) * itemsize;
            tc_cpu_gather(buffer + (run - mask) * itemsize, operand->base + first,
                          &(tc_cpu_plane){(stop ? stop : end) - run, 1, stride, 0}, itemsize);
            run = stop ? memchr(stop, 1, end - stop) : NULL;
        }
        mask = end;
        buffer += length * itemsize;
    } while (tc_cpu_walk_advance(&walk, 1));
}
