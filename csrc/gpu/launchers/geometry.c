#include "gpu/launchers/geometry.h"

#include "core/basics/dims.h"
#include "core/basics/dtype.h"

_Static_assert((int)TC_SPACE_DIMS == (int)TC_MAX_LOOP_DIMS, "a Space holds any loop");

// n / divisor == (high_half(n * magic) + n) >> shift for any n that is not negative as a signed
// word (Granlund and Montgomery, 1994).
static void divide_by_multiplying(int64_t divisor, bool wide, int64_t *magic, int64_t *shift) {
    *shift = divisor == 1 ? 0 : 64 - __builtin_clzll((uint64_t)divisor - 1);
    uint64_t excess = (1ull << *shift) - (uint64_t)divisor;
    uint64_t scaled = wide ? (uint64_t)(((__uint128_t)excess << 64) / (uint64_t)divisor)
                           : (excess << 32) / (uint64_t)divisor;
    *magic = (int64_t)(scaled + 1);
}

static void put(tc_space *space, bool wide, int *cursor, int64_t word) {
    if (wide)
        space->wide[(*cursor)++] = word;
    else
        space->narrow[(*cursor)++] = (int32_t)word;
}

void tc_space_write(tc_space *space, const tc_loop *loop, tc_space_classes classes,
                    int64_t first_extent) {
    int64_t extents[TC_MAX_LOOP_DIMS];
    tc_dims_copy(extents, loop->extent, loop->ndim);
    extents[0] = first_extent;
    tc_space_write_over(space, loop, classes, extents);
}

void tc_space_write_over(tc_space *space, const tc_loop *loop, tc_space_classes classes,
                         const int64_t *extents) {
    int cursor = 0;
    put(space, classes.wide, &cursor, loop->reduced_ndim);
    put(space, classes.wide, &cursor, loop->ndim);
    for (int dim = 0; dim < loop->ndim; dim++) {
        int64_t extent = extents[dim], magic = 0, shift = 0;
        bool outermost = dim == loop->ndim - 1 || dim == loop->reduced_ndim - 1;
        if (!outermost) divide_by_multiplying(extent, classes.wide, &magic, &shift);
        put(space, classes.wide, &cursor, extent);
        put(space, classes.wide, &cursor, magic);
        put(space, classes.wide, &cursor, shift);
        for (int c = 0; c < classes.count; c++)
            put(space, classes.wide, &cursor,
                loop->operands[classes.operands ? classes.operands[c] : c].stride[dim]);
    }
}

bool tc_loop_is_narrow(const tc_loop *loop) {
    const int64_t limit = INT32_MAX - (1 << 24);
    if (loop->kept_count > limit || loop->reduced_count > limit) return false;
    for (int i = 0; i < loop->noperands; i++) {
        int64_t reach = 0;
        for (int dim = 0; dim < loop->ndim; dim++)
            reach += (loop->extent[dim] - 1) * tc_magnitude(loop->operands[i].stride[dim]);
        if (reach > limit) return false;
    }
    return true;
}

tc_mode tc_operand_mode(const tc_loop *loop, const tc_operand *operand, int dim, int lanes) {
    if (operand->is_scalar) return TC_MODE_SCALAR;
    if (operand->stride[dim] == 0) return TC_MODE_REPEAT;
    if (operand->stride[dim] != 1) return TC_MODE_STRIDED;
    int64_t itemsize = tc_itemsize(operand->dtype);
    uint64_t addresses = (uintptr_t)operand->base + (uint64_t)operand->offset;
    for (int other = 0; other < loop->ndim; other++)
        if (other != dim) addresses |= (uint64_t)(operand->stride[other] * itemsize);
    uint64_t alignment = (uint64_t)tc_least(lanes * itemsize, 16);
    return addresses & (alignment - 1) ? TC_MODE_STRIDED : TC_MODE_VECTOR;
}

tc_slot tc_slot_of(const tc_operand *operand, tc_mode mode) {
    tc_slot slot = {.mode = (int)mode};
    if (operand->is_scalar)
        memcpy(slot.scalar, &operand->scalar, sizeof slot.scalar);
    else if (operand->is_index)
        memcpy(slot.scalar, (int64_t[]){operand->offset, operand->words[0]}, sizeof slot.scalar);
    else
        slot.data = tc_operand_data(operand);
    return slot;
}

bool tc_map_modes(const tc_loop *loop, int lanes, uint8_t *modes) {
    for (int i = 0; i < loop->noperands; i++)
        modes[i] = (uint8_t)tc_operand_mode(loop, &loop->operands[i], 0, lanes);
    return tc_map_settle_modes(loop, modes);
}

bool tc_map_settle_modes(const tc_loop *loop, uint8_t *modes) {
    bool neighbours = true;
    for (int i = 0; i < loop->noperands; i++)
        neighbours &= modes[i] != TC_MODE_STRIDED || loop->operands[i].is_index ||
                      loop->operands[i].stride[0] == 0;
    for (int i = 0; i < loop->noperands && !neighbours; i++)
        if (modes[i] == TC_MODE_VECTOR) modes[i] = TC_MODE_STRIDED;
    return neighbours;
}

tc_map_plan tc_map_plan_of(const tc_loop *loop, int lanes, bool neighbours) {
    int64_t per_line = (loop->extent[0] + lanes - 1) >> __builtin_ctz((unsigned)lanes);
    return (tc_map_plan){.packs = per_line * tc_dims_product(loop->extent + 1, loop->ndim - 1),
                         .line_packs = per_line,
                         .length = loop->extent[0],
                         .pack_step = neighbours ? lanes : 1,
                         .lane_step = neighbours ? 1 : per_line};
}
