// Sorts one long row of keys, by CUB.
#define CCCL_DISABLE_NVTX
#include <cub/device/device_radix_sort.cuh>

#include "cuda/prebuilt/cub_algorithm.h"

namespace tc {

template <class Key>
static int radix_sort(const tc_radix_sort_arguments &a, void *workspace, size_t &nbytes,
                      cudaStream_t stream) {
    if (!a.sorted_positions)
        return cub::DeviceRadixSort::SortKeys(workspace, nbytes, (const Key *)a.keys,
                                              (Key *)a.sorted_keys, a.length, 0, 8 * sizeof(Key),
                                              stream);
    return cub::DeviceRadixSort::SortPairs(
        workspace, nbytes, (const Key *)a.keys, (Key *)a.sorted_keys, (const int64_t *)a.positions,
        a.sorted_positions, a.length, 0, 8 * sizeof(Key), stream);
}

} // namespace tc

int tc_radix_sort(const void *arguments, void *workspace, size_t *nbytes, cudaStream_t stream) {
    const auto &a = *static_cast<const tc_radix_sort_arguments *>(arguments);
    auto sort = a.itemsize == 4 ? tc::radix_sort<uint32_t> : tc::radix_sort<uint64_t>;
    return sort(a, workspace, *nbytes, stream);
}
