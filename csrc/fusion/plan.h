// What the passes of one round share: facts about the nodes that are to run, and their groups.
#pragma once

#include "core/backend/compiler.h"
#include "fusion/overlap.h"
#include "fusion/queue.h"

enum { TC_MAX_DEMANDS = 32, TC_MAX_PARTS = 16, TC_LEAVES = 64 };

// For one element: the units of tc_op_cost, those of them that pieces spend on computing other
// pieces again, and the bytes that come from memory.
typedef struct {
    int cost, repeated, bytes;
} tc_price;

typedef struct {
    const tc_node *node; // NULL if it is not to run
    int readers;         // of its result, before the next write
    bool is_seen;        // by a user, or by a node that stays pending
    int groups;          // that compute it, and have not run

    int source[TC_MAX_QUEUED_OPERANDS]; // the last writer of each operand before it, or -1
    int64_t size;                       // of its result
    tc_ending alone;                    // why it cannot be in a program, or TC_JOINED
    int row_axis;                       // of a reduction or a scan that goes by rows, or -1
    bool is_partial;                    // it writes only a part of the storage
    bool is_contested;                  // what it overwrites was read through another view
    bool is_likely_stored;

    // Of all that would be computed along with it:
    int64_t row_length;    // of a reduction that has given one value for each element, or 0
    int parts, split_axis; // a loop that does so many parts of that axis at once suits it
    uint64_t leaves;       // the storages that it loads, of those that are large or overwritten
    uint64_t far_leaves;   // those that it does not load itself
    bool is_priced;
    tc_price price; // without the operands that fusion/cost.c follows exactly
} tc_facts;

enum { TC_TERM_COPY = TC_STEP_STORE + 1 };

// A step of a program to be. A LOAD is a *demand* while it is on its storage's list: an earlier
// writer may yet turn it into the steps that compute it.
typedef struct tc_term {
    uint8_t kind, op, dtype, nargs;
    int16_t step; // once it has one, plus 1
    int group;
    struct tc_term *guard, *args[TC_MAX_ARITY];
    tc_box box;                     // around where the guard holds
    const tc_node_operand *operand; // for its storage, value or words
    tc_view view;
    int64_t bound;        // of a WITHIN
    const tc_node *node;  // of a DRAW or a STORE
    struct tc_term *next; // demand, or store
} tc_term;

// One kernel. Groups are numbered from 1, and run from the highest number down.
typedef struct {
    int number;
    const tc_node *root; // its last node
    tc_member *members;
    tc_term *stores;
    tc_ending ending;
    bool is_alone; // it has no program

    tc_program_form form;
    int ndim, fastest_axis, row_axis;
    int64_t shape[TC_MAX_DIMS];
    int parts, split_axis; // how the root's shape was cut to give that one

    int nsteps, noperands, cost;
    uint64_t leaves;
    int64_t allocated_after, allocated; // bytes, by the groups that run after it and by itself
} tc_group;

// A demand that the node being placed answers.
typedef struct {
    tc_term *term;
    tc_overlap overlap;
} tc_match;

// Once half of the arena is used nothing more is inlined, and the rest then always fits.
enum { TC_ARENA_BYTES = 8 << 20 };

typedef struct tc_plan {
    tc_queue *queue;
    const tc_compiler *compiler;
    tc_ending cause; // of this round
    tc_facts facts[TC_QUEUE_CAPACITY];
    int nleaves;
    const tc_storage *leaves[TC_LEAVES];
    int ngroups;
    tc_group *groups[1 + 2 * TC_QUEUE_CAPACITY];
    int64_t allocated; // bytes, by the groups so far
    int nmatches;
    tc_match matches[TC_MAX_DEMANDS];
    size_t used;
    _Alignas(16) char arena[TC_ARENA_BYTES];
} tc_plan;

// Memory that lasts for the round.
static inline void *tc_plan_take(tc_plan *plan, size_t nbytes) {
    void *taken = plan->arena + plan->used;
    plan->used += (nbytes + 7) & ~(size_t)7;
    return taken;
}

static inline bool tc_plan_is_full(const tc_plan *plan) { return plan->used > TC_ARENA_BYTES / 2; }

// A gather that has yet to raise its IndexError must run, whether or not its result is used.
static inline bool tc_node_owes_check(const tc_node *node) {
    return node->kind == TC_NODE_GATHER && node->op;
}

static inline int tc_reduced_axis(const tc_node *node) { return __builtin_ctz(node->axes); }
