#include "cpu/copy.h"

#include <stdlib.h>

#include "cpu/kernels/table.h"

// Elements of any dtype, aligned no better than a complex number of their size.
typedef uint16_t __attribute__((may_alias)) item_2;
typedef uint32_t __attribute__((may_alias)) item_4;
typedef uint64_t __attribute__((may_alias, aligned(4))) item_8;
typedef uint64_t __attribute__((vector_size(16))) pair;
typedef pair __attribute__((may_alias, aligned(8))) item_16;

// Whether the inner loop should run from row to row: because rows are too short for a loop of
// their own, or because memory runs that way.
static inline bool goes_across(const tc_cpu_plane *plane) {
    if (plane->length < 8) return plane->rows > plane->length;
    return plane->rows >= 8 && llabs(plane->stride) > 1 &&
           llabs(plane->row_stride) < llabs(plane->stride);
}

// A transposed tile is made of short runs far apart, which the processor does not see coming.
enum { LOOKAHEAD = 8, LINE_BYTES = 64, MAX_PREFETCH_BYTES = 512 };

static inline void prefetch_run(const void *start, int64_t nbytes) {
    for (int64_t offset = 0; offset < nbytes && offset < MAX_PREFETCH_BYTES; offset += LINE_BYTES)
        __builtin_prefetch((const char *)start + offset);
}

#define SIZE 1
#define ITEM uint8_t
#include "cpu/copy.inc"
#define SIZE 2
#define ITEM item_2
#include "cpu/copy.inc"
#define SIZE 4
#define ITEM item_4
#include "cpu/copy.inc"
#define SIZE 8
#define ITEM item_8
#include "cpu/copy.inc"
#define SIZE 16
#define ITEM item_16
#include "cpu/copy.inc"

void tc_cpu_gather(void *dense, const void *strided, const tc_cpu_plane *plane, int itemsize) {
    switch (itemsize) {
    case 1: gather_1(dense, strided, plane); break;
    case 2: gather_2(dense, strided, plane); break;
    case 4: gather_4(dense, strided, plane); break;
    case 8: gather_8(dense, strided, plane); break;
    default: gather_16(dense, strided, plane); break;
    }
}

void tc_cpu_scatter(void *strided, const void *dense, const tc_cpu_plane *plane, int itemsize) {
    switch (itemsize) {
    case 1: scatter_1(strided, dense, plane); break;
    case 2: scatter_2(strided, dense, plane); break;
    case 4: scatter_4(strided, dense, plane); break;
    case 8: scatter_8(strided, dense, plane); break;
    default: scatter_16(strided, dense, plane); break;
    }
}
