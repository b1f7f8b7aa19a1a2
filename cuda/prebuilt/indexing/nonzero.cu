// The positions of a mask's true elements, by CUB.
#define CCCL_DISABLE_NVTX
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>

#include "cuda/prebuilt/cub_algorithm.h"

namespace tc {

// Whoever shares the mask may have changed it since it was counted.
struct WriteWithin {
    int64_t *positions, count;
    __device__ void operator()(int64_t i, int64_t position) const {
        if (i < count) positions[i] = position;
    }
};

} // namespace tc

int tc_select_true(const void *arguments, void *workspace, size_t *nbytes, cudaStream_t stream) {
    const auto &a = *static_cast<const tc_select_true_arguments *>(arguments);
    return cub::DeviceSelect::Flagged(
        workspace, *nbytes, thrust::counting_iterator<int64_t>(0), a.mask,
        thrust::make_tabulate_output_iterator(tc::WriteWithin{a.positions, a.count}),
        thrust::make_discard_iterator(), a.length, stream);
}
