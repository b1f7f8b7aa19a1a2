// Sorts one long row of keys, by CUB.
#define CCCL_DISABLE_NVTX
#include <cub/device/device_radix_sort.cuh>

#include "cuda/sort.h"

namespace tc {

template <class Key>
static int radix_sort(void *workspace, size_t &nbytes, int64_t length, const char *keys,
                      char *sorted_keys, const int64_t *positions, int64_t *sorted_positions,
                      cudaStream_t stream) {
    if (!sorted_positions)
        return cub::DeviceRadixSort::SortKeys(workspace, nbytes, (const Key *)keys,
                                              (Key *)sorted_keys, length, 0, 8 * sizeof(Key),
                                              stream);
    return cub::DeviceRadixSort::SortPairs(workspace, nbytes, (const Key *)keys, (Key *)sorted_keys,
                                           positions, sorted_positions, length, 0, 8 * sizeof(Key),
                                           stream);
}

} // namespace tc

int tc_radix_sort(void *workspace, size_t *nbytes, int itemsize, int64_t length, const char *keys,
                  char *sorted_keys, const int64_t *positions, int64_t *sorted_positions,
                  cudaStream_t stream) {
    auto sort = itemsize == 4 ? tc::radix_sort<uint32_t> : tc::radix_sort<uint64_t>;
    return sort(workspace, *nbytes, length, keys, sorted_keys, positions, sorted_positions, stream);
}
