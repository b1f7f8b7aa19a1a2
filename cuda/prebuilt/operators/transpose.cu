// Copies between layouts whose fastest dimensions differ, through a tile of shared memory, so that
// both the reads and the writes are coalesced.
#include "cuda/prebuilt/kernels.h"
#include "cuda/skeletons/space.cuh"

namespace tc {

template <class T, int Tile>
__global__ void __launch_bounds__(TC_BLOCK)
    transpose_kernel(const tc_transpose_plan plan,
                     const __grid_constant__ Space<int64_t, 2, 0> batch, const Slots<2> slots) {
    constexpr int lines = TC_BLOCK / Tile;
    __shared__ T tile[Tile][Tile + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)]; // padded across the banks

    unsigned strip = blockIdx.x / plan.column_tiles;
    int64_t column = (int64_t)(blockIdx.x % plan.column_tiles) * Tile;
    int64_t row = (int64_t)(strip % plan.row_tiles) * Tile;
    auto at = batch.locate_kept(strip / plan.row_tiles);
    int rows = min(plan.rows - row, (int64_t)Tile);
    int columns = min(plan.columns - column, (int64_t)Tile);
    int x = threadIdx.x % Tile, y = threadIdx.x / Tile;
    const T *source = (const T *)slots[1].data + at.of[1] + (column + y) * plan.source_stride + row;
    T *target = (T *)slots[0].data + at.of[0] + (row + y) * plan.target_stride + column;

    await_predecessor();
    T held[Tile / lines] = {};
    TC_UNROLL for (int i = 0; i < Tile; i += lines) {
        if (x < rows && y + i < columns) held[i / lines] = source[i * plan.source_stride + x];
    }
    TC_UNROLL for (int i = 0; i < Tile; i += lines) tile[y + i][x] = held[i / lines];
    __syncthreads();
    TC_UNROLL for (int i = 0; i < Tile; i += lines) {
        if (x < columns && y + i < rows) target[i * plan.target_stride + x] = tile[x][y + i];
    }
}

template <class T, int Tile>
static tc_transpose_kernel entry() {
    return {(const void *)transpose_kernel<T, Tile>, Tile};
}

} // namespace tc

tc_transpose_kernel tc_transpose_kernel_for(int itemsize) {
    switch (itemsize) {
    case 1: return tc::entry<uint8_t, 64>();
    case 2: return tc::entry<uint16_t, 64>();
    case 4: return tc::entry<uint32_t, 64>();
    case 8: return tc::entry<uint64_t, 32>();
    default: return tc::entry<tc_c128, 32>();
    }
}
