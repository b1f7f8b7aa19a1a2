// Which elements of a view a node writes, and where in that node's own coordinates.
#pragma once

#include "core/tensor/node.h"

// Elements of a storage by the coordinates of some loop. Later axes have a stride of zero.
typedef struct {
    int64_t offset; // in bytes
    int ndim;
    const int64_t *stride;
} tc_view;

// The coordinates from `low` up to `high`.
typedef struct {
    const int64_t *low, *high;
} tc_box;

typedef enum {
    TC_DISJOINT,
    TC_COVERED,
    TC_PARTLY,  // exactly within a smaller box
    TC_TANGLED, // in some other way, or perhaps not at all
} tc_relation;

// Where they overlap, a step along the loop's axis i is step[i] steps along the node's axis[i].
typedef struct {
    tc_relation relation;
    bool is_identity; // the coordinates are the node's own, and the rest is not filled in
    int ndim;
    int64_t low[TC_MAX_DIMS], high[TC_MAX_DIMS];
    int64_t origin[TC_MAX_DIMS]; // the node's coordinates at the loop's origin
    int axis[TC_MAX_DIMS];       // or -1
    int64_t step[TC_MAX_DIMS];
} tc_overlap;

extern const int64_t tc_zeros[TC_MAX_LOOP_DIMS];

static inline tc_view tc_view_of(const tc_node *node, const tc_node_operand *x) {
    return (tc_view){x->offset, node->ndim, x->stride};
}

static inline int64_t tc_view_stride(tc_view view, int axis) {
    return axis < view.ndim ? view.stride[axis] : 0;
}

static inline bool tc_views_equal(tc_view a, tc_view b) {
    if (a.offset != b.offset) return false;
    for (int axis = 0; axis < a.ndim || axis < b.ndim; axis++)
        if (tc_view_stride(a, axis) != tc_view_stride(b, axis)) return false;
    return true;
}

// Whether two operands, each over its node's shape, are the same elements in the same order.
bool tc_operands_match(const tc_node *a, const tc_node_operand *x, const tc_node *b,
                       const tc_node_operand *y);

// For a view, within a box, of the storage that `writer` writes.
tc_relation tc_relate(tc_view view, tc_dtype dtype, tc_box box, const tc_node *writer,
                      tc_overlap *out);

// The writer's operand x as the loop sees it. Unless that is x's own view, `stride` holds it.
tc_view tc_compose(const tc_overlap *overlap, const tc_node *writer, const tc_node_operand *x,
                   int64_t *stride);

// Whether no two coordinates have the same offset. It may miss that for interleaved axes.
bool tc_is_injective(int ndim, const int64_t *shape, const int64_t *stride);
