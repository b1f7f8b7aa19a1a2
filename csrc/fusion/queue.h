// The nodes of one device that are recorded but have not run, in program order. Everything here
// needs the device's lock.
#pragma once

#include "fusion/explain.h"

enum { TC_QUEUE_CAPACITY = 512, TC_MAX_QUEUED_OPERANDS = 6 };

// What the passes over the queue know of a storage so far. Each round of them starts from zeros.
// Places and groups count from 1 here, so that 0 is none.
typedef struct {
    // For fusion/needs.h, which goes backwards.
    bool has_users, is_read, is_written, needs_writers, needs_readers;
    int readers, seen;
    // For fusion/survey.h, which goes forwards.
    int last_writer, writers;
    bool is_overwritten, is_read_variously;
    const tc_node *first_reader; // since the last write
    const tc_node_operand *first_read;
    uint64_t leaf; // its bit, if it has one
    // For the planner, which goes backwards.
    bool must_store;   // something later needs what the memory holds
    bool is_contested; // its earliest store overwrites what was read through another view
    tc_ending ending;  // why it must be stored, if not for its users
    int ndemands;
    struct tc_term *demands;   // later reads, which the writers so far have not answered
    int loaded_in;             // the earliest group that is sure to load it
    int written_in, stored_in; // the earliest that computes a write, and that stores one
    const tc_node *shadow;     // a later store that hides an earlier one of its view
    int64_t stored_bytes;      // in that last group
} tc_notes;

// A storage that queued nodes use.
typedef struct tc_pending {
    int uses;
    uint64_t round;
    tc_notes notes;
    struct tc_pending *next_spare;
} tc_pending;

typedef struct tc_queue {
    tc_device *device;
    struct tc_cache *cache;
    struct tc_plan *plan;
    uint64_t round;
    int passed_over; // how often reads have left a node pending, since the queue was last empty
    int count;
    // Without their axes of extent 1, and with room for TC_MAX_QUEUED_OPERANDS. One that has
    // retired is NULL until the queue is compacted, and can still be read until the next push.
    tc_node *nodes[TC_QUEUE_CAPACITY];
    int nspare;
    tc_node *spare[TC_QUEUE_CAPACITY];
    int records_taken;
    tc_pending *spare_records, records[TC_QUEUE_CAPACITY * TC_MAX_QUEUED_OPERANDS];
} tc_queue;

// NULL if there is no memory.
tc_queue *tc_queue_new(tc_device *device);

// The queue must have room. It keeps the node's storages alive until it is retired.
void tc_queue_push(tc_queue *queue, const tc_node *node);
void tc_queue_retire(tc_queue *queue, int place);
// Closes the gaps that retired nodes have left.
void tc_queue_compact(tc_queue *queue);

static inline tc_notes *tc_notes_of(const tc_node_operand *x) {
    return &x->storage->pending->notes;
}
