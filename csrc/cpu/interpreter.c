#include "cpu/interpreter.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/basics/dtype.h"
#include "core/basics/stats.h"
#include "core/runtime/device.h"
#include "cpu/copy.h"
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

// Where an instruction's value is for the present tile.
typedef struct {
    char *data;
    const tc_operand *home; // the operand that holds it, or NULL if its buffer does
} place;

typedef struct {
    const tc_cpu_plan *plan;
    tc_cpu_tile tile;
    int64_t position; // of the tile's first element in its row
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

static bool has_conflict(const tc_loop *loop, const tc_operand *target, uint64_t conflicts) {
    for (; conflicts != 0; conflicts &= conflicts - 1) {
        const tc_operand *other = &loop->operands[__builtin_ctzll(conflicts)];
        if (tc_operand_data(other) == tc_operand_data(target)) return true;
    }
    return false;
}

// The operand in whose own memory a value can live, if any: the one it comes from or goes to.
static const tc_operand *find_home(const machine *m, const tc_cpu_instruction *instruction) {
    const tc_loop *loop = m->tile.loop;
    if (instruction->action == TC_CPU_LOAD && !instruction->needs_copy) {
        const tc_operand *source = &loop->operands[instruction->operand];
        if (tc_cpu_tile_is_dense(&m->tile, source, instruction->per_row)) return source;
    }
    if (instruction->store < 0) return NULL;
    const tc_operand *target = &loop->operands[m->plan->instructions[instruction->store].operand];
    bool fits = tc_cpu_tile_is_dense(&m->tile, target, instruction->per_row);
    return fits && !has_conflict(loop, target, instruction->conflicts) ? target : NULL;
}

static tc_status place_values(machine *m) {
    const tc_cpu_plan *plan = m->plan;
    int64_t count = m->tile.length * m->tile.rows;
    // The spare cache lines keep the buffers from competing for the same cache sets.
    int64_t buffer_bytes = (count * plan->widest_itemsize / 64 + 5) * 64;
    char *scratch;
    tc_status status = reserve_scratch(plan->nbuffers * buffer_bytes, &scratch);
    if (status != TC_OK) return status;
    for (int i = 0; i < plan->count; i++) {
        const tc_cpu_instruction *instruction = &plan->instructions[i];
        char *buffer = scratch + instruction->buffer * buffer_bytes;
        m->places[i] = (place){buffer, find_home(m, instruction)};
        if (instruction->action == TC_CPU_SCALAR)
            tc_cpu_repeat(buffer, &m->tile.loop->operands[instruction->operand].scalar, count, 1,
                          tc_itemsize(instruction->dtype));
    }
    return TC_OK;
}

static void run_tile(machine *m) {
    const tc_cpu_tile *tile = &m->tile;
    const tc_loop *loop = tile->loop;
    const tc_cpu_instruction *instructions = m->plan->instructions;
    place *places = m->places;
    bool ends_rows = m->position + tile->length == loop->reduced_count;
    for (int i = 0; i < m->plan->count; i++) {
        const tc_cpu_instruction *instruction = &instructions[i];
        bool per_row = instruction->per_row;
        if (per_row && !ends_rows && instruction->action != TC_CPU_REDUCE) continue;
        if (places[i].home != NULL) places[i].data = tc_cpu_tile_data(tile, places[i].home);

        const tc_operand *operand = &loop->operands[instruction->operand];
        const int16_t *arg = instruction->arg;
        char *result = places[i].data;
        const char *first = places[arg[0]].data;
        switch (instruction->action) {
        case TC_CPU_LOAD:
            if (places[i].home != operand) tc_cpu_tile_load(tile, operand, per_row, result);
            break;
        case TC_CPU_APPLY:
            instruction->kernel(result, first, places[arg[1]].data, places[arg[2]].data,
                                per_row ? tile->rows : tile->rows * tile->length);
            break;
        case TC_CPU_REPEAT:
            tc_cpu_repeat(result, first, tile->length, tile->rows, tc_itemsize(instruction->dtype));
            break;
        case TC_CPU_REDUCE:
            tc_cpu_reduce_tile(instruction->reduction, instructions[arg[0]].dtype, tile,
                               m->position, first, result);
            break;
        case TC_CPU_STORE:
            if (first != tc_cpu_tile_data(tile, operand))
                tc_cpu_tile_store(tile, operand, per_row, first);
            break;
        default: break;
        }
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
    bool shuffles = plan->form == TC_PROGRAM_MAP && atomic_load(&scrambles);
    m.plan = plan;
    m.position = 0;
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
    return TC_OK;
}
