// Work that is captured once and replayed. Call these with the host's lock, one at a time for each
// graph.
//
// A graph uses storages from before its capture where they lie, and keeps them alive. That goes for
// its arguments too, until one moves: the next graph then has a *stand-in* for it, which each
// replay copies it into and, if it is written, out of. All that is made during the capture lives in
// the graph's own memory, which no tensor ever sees: whatever survives gets a copy.
#pragma once

#include "core/tensor/tensor.h"

typedef struct tc_graph tc_graph;

typedef struct {
    int count;
    const tc_tensor **items;
} tc_tensors;

typedef enum {
    TC_GRAPH_FITS,
    TC_GRAPH_OUTDATED, // an argument has moved, or has long stopped moving
    TC_GRAPH_ALIASED,  // stand-ins would part memory that is shared and written
} tc_graph_fit;

// Call once for each call of the function. The arguments have the layouts of the first ones.
tc_graph_fit tc_graph_judge(tc_graph *graph, tc_tensors arguments);

// Begins to capture this thread's work, or gives NULL if that is not possible just now. `earlier`
// is NULL, or the graph that these arguments have outdated. `nbytes` is about what it will need.
TC_CHECKED tc_graph_begin(tc_device *device, const tc_graph *earlier, tc_tensors arguments,
                          int64_t nbytes, tc_graph **out);
// What the function must use in place of an argument, or NULL for the argument itself.
const tc_tensor *tc_graph_stand_in_get(const tc_graph *graph, int index);
// Ends the capture, even on failure, and runs it once. After a failure it cannot be replayed.
TC_CHECKED tc_graph_end(tc_graph *graph, const char *name, tc_tensors arguments,
                        tc_tensors results);

TC_CHECKED tc_graph_replay(tc_graph *graph, const char *name, tc_tensors arguments);

// Gives the results of the last run, which later runs leave alone.
int tc_graph_result_count(const tc_graph *graph);
TC_CHECKED tc_graph_hand_out(const tc_graph *graph, tc_tensors arguments, tc_tensor *results);

// The graph must have ended. It may still be running.
void tc_graph_delete(tc_graph *graph);
