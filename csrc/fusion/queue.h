// The nodes of one device that are recorded but have not run, in program order.
//
// Each storage knows which of them read and write it, as sets of their places in the queue. That is
// all the graph there is. Everything here needs the device's lock.
#pragma once

#include "core/tensor/node.h"

enum { TC_QUEUE_CAPACITY = 64 };

typedef uint64_t tc_node_set;

static inline tc_node_set tc_set_of(int place) { return UINT64_C(1) << place; }
static inline tc_node_set tc_set_before(int place) { return tc_set_of(place) - 1; }
static inline tc_node_set tc_set_after(int place) { return ~UINT64_C(1) << place; }
static inline int tc_set_first(tc_node_set set) { return __builtin_ctzll(set); }
static inline int tc_set_last(tc_node_set set) { return 63 - __builtin_clzll(set); }
static inline int tc_set_size(tc_node_set set) { return __builtin_popcountll(set); }

typedef struct tc_queue {
    tc_device *device;
    struct tc_cache *cache;
    tc_node_set pending;
    tc_node nodes[TC_QUEUE_CAPACITY]; // without their axes of extent 1
} tc_queue;

static inline bool tc_queue_is_full(const tc_queue *queue) {
    return queue->pending & tc_set_of(TC_QUEUE_CAPACITY - 1);
}

// The queue must not be full. It keeps the node's storages alive until it is retired.
void tc_queue_push(tc_queue *queue, const tc_node *node);
void tc_queue_retire(tc_queue *queue, int place);

// The pending nodes that must run before this one, not counting those that they wait for.
tc_node_set tc_queue_predecessors(const tc_queue *queue, int place);

// Retires the nodes whose results nobody can see any more.
void tc_queue_drop_dead(tc_queue *queue);
// Moves the pending nodes to the front.
void tc_queue_compact(tc_queue *queue);

// The nodes to run from a full queue: at least half, up to where the fewest results are awaited. A
// loop is thus cut at the same point of its body each time, and shows few distinct programs.
tc_node_set tc_queue_head(const tc_queue *queue);
