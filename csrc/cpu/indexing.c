// Gathers and scatters, in C order, so that the last write wins and sums are as NumPy's.
#include "core/basics/dims.h"
#include "core/basics/dtype.h"
#include "cpu/entries.h"
#include "cpu/kernels/table.h"

enum { DENSE, INDEXED, INDICES };

typedef struct {
    const tc_indexing *indexing;
    const tc_loop *loop;
    bool gathers;
    tc_cpu_map_kernel *combine; // or NULL, to copy
    int64_t run;                // elements that move together
} transfer;

// The core has checked the indices, but another thread may have changed them since.
static inline bool locate(const tc_indexing *indexing, int64_t position, int64_t *offset) {
    for (int i = 0; i < indexing->count; i++) {
        int64_t index = indexing->arrays[i].data[position], extent = indexing->arrays[i].extent;
        if (index < 0) index += extent;
        if ((uint64_t)index >= (uint64_t)extent) return false;
        *offset += index * indexing->arrays[i].stride;
    }
    return true;
}

// `nbytes` is those of a run; where it is a constant, the copies become single moves.
__attribute__((always_inline)) static inline bool move_line(const transfer *t, const int64_t *start,
                                                            int64_t nbytes) {
    const tc_operand *operands = t->loop->operands;
    int64_t itemsize = tc_itemsize(operands[DENSE].dtype), count = t->loop->extent[0] / t->run;
    bool valid = true;
    for (int64_t i = 0; i < count; i++) {
        int64_t offset = start[INDEXED] + i * operands[INDEXED].stride[0];
        char *dense = tc_operand_data(&operands[DENSE]) +
                      (start[DENSE] + i * operands[DENSE].stride[0]) * itemsize;
        if (!locate(t->indexing, start[INDICES] + i * operands[INDICES].stride[0], &offset)) {
            valid = false;
            continue;
        }
        char *indexed = tc_operand_data(&operands[INDEXED]) + offset * itemsize;
        if (t->combine)
            t->combine(indexed, indexed, dense, NULL, t->run);
        else
            memcpy(t->gathers ? dense : indexed, t->gathers ? indexed : dense, (size_t)nbytes);
    }
    return valid;
}

static tc_status move_all(transfer *t) {
    const tc_loop *loop = t->loop;
    const tc_operand *operands = loop->operands;
    bool has_runs = operands[INDICES].stride[0] == 0 && operands[DENSE].stride[0] == 1 &&
                    operands[INDEXED].stride[0] == 1;
    t->run = has_runs ? loop->extent[0] : 1;
    int64_t nbytes = t->run * tc_itemsize(operands[DENSE].dtype);
    int64_t start[3] = {0}, counters[TC_MAX_LOOP_DIMS] = {0};
    bool valid = true;
    for (int dim = 0; dim < loop->ndim;) {
        valid &= nbytes == 4   ? move_line(t, start, 4)
                 : nbytes == 8 ? move_line(t, start, 8)
                               : move_line(t, start, nbytes);
        for (dim = 1; dim < loop->ndim; dim++) {
            int64_t steps = ++counters[dim] < loop->extent[dim] ? 1 : 1 - loop->extent[dim];
            for (int i = 0; i < 3; i++)
                start[i] += steps * operands[i].stride[dim];
            if (steps == 1) break;
            counters[dim] = 0;
        }
    }
    return tc_fault_raise(valid ? TC_FAULT_NONE : TC_FAULT_INDEX);
}

tc_status tc_cpu_gather_indexed(tc_device *device, const tc_indexing *indexing,
                                const tc_loop *loop) {
    tc_cpu_begin_locked(device, loop->kept_count);
    return move_all(&(transfer){.indexing = indexing, .loop = loop, .gathers = true});
}

tc_status tc_cpu_scatter_indexed(tc_device *device, tc_op op, const tc_indexing *indexing,
                                 const tc_loop *loop) {
    (void)device;
    const tc_cpu_kernels *kernels = tc_cpu_kernels_get(loop->operands[DENSE].dtype);
    void *host = tc_cpu_begin(loop->kept_count);
    tc_status status =
        move_all(&(transfer){.indexing = indexing,
                             .loop = loop,
                             .combine = op == TC_OP_CAST ? NULL : kernels->apply[op]});
    tc_cpu_end(host);
    return status;
}

tc_status tc_cpu_nonzero(tc_device *device, const tc_b8 *mask, int64_t length, int64_t count,
                         int64_t *positions) {
    tc_cpu_begin_locked(device, length);
    for (int64_t i = 0, found = 0; i < length && found < count;) {
        uint64_t eight = 1;
        if (i + 8 <= length) memcpy(&eight, mask + i, 8);
        int64_t end = tc_least(i + 8, length);
        // Every position is written and only true ones stay, which takes no unpredictable branch.
        for (; eight && i < end && found < count; i++) {
            positions[found] = i;
            found += mask[i] != 0;
        }
        i = end;
    }
    return TC_OK;
}
