// One checked elementwise operator or reduction, and how it reaches a backend.
#pragma once

#include "core/tensor/tensor.h"

typedef struct {
    tc_storage *storage; // borrowed; NULL for a scalar
    tc_dtype dtype;
    int64_t offset;    // in bytes
    uint64_t variable; // the view's own; only tc_submit reads it
    tc_scalar scalar;
    int64_t stride[TC_MAX_DIMS]; // over the node's shape; zero wherever the index does not matter
} tc_node_operand;

// Operand 0 is the result. An argument is the very same view as the result, or disjoint from it.
// A reduction has its input's shape, and a fresh result.
typedef struct tc_node {
    bool is_reduction;
    int op; // a tc_op or a tc_reduction
    uint32_t axes;
    uint32_t site; // for profiles; tc_submit sets it
    int ndim, noperands;
    int64_t shape[TC_MAX_DIMS];
    tc_node_operand operands[1 + TC_MAX_ARITY];
} tc_node;

// Starts a node with no operands. The shape must not be empty of elements.
void tc_node_init(tc_node *node, int op, int ndim, const int64_t *shape);
// Appends a tensor that broadcasts to the node's shape, or a scalar.
void tc_node_add_tensor(tc_node *node, const tc_tensor *tensor);
void tc_node_add_scalar(tc_node *node, tc_dtype dtype, tc_scalar value);

const char *tc_node_name(const tc_node *node);

// Runs the node now, or hands it to the scheduler.
TC_CHECKED tc_submit(tc_node *node);

// Under the device's lock: allocates what the node needs and launches its prebuilt kernel.
TC_CHECKED tc_node_run(const tc_node *node);

// Starts a loop over the node's shape, with no operands.
void tc_node_begin_loop(const tc_node *node, tc_loop *loop);
// Leaves `base` to be set once the storage has been used or accessed.
void tc_loop_add_operand(tc_loop *loop, const tc_node_operand *operand);
// Sorts and merges the loop in the order that this node has when it runs alone.
void tc_node_arrange_loop(const tc_node *node, tc_loop *loop);
// The whole of a lone node's loop, but for the bases.
void tc_node_loop(const tc_node *node, tc_loop *loop);
