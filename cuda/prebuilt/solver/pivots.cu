// Applies the row swaps of an LU factorisation all at once, where cuSOLVER takes them in turn.
#include "cuda/prebuilt/kernels.h"
#include "cuda/skeletons/space.cuh"

namespace tc {

// Each thread follows its row backwards through the swaps, to where it began.
__global__ void trace_rows_kernel(const int *pivots, int n, int *sources) {
    __shared__ int partners[TC_BLOCK];
    int row = blockIdx.x * TC_BLOCK + threadIdx.x, at = row;
    await_predecessor();
    for (int first = (n - 1) / TC_BLOCK * TC_BLOCK; first >= 0; first -= TC_BLOCK) {
        int step = first + threadIdx.x;
        int partner = step < n ? pivots[step] - 1 : step;
        // cuSOLVER promises nothing about the pivots of a matrix with a NaN.
        partners[threadIdx.x] = (unsigned)partner < (unsigned)n ? partner : step;
        __syncthreads();
#pragma unroll 16
        for (int i = TC_BLOCK - 1; i >= 0; i--)
            at = at == first + i ? partners[i] : at == partners[i] ? first + i : at;
        __syncthreads();
    }
    if (row < n) sources[row] = at;
}

// Of column-major matrices, whose elements take `words` each.
__global__ void take_rows_kernel(const uint32_t *from, uint32_t *to, int count, const int *sources,
                                 int n, int words) {
    int index = blockIdx.x * TC_BLOCK + threadIdx.x, row = index / words % n;
    await_predecessor();
    if (index < count) to[index] = from[index + (sources[row] - row) * words];
}

} // namespace tc

const void *tc_trace_rows_kernel(void) { return (const void *)tc::trace_rows_kernel; }
const void *tc_take_rows_kernel(void) { return (const void *)tc::take_rows_kernel; }
