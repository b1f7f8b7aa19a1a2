// Float products so small that their time is all latency, which a library call would double.
//
// A block has one tile of the result. Its warps take slices of the inner dimension, so that all of
// a round's loads are in flight together, and add their totals in a fixed order.
#include "cuda/prebuilt/kernels.h"
#include "cuda/skeletons/pack.cuh"

namespace tc {

constexpr int SMALL_TILE = TC_SMALL_MATMUL_TILE, WARPS = TC_BLOCK / 32;
static_assert(SMALL_TILE * SMALL_TILE == TC_BLOCK, "each thread finishes one result");

// A warp's slice of one operand: `depth` steps of the inner dimension, for each line of the tile.
// Lanes run along whichever of the two is contiguous, and each lane steps along the other.
template <class T>
struct Slice {
    static constexpr int depth = TC_SMALL_MATMUL_BYTES / WARPS / sizeof(T);
    static constexpr int pitch = SMALL_TILE + 16 / sizeof(T), count = depth * SMALL_TILE / 32;

    const T *data;
    int64_t k_stride, step;
    int lines_left, k, line_step, k_step, place;
    T held[count];

    TC_DEVICE Slice(const T *tile, int64_t line_stride, int64_t k_stride, int lines)
        : k_stride(k_stride) {
        int lane = threadIdx.x % 32, line = k_stride == 1 ? lane / depth : lane % SMALL_TILE;
        k = k_stride == 1 ? lane % depth : lane / SMALL_TILE;
        line_step = k_stride == 1 ? 32 / depth : 0;
        k_step = k_stride == 1 ? 0 : 32 / SMALL_TILE;
        data = tile + line * line_stride + k * k_stride;
        step = line_step * line_stride + k_step * k_stride;
        lines_left = lines - line;
        place = k * pitch + line;
    }

    TC_DEVICE void load(int first, int end) {
        int k_left = end - first - k;
        int along = k_step ? k_left : lines_left, across = k_step ? lines_left : k_left;
        const T *next = data + first * k_stride;
        TC_UNROLL for (int i = 0; i < count; i++, next += step) {
            held[i] = across > 0 && i * (k_step + line_step) < along ? *next : 0;
        }
    }

    TC_DEVICE void share(T *tile) const {
        TC_UNROLL for (int i = 0; i < count; i++) {
            tile[place + i * (k_step * pitch + line_step)] = held[i];
        }
    }
};

template <class T>
__global__ void __launch_bounds__(TC_BLOCK)
    small_matmul_kernel(const tc_matmul_plan plan, const T *bias) {
    constexpr int depth = Slice<T>::depth, pitch = Slice<T>::pitch, rows = 2, columns = 4;
    static_assert(depth >= SMALL_TILE, "a warp's tile has room for its totals");
    __shared__ alignas(16) T a_tiles[WARPS][depth * pitch];
    __shared__ alignas(16) T b_tiles[WARPS][depth * pitch];

    unsigned strip = blockIdx.x / plan.column_tiles, batch = strip / plan.row_tiles;
    int column = blockIdx.x % plan.column_tiles * SMALL_TILE;
    int row = strip % plan.row_tiles * SMALL_TILE;
    int warp = threadIdx.x / 32, x = threadIdx.x % 4 * columns, y = threadIdx.x % 32 / 4 * rows;
    Slice<T> a((const T *)plan.a.data + batch * plan.a.batch_stride + row * plan.a.row_stride,
               plan.a.row_stride, plan.a.column_stride, (int)plan.m - row);
    Slice<T> b((const T *)plan.b.data + batch * plan.b.batch_stride + column * plan.b.column_stride,
               plan.b.column_stride, plan.b.row_stride, (int)plan.n - column);

    await_predecessor();
    T totals[rows][columns] = {};
    a.load(warp * depth, plan.k);
    b.load(warp * depth, plan.k);
#pragma unroll 1
    for (int first = warp * depth; first < plan.k; first += WARPS * depth) {
        a.share(a_tiles[warp]);
        b.share(b_tiles[warp]);
        __syncwarp();
        a.load(first + WARPS * depth, plan.k);
        b.load(first + WARPS * depth, plan.k);
        TC_UNROLL for (int k = 0; k < depth; k++) {
            const auto left = *(const Pack<T, rows> *)&a_tiles[warp][k * pitch + y];
            const auto right = *(const Pack<T, columns> *)&b_tiles[warp][k * pitch + x];
            TC_UNROLL for (int i = 0; i < rows * columns; i++) {
                T &total = totals[i / columns][i % columns];
                total = fma(left[i / columns], right[i % columns], total);
            }
        }
        __syncwarp();
    }

    TC_UNROLL for (int i = 0; i < rows * columns; i++) {
        a_tiles[warp][(y + i / columns) * pitch + x + i % columns] =
            totals[i / columns][i % columns];
    }
    __syncthreads();
    x = threadIdx.x % SMALL_TILE, y = threadIdx.x / SMALL_TILE;
    T total = a_tiles[0][y * pitch + x];
    TC_UNROLL for (int other = 1; other < WARPS; other++) total += a_tiles[other][y * pitch + x];
    T *c = (T *)plan.c.data + batch * plan.c.batch_stride;
    if (row + y < plan.m && column + x < plan.n)
        c[(row + y) * plan.c.row_stride + column + x] = bias ? total + bias[column + x] : total;
}

} // namespace tc

const void *tc_small_matmul_kernel_for(tc_dtype dtype) {
    return dtype == TC_F32 ? (const void *)tc::small_matmul_kernel<float>
                           : (const void *)tc::small_matmul_kernel<double>;
}
