// Chooses the nodes that are to run.
#pragma once

#include "fusion/plan.h"

// The nodes before `head`, and those that a use of `storage`, which may be NULL, must follow.
typedef struct {
    int head;
    const tc_storage *storage;
    bool writes;
} tc_need;

// Begins a round: retires the nodes whose results nobody can see any more, and gives each of the
// chosen ones its facts. Returns how many those are, and sets *held to the bytes that only the
// others keep alive, or make a gather store.
int tc_choose_nodes(tc_plan *plan, tc_need need, int64_t *held);

// Where to cut a full queue: where the fewest bytes are alive, and among such places by the
// operators that follow. A loop is thus cut at the same point of its body each time, wherever the
// queue began, and shows few distinct programs.
int tc_choose_head(tc_queue *queue);
