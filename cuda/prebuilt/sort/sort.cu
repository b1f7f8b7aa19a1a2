// Instantiates the kernels of sort.h, and has the small ones.
#include "cuda/prebuilt/sort/merge.cuh"
#include "cuda/prebuilt/sort/select.cuh"
#include "cuda/prebuilt/sort/tiles.cuh"

namespace tc {

// From `values` to `next`, with `positions` 0, 1, ... unless that is NULL; or from `entries` to
// `sorted`. A block takes a tile.
template <class E, bool Encodes>
__global__ void __launch_bounds__(TC_BLOCK) recode_kernel(const tc_sort_plan plan) {
    using Key = typename E::Key;
    int64_t first = (int64_t)blockIdx.x * tile_entries<E> + threadIdx.x;
    const Key *source = (const Key *)(Encodes ? plan.values : plan.entries);
    Key *target = (Key *)(Encodes ? plan.next : plan.sorted), x[entries_each<E>];
    await_predecessor();
    TC_UNROLL for (int i = 0; i < entries_each<E>; i++) {
        if (first + i * TC_BLOCK < plan.length) x[i] = source[first + i * TC_BLOCK];
    }
    TC_UNROLL for (int i = 0; i < entries_each<E>; i++) {
        int64_t at = first + i * TC_BLOCK;
        if (at >= plan.length) break;
        target[at] = Encodes ? tc_order_key(plan.order, sizeof(Key), x[i])
                             : tc_order_element(plan.order, sizeof(Key), x[i]);
        if (Encodes && plan.positions) plan.positions[at] = at;
    }
}

template <class Key>
__global__ void __launch_bounds__(TC_BLOCK)
    search_kernel(tc_order order, const Key *sorted, int64_t length, const Key *queries,
                  int64_t count, int right, int64_t *positions) {
    int64_t i = (int64_t)blockIdx.x * TC_BLOCK + threadIdx.x, low = 0, high = length;
    await_predecessor();
    if (i >= count) return;
    Key query = tc_order_key(order, sizeof(Key), queries[i]);
    while (low < high) {
        int64_t middle = (low + high) >> 1;
        Key key = tc_order_key(order, sizeof(Key), sorted[middle]);
        bool is_before = right ? key <= query : key < query;
        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    positions[i] = low;
}

template <class Key, bool Positioned>
static tc_sort_kernels kernels_of() {
    using E = Entry<Key, Positioned>;
    return {(const void *)sort_tiles_kernel<E>,
            (const void *)sort_merge_kernel<E>,
            (const void *)select_kernel<Entry<Key, true>>,
            (const void *)recode_kernel<E, true>,
            (const void *)recode_kernel<E, false>,
            tile_entries<E>,
            sizeof(E)};
}

} // namespace tc

tc_sort_kernels tc_sort_kernels_for(int itemsize, bool with_positions) {
    if (itemsize == 4)
        return with_positions ? tc::kernels_of<uint32_t, true>()
                              : tc::kernels_of<uint32_t, false>();
    return with_positions ? tc::kernels_of<uint64_t, true>() : tc::kernels_of<uint64_t, false>();
}

const void *tc_search_kernel_for(int itemsize) {
    return itemsize == 4 ? (const void *)tc::search_kernel<uint32_t>
                         : (const void *)tc::search_kernel<uint64_t>;
}
