#include "cpu/lookups.h"

#include "core/backend/program.h"
#include "cpu/kernels/table.h"
#include "ops/random.h"

TC_VECTORIZED static void count_up(int64_t first, int64_t stride, int64_t length, int64_t *values) {
    for (int64_t i = 0; i < length; i++, first += stride)
        values[i] = first;
}

void tc_cpu_list_offsets(const tc_cpu_tile *tile, const tc_operand *operand, bool per_row,
                         int64_t start, int64_t *offsets) {
    tc_cpu_walk walk;
    tc_cpu_walk_init(&walk, tile, operand, per_row);
    do {
        count_up(start + walk.offset, walk.stride[0], walk.extent[0], offsets);
        offsets += walk.extent[0];
    } while (tc_cpu_walk_advance(&walk, 1));
}

void tc_cpu_locate(const tc_operand *axis, const int64_t *indices, const int64_t *before,
                   int64_t count, int64_t *locations) {
    const int64_t extent = axis->words[0], stride = axis->words[1];
    for (int64_t i = 0; i < count; i++) {
        uint64_t place = (uint64_t)indices[i] + (indices[i] < 0 ? (uint64_t)extent : 0);
        int64_t start = before ? before[i] : 0;
        bool is_valid = place < (uint64_t)extent && start != TC_NOWHERE;
        locations[i] =
            is_valid ? (int64_t)((uint64_t)start + place * (uint64_t)stride) : TC_NOWHERE;
    }
}

// Where `itemsize` is a constant, the copies become single moves.
__attribute__((always_inline)) static inline bool
look_up(const tc_operand *source, const int64_t *offsets, const int64_t *locations,
        tc_cpu_guard guard, int64_t count, char *values, int itemsize) {
    const char *base = source->base;
    const int64_t first = source->offset;
    bool is_valid = true;
    for (int64_t i = 0; i < count; i++) {
        if (guard.coverage == TC_CPU_SOMEWHERE && !guard.mask[i]) continue;
        if (locations[i] != TC_NOWHERE) {
            memcpy(values + i * itemsize, base + (first + (offsets[i] + locations[i]) * itemsize),
                   itemsize);
        } else {
            memset(values + i * itemsize, 0, itemsize);
            is_valid = false;
        }
    }
    return is_valid;
}

bool tc_cpu_look_up(const tc_operand *source, const int64_t *offsets, const int64_t *locations,
                    tc_cpu_guard guard, int64_t count, char *values) {
    int itemsize = tc_itemsize(source->dtype);
    return itemsize == 4   ? look_up(source, offsets, locations, guard, count, values, 4)
           : itemsize == 8 ? look_up(source, offsets, locations, guard, count, values, 8)
                           : look_up(source, offsets, locations, guard, count, values, itemsize);
}

void tc_cpu_draw(int distribution, const tc_operand *operands, const int64_t *indices,
                 int64_t count, int itemsize, char *values) {
    const tc_operand *position = &operands[1], *key = &operands[2];
    const uint64_t limits[] = {operands[0].words[0], operands[0].words[0]};
    tc_counter first = position->is_scalar ? (tc_counter){position->scalar.as_u64, key->words[1]}
                                           : *(tc_counter *)tc_operand_data(position);
    int shift = itemsize == 4 ? 2 : 1;
    tc_random_block block = {0};
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || indices[i] >> shift != indices[i - 1] >> shift) {
            tc_counter at = {first.position + (uint64_t)(indices[i] >> shift), first.stream};
            block = tc_random_values(distribution, key->words[0], at, limits);
        }
        if (itemsize == 4)
            memcpy(values + 4 * i, &block.u32[indices[i] & 3], 4);
        else
            memcpy(values + 8 * i, &block.u64[indices[i] & 1], 8);
    }
}
