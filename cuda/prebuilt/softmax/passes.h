// The kernels of a softmax in two passes, as the host finds them. Each takes a tc_reduce_plan, a
// Space<int64_t, 2, 1> over the result and the input, their Slots<2>, and a tc_softmax_pass.
#pragma once

#include "ops/table.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TC_SOFTMAX_BLOCK_SHIFT = 9,
    TC_SOFTMAX_BLOCK = 1 << TC_SOFTMAX_BLOCK_SHIFT,
    TC_SOFTMAX_BATCH = 16, // elements that a thread loads at once
    TC_SOFTMAX_SHORT = 8,  // the longest axis of the short kernel
};

// One launch makes both passes, unless the plan splits the axis.
typedef struct {
    int kind; // a tc_softmax_kind
    bool sums, normalizes;
} tc_softmax_pass;

typedef struct {
    const void *passes;
    const void *short_axis; // for a plan that gives each thread a result
    const void *join;       // of the partials, into those of split 0, or into a logsumexp's result
    int partial_bytes;
} tc_softmax_kernels;

tc_softmax_kernels tc_softmax_kernels_for(tc_dtype dtype);

#ifdef __cplusplus
}
#endif
