#include "cpu/interpreter.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/basics/dtype.h"
#include "core/basics/stats.h"
#include "core/runtime/device.h"
#include "cpu/copy.h"
#include "cpu/entries.h"
#include "cpu/lookups.h"
#include "cpu/plan.h"
#include "cpu/reduction.h"

enum {
    CACHE_BYTES = 32768, // what all of a plan's buffers should fit in
    MIN_BUFFER_BYTES = 4096,
    MAX_BUFFER_BYTES = TC_CPU_MAX_ROWS_BYTES,
    LONG_WORK = 1 << 17, // elements times instructions, from which other threads may run meanwhile
    SCRAMBLED_CAPACITY = 3,
};

static atomic_bool scrambles;

void tc_cpu_set_scramble(bool enabled) { atomic_store(&scrambles, enabled); }

bool tc_cpu_scrambles(void) { return atomic_load(&scrambles); }

// Where an instruction's value is for the present tile.
typedef struct {
    char *data, *buffer;
    const tc_operand *home;   // the operand that can hold it, or NULL
    tc_cpu_coverage coverage; // of a guard
} place;

typedef struct {
    const tc_cpu_plan *plan;
    tc_cpu_tile tile;
    int64_t position; // of the tile's first element in its row
    int64_t *offsets; // a spare buffer
    bool has_fault;
    place places[TC_CPU_MAX_INSTRUCTIONS];
} machine;

// One block serves every run, under the device's lock.
static tc_status reserve_scratch(int64_t nbytes, char **out) {
    static char *scratch;
    static int64_t scratch_bytes;
    if (nbytes > scratch_bytes) {
        char *larger = aligned_alloc(64, nbytes);
        if (larger == NULL)
            return tc_fail(TC_ERROR_MEMORY, "out of memory for %s of working space on cpu",
                           tc_bytes_text(nbytes).text);
        free(scratch);
        scratch = larger;
        scratch_bytes = nbytes;
    }
    *out = scratch;
    return TC_OK;
}

static int64_t tile_capacity(const tc_cpu_plan *plan, const tc_loop *loop) {
    int nbytes = MAX_BUFFER_BYTES;
    while (nbytes > MIN_BUFFER_BYTES && nbytes * plan->nbuffers > CACHE_BYTES)
        nbytes /= 2;
    int64_t capacity = nbytes / plan->widest_itemsize;
    bool is_short = plan->form == TC_PROGRAM_ROWS && capacity < loop->reduced_count;
    return is_short ? loop->reduced_count : capacity;
}

// The operand in whose own memory a value can live, if any: the one it comes from or goes to.
static const tc_operand *find_home(const machine *m, const tc_cpu_instruction *instruction) {
    const tc_loop *loop = m->tile.loop;
    if (instruction->action == TC_STEP_LOAD && !instruction->needs_copy) {
        const tc_operand *source = &loop->operands[instruction->operand];
        if (tc_cpu_tile_is_dense(&m->tile, source, instruction->per_row)) return source;
    }
    if (instruction->store < 0) return NULL;
    const tc_operand *target = &loop->operands[m->plan->instructions[instruction->store].operand];
    return tc_cpu_tile_is_dense(&m->tile, target, instruction->per_row) ? target : NULL;
}

static tc_status place_values(machine *m) {
    const tc_cpu_plan *plan = m->plan;
    int64_t count = m->tile.length * m->tile.rows;
    // The spare cache lines keep the buffers from competing for the same cache sets.
    int64_t buffer_bytes = (count * plan->widest_itemsize / 64 + 5) * 64;
    char *scratch;
    tc_status status = reserve_scratch((plan->nbuffers + 1) * buffer_bytes, &scratch);
    if (status != TC_OK) return status;
    m->offsets = (int64_t *)(scratch + plan->nbuffers * buffer_bytes);
    for (int i = 0; i < plan->count; i++) {
        const tc_cpu_instruction *instruction = &plan->instructions[i];
        char *buffer = scratch + instruction->buffer * buffer_bytes;
        m->places[i] = (place){buffer, buffer, find_home(m, instruction), TC_CPU_NOWHERE};
        if (instruction->action == TC_STEP_SCALAR)
            tc_cpu_repeat(buffer, &m->tile.loop->operands[instruction->operand].scalar, count, 1,
                          tc_itemsize(instruction->dtype));
    }
    return TC_OK;
}

static tc_cpu_guard guard_at(const machine *m, int value) {
    if (value == TC_UNGUARDED) return (tc_cpu_guard){TC_CPU_EVERYWHERE, NULL};
    return (tc_cpu_guard){m->places[value].coverage, (const tc_b8 *)m->places[value].data};
}

static void run_load(machine *m, const tc_cpu_instruction *instruction, place *result,
                     tc_cpu_guard guard) {
    const tc_operand *operand = &m->tile.loop->operands[instruction->operand];
    if (guard.coverage == TC_CPU_SOMEWHERE) {
        if (result->home == operand) result->data = result->buffer;
        tc_cpu_load_where(&m->tile, operand, instruction->per_row, guard.mask, result->data);
    } else if (result->home != operand) {
        tc_cpu_tile_load(&m->tile, operand, instruction->per_row, result->data);
    }
}

static void run_select(const machine *m, const tc_cpu_instruction *instruction, char *result,
                       int64_t count) {
    const int16_t *arg = instruction->arg;
    const place *choice = &m->places[arg[0]];
    if (choice->coverage == TC_CPU_SOMEWHERE)
        instruction->kernel(result, choice->data, m->places[arg[1]].data, m->places[arg[2]].data,
                            count);
    else
        memcpy(result, m->places[arg[choice->coverage == TC_CPU_EVERYWHERE ? 1 : 2]].data,
               count * tc_itemsize(instruction->dtype));
}

static void run_instruction(machine *m, const tc_cpu_instruction *instruction, place *value,
                            tc_cpu_guard guard) {
    const tc_cpu_tile *tile = &m->tile;
    const tc_operand *operand = &tile->loop->operands[instruction->operand];
    const int16_t *arg = instruction->arg;
    bool per_row = instruction->per_row;
    int64_t count = per_row ? tile->rows : tile->rows * tile->length;
    char *result = value->data;
    const char *a = m->places[arg[0]].data, *b = m->places[arg[1]].data;
    switch (instruction->action) {
    case TC_STEP_LOAD: run_load(m, instruction, value, guard); break;
    case TC_STEP_APPLY: instruction->kernel(result, a, b, m->places[arg[2]].data, count); break;
    case TC_STEP_INDEX:
        tc_cpu_list_offsets(tile, operand, per_row, operand->offset, (int64_t *)result);
        break;
    case TC_STEP_DRAW:
        tc_cpu_list_offsets(tile, operand, per_row, operand->offset, m->offsets);
        tc_cpu_draw(instruction->op, operand, m->offsets, count, tc_itemsize(instruction->dtype),
                    result);
        break;
    case TC_STEP_WITHIN:
        value->coverage = tc_cpu_within(tile, operand, per_row, guard, (tc_b8 *)result);
        break;
    case TC_STEP_OUTSIDE:
        value->coverage = tc_cpu_outside(guard_at(m, arg[0]), guard, count, (tc_b8 *)result);
        break;
    case TC_STEP_SELECT: run_select(m, instruction, result, count); break;
    case TC_STEP_LOCATE:
        tc_cpu_locate(operand, (const int64_t *)a,
                      instruction->nargs > 1 ? (const int64_t *)b : NULL, count, (int64_t *)result);
        break;
    case TC_STEP_GATHER:
        tc_cpu_list_offsets(tile, operand, per_row, 0, m->offsets);
        m->has_fault |=
            !tc_cpu_look_up(operand, m->offsets, (const int64_t *)a, guard, count, result);
        break;
    case TC_CPU_REPEAT:
        value->coverage = m->places[arg[0]].coverage;
        if (!instruction->is_guard || value->coverage == TC_CPU_SOMEWHERE)
            tc_cpu_repeat(result, a, tile->length, tile->rows, tc_itemsize(instruction->dtype));
        break;
    case TC_STEP_REDUCE:
        tc_cpu_reduce_tile(instruction->op, m->plan->instructions[arg[0]].dtype, tile, m->position,
                           a, result);
        break;
    case TC_STEP_SCAN:
        tc_cpu_accumulate(&(tc_scan){instruction->op, instruction->dtype, tile->rows, tile->length,
                                     1, a, result});
        break;
    case TC_STEP_STORE:
        if (a != tc_cpu_tile_data(tile, operand)) tc_cpu_tile_store(tile, operand, per_row, a);
        break;
    default: break;
    }
}

static void run_tile(machine *m) {
    const tc_cpu_tile *tile = &m->tile;
    bool ends_rows = m->position + tile->length == tile->loop->reduced_count;
    for (int i = 0; i < m->plan->count; i++) {
        const tc_cpu_instruction *instruction = &m->plan->instructions[i];
        place *value = &m->places[i];
        if (instruction->per_row && !ends_rows && instruction->action != TC_STEP_REDUCE) continue;
        tc_cpu_guard guard = guard_at(m, instruction->guard);
        if (guard.coverage == TC_CPU_NOWHERE) {
            value->coverage = TC_CPU_NOWHERE;
            value->data = value->buffer;
            continue;
        }
        if (value->home) value->data = tc_cpu_tile_data(tile, value->home);
        run_instruction(m, instruction, value, guard);
    }
    m->position = ends_rows ? 0 : m->position + tile->length;
}

// A linear congruential generator of full period visits every index below a power of two once.
static void run_shuffled(machine *m) {
    uint64_t count = tc_cpu_tile_count(&m->tile), period = 1;
    while (period < count)
        period *= 2;
    for (uint64_t i = 0, index = 0; i < period; i++) {
        index = (index * 0x9e3779b5 + 0x7f4a7c17) % period;
        if (index >= count) continue;
        tc_cpu_tile_seek(&m->tile, (int64_t)index);
        run_tile(m);
    }
}

tc_status tc_cpu_run(tc_device *device, const tc_cpu_plan *plan, const tc_loop *loop) {
    static machine m;
    bool shuffles = plan->form == TC_PROGRAM_MAP && tc_cpu_scrambles();
    m.plan = plan;
    m.position = 0;
    m.has_fault = false;
    tc_cpu_tile_init(&m.tile, loop, shuffles ? SCRAMBLED_CAPACITY : tile_capacity(plan, loop));
    tc_status status = place_values(&m);
    if (status != TC_OK) return status;

    tc_stat_add(TC_STAT_LAUNCHES, 1);
    if (loop->reduced_count * loop->kept_count >= LONG_WORK / plan->count)
        tc_device_suspend_host(device);
    if (shuffles) {
        run_shuffled(&m);
    } else {
        do {
            run_tile(&m);
        } while (tc_cpu_tile_advance(&m.tile));
    }
    return tc_fault_raise(m.has_fault ? TC_FAULT_INDEX : TC_FAULT_NONE);
}
