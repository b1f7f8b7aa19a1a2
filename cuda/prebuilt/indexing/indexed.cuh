// The skeleton of gathers and scatters: from an item's number to its offsets.
#pragma once

#include "cuda/prebuilt/indexing/indexing.h"
#include "cuda/skeletons/pack.cuh"

namespace tc {

using IndexSpace = Space<int64_t, 3, 0>;

struct Item {
    int64_t dense, indexed, position;
    bool exists, is_valid;
};

// This thread's items in one block's worth. Each step goes over all of them, so that their loads
// are in flight together.
TC_DEVICE void locate_items(const tc_index_plan &plan, const IndexSpace &space, int64_t block,
                            Item (&items)[TC_INDEXED_ITEMS]) {
    TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
        int64_t number = (block * TC_INDEXED_ITEMS + i) * TC_BLOCK + threadIdx.x;
        auto at = space.locate_kept(number);
        items[i] = {at.of[0], at.of[1], at.of[2], number < plan.items, number < plan.items};
    }
    await_predecessor();
    for (int k = 0; k < plan.narrays; k++) {
        int64_t extent = plan.arrays[k].extent, indices[TC_INDEXED_ITEMS];
        TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
            indices[i] = items[i].exists ? plan.arrays[k].data[items[i].position] : 0;
        }
        TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
            int64_t index = indices[i] < 0 ? indices[i] + extent : indices[i];
            items[i].is_valid &= (uint64_t)index < (uint64_t)extent;
            items[i].indexed += (items[i].is_valid ? index : 0) * plan.arrays[k].stride;
        }
    }
    bool has_fault = false;
    TC_UNROLL for (const Item &item : items) has_fault |= item.exists && !item.is_valid;
    if (has_fault) *plan.fault_flag = plan.fault;
}

// Calls write(item, value) for each of this thread's items that is in range.
template <class T, class Write>
TC_DEVICE void scatter_items(const tc_index_plan &plan, const IndexSpace &space, int64_t block,
                             const T *dense, Write write) {
    Item items[TC_INDEXED_ITEMS];
    locate_items(plan, space, block, items);
    T values[TC_INDEXED_ITEMS];
    TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
        if (items[i].is_valid) values[i] = dense[items[i].dense];
    }
    TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
        if (items[i].is_valid) write(items[i], values[i]);
    }
}

} // namespace tc
