// Reads and assigns through index arrays.
#include "cuda/prebuilt/indexing/indexed.cuh"

namespace tc {

template <class T>
struct Gather {
    static TC_DEVICE void run(const tc_index_plan &plan, const IndexSpace &space, T *dense,
                              const T *indexed) {
        Item items[TC_INDEXED_ITEMS];
        locate_items(plan, space, blockIdx.x, items);
        T values[TC_INDEXED_ITEMS] = {};
        TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
            if (items[i].is_valid) values[i] = indexed[items[i].indexed];
        }
        TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
            if (items[i].exists) dense[items[i].dense] = values[i];
        }
    }
};

template <class T>
struct Scatter {
    static TC_DEVICE void run(const tc_index_plan &plan, const IndexSpace &space, const T *dense,
                              T *indexed) {
        scatter_items(plan, space, blockIdx.x, dense, [&](const Item &item, T value) {
            if (!plan.is_overwritten || !plan.is_overwritten[item.position])
                indexed[item.indexed] = value;
        });
    }
};

template <class T>
struct Collect {
    static TC_DEVICE void run(const tc_index_plan &plan, const IndexSpace &space, const T *dense,
                              T *indexed) {
        int64_t first = (int64_t)blockIdx.x * TC_INDEXED_ITEMS * TC_BLOCK + threadIdx.x;
        uint32_t latest[TC_INDEXED_ITEMS];
        await_predecessor();
        TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
            latest[i] = first + i * TC_BLOCK < plan.range ? plan.latest[first + i * TC_BLOCK] : 0;
        }
        T values[TC_INDEXED_ITEMS];
        TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
            if (latest[i]) values[i] = dense[(latest[i] - 1) * space.dim[0].stride[0]];
        }
        TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
            int64_t place = plan.first_place + first + i * TC_BLOCK;
            if (latest[i]) indexed[plan.lowest + place * plan.spacing] = values[i];
        }
    }
};

template <template <class> class Move, class T>
__global__ void __launch_bounds__(TC_BLOCK)
    move_kernel(const __grid_constant__ tc_index_plan plan,
                const __grid_constant__ IndexSpace space, const Slots<2> slots) {
    Move<T>::run(plan, space, (T *)slots[0].data, (T *)slots[1].data);
}

template <template <class> class Move>
static const void *kernel_for(int size, int alignment) {
    switch (size) {
    case 1: return (const void *)move_kernel<Move, uint8_t>;
    case 2: return (const void *)move_kernel<Move, uint16_t>;
    case 4: return (const void *)move_kernel<Move, uint32_t>;
    case 8:
        return alignment < size ? (const void *)move_kernel<Move, tc_c64>
                                : (const void *)move_kernel<Move, uint64_t>;
    default:
        return alignment < size ? (const void *)move_kernel<Move, tc_c128>
                                : (const void *)move_kernel<Move, uint4>;
    }
}

// The table has a slot for every place, or twice as many as there are items.
TC_DEVICE tc_claim &claim_of(const tc_index_plan &plan, uint64_t place) {
    uint64_t slots = 1ull << plan.claim_bits;
    if ((uint64_t)plan.span <= slots) return plan.claims[place];
    for (uint64_t at = place * 0x9e3779b97f4a7c15 >> (64 - plan.claim_bits);; at++) {
        tc_claim &claim = plan.claims[at & (slots - 1)];
        uint64_t owner = claim.key;
        if (owner == 0) owner = atomicCAS(&claim.key, 0, place + 1);
        if (owner == 0 || owner == place + 1) return claim;
    }
}

// Each position but the last for its place loses once: when it arrives, or when it is displaced.
__global__ void __launch_bounds__(TC_BLOCK)
    claim_kernel(const __grid_constant__ tc_index_plan plan,
                 const __grid_constant__ IndexSpace space, const Slots<2>) {
    Item items[TC_INDEXED_ITEMS];
    // Backwards, so that most repeats find that they have lost without an atomic.
    locate_items(plan, space, gridDim.x - 1 - blockIdx.x, items);
    TC_UNROLL for (const Item &item : items) {
        if (!item.is_valid) continue;
        unsigned long long mine = item.position + 1;
        unsigned long long *latest = &claim_of(plan, item.indexed - plan.lowest).position;
        unsigned long long other = *latest;
        if (other < mine) other = atomicMax(latest, mine);
        if (other != 0) plan.is_overwritten[min(other, mine) - 1] = true;
    }
}

struct Bid {
    uint64_t place; // all ones if there is no item, or its index is out of range
    uint32_t position;
};

TC_DEVICE void locate_bids(const tc_index_plan &plan, const IndexSpace &space, int64_t block,
                           Bid (&bids)[TC_INDEXED_ITEMS]) {
    Item items[TC_INDEXED_ITEMS];
    locate_items(plan, space, block, items);
    TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
        uint64_t offset = items[i].indexed - plan.lowest;
        bids[i] = {items[i].is_valid ? (offset >> plan.spacing_shift) * plan.odd_inverse
                                     : UINT64_MAX,
                   (uint32_t)items[i].position};
    }
}

// Indices are read once for each range, where the general arithmetic would cost more than the
// loads.
TC_DEVICE void locate_flat_bids(const tc_index_plan &plan, int64_t block,
                                Bid (&bids)[TC_INDEXED_ITEMS]) {
    int64_t first = block * TC_INDEXED_ITEMS * TC_BLOCK + threadIdx.x;
    int64_t extent = plan.arrays[0].extent, indices[TC_INDEXED_ITEMS];
    const int64_t *data = plan.arrays[0].data + first;
    await_predecessor();
    TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
        // A streaming load, which leaves the cache to the table.
        indices[i] = i * TC_BLOCK < plan.items - first ? __ldcs(data + i * TC_BLOCK) : 0;
    }
    TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
        uint64_t place = indices[i] < 0 ? indices[i] + extent : indices[i];
        if (place >= (uint64_t)extent) *plan.fault_flag = plan.fault;
        bool is_valid = i * TC_BLOCK < plan.items - first && place < (uint64_t)extent;
        bids[i] = {is_valid ? place : UINT64_MAX, (uint32_t)(first + i * TC_BLOCK)};
    }
}

// As claim_kernel, for the places of one range.
template <bool Flat>
__global__ void __launch_bounds__(TC_BLOCK)
    claim_range_kernel(const __grid_constant__ tc_index_plan plan,
                       const __grid_constant__ IndexSpace space, const Slots<2>) {
    Bid bids[TC_INDEXED_ITEMS];
    if constexpr (Flat)
        locate_flat_bids(plan, gridDim.x - 1 - blockIdx.x, bids);
    else
        locate_bids(plan, space, gridDim.x - 1 - blockIdx.x, bids);
    uint32_t others[TC_INDEXED_ITEMS];
    TC_UNROLL for (int i = 0; i < TC_INDEXED_ITEMS; i++) {
        bids[i].place -= plan.first_place;
        others[i] = bids[i].place < (uint64_t)plan.range ? plan.latest[bids[i].place] : 0;
    }
    TC_UNROLL for (int i = TC_INDEXED_ITEMS - 1; i >= 0; i--) {
        if (bids[i].place >= (uint64_t)plan.range) continue;
        uint32_t *latest = plan.latest + bids[i].place;
        uint32_t mine = bids[i].position + 1, other = others[i];
        if (plan.is_overwritten) {
            if (other < mine) other = atomicMax(latest, mine);
            if (other != 0) plan.is_overwritten[min(other, mine) - 1] = true;
        } else if (other < mine) {
            atomicMax(latest, mine); // whose result nothing waits for
        }
    }
}

} // namespace tc

const void *tc_gather_kernel_for(int size, int alignment) {
    return tc::kernel_for<tc::Gather>(size, alignment);
}

const void *tc_scatter_kernel_for(int size, int alignment) {
    return tc::kernel_for<tc::Scatter>(size, alignment);
}

const void *tc_collect_kernel_for(int size, int alignment) {
    return tc::kernel_for<tc::Collect>(size, alignment);
}

const void *tc_claim_kernel(void) { return (const void *)tc::claim_kernel; }

const void *tc_claim_range_kernel_for(bool flat) {
    return flat ? (const void *)tc::claim_range_kernel<true>
                : (const void *)tc::claim_range_kernel<false>;
}
