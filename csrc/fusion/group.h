// Queued nodes that can run as one kernel, and their program.
#pragma once

#include "fusion/queue.h"

// Why a node does not join a group, or why no node follows.
typedef enum {
    TC_JOINED,
    TC_END_FLUSH,
    TC_END_FULL_QUEUE,
    TC_END_SHAPE,
    TC_END_LAYOUT,
    TC_END_VIEW,
    TC_END_REDUCTION,
    TC_END_OTHER_REDUCTION,
    TC_END_LIMIT,
    TC_END_MEMORY,
    TC_END_TRANSPOSE,
    TC_END_INEXACT,
    TC_END_ORDER,
    TC_END_SHARED_MEMORY,
    TC_END_COUNT,
} tc_ending;

// An operand of a member. Those of a node that works on one value per row lack the row's axis.
typedef struct {
    const tc_node_operand *operand;
    bool lacks_row_axis;
} tc_access_path;

typedef struct {
    const tc_queue *queue;
    // It has the group's shape, and decides the loop's order: the first reduction, or member.
    const tc_node *leader;
    tc_node_set members, stored, per_row;
    int fastest_axis; // of every result, and the row's axis if the leader is a reduction
    tc_ending closed; // why nothing more can join, or TC_JOINED
    int64_t dead_input_bytes, fresh_bytes;
    int64_t delayed_bytes; // that the nodes which it passed over would have freed
    int noperands;
    tc_access_path operands[TC_MAX_OPERANDS];
    uint8_t loaded_as[TC_MAX_OPERANDS], value_of[TC_QUEUE_CAPACITY]; // steps
    tc_program program;
} tc_group;

void tc_group_init(tc_group *group, const tc_queue *queue, int place);

// Offer nodes in order, and none that waits for a node which must run after the group.
tc_ending tc_group_add(tc_group *group, int place);

// Notes a node that does not join. False if no later one should be offered.
bool tc_group_look_past(tc_group *group, int place);

// Completes the program, and describes its loop. Operands that have no bytes yet have a null base.
void tc_group_finish(tc_group *group, tc_loop *loop);
