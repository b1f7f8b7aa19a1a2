// Matrix products of integers and bools, which cuBLAS lacks. Products wrap, so the sign is
// immaterial and one kernel serves each width.
#include "cuda/prebuilt/kernels.h"
#include "cuda/skeletons/space.cuh"

namespace tc {

constexpr int TILE = TC_MATMUL_TILE, DEPTH = 16, SIDE = 16, EACH = TILE / SIDE;

// tile[k][line] = data[line * line_stride + k * k_stride], read along whichever is contiguous.
template <class T, bool Logical, class Total>
TC_DEVICE void load_tile(Total (&tile)[DEPTH][TILE + 1], const T *data, int64_t line_stride,
                         int64_t k_stride, int64_t lines, int64_t depth) {
    TC_UNROLL for (int first = 0; first < TILE * DEPTH; first += TC_BLOCK) {
        int i = first + threadIdx.x;
        int line = k_stride == 1 ? i / DEPTH : i % TILE, k = k_stride == 1 ? i % DEPTH : i / TILE;
        T value = line < lines && k < depth ? data[line * line_stride + k * k_stride] : 0;
        tile[k][line] = Logical ? value != 0 : value;
    }
}

template <class T, class Total, bool Logical>
__global__ void __launch_bounds__(TC_BLOCK) matmul_kernel(const tc_matmul_plan plan) {
    __shared__ Total a_tile[DEPTH][TILE + 1], b_tile[DEPTH][TILE + 1];
    unsigned strip = blockIdx.x / plan.column_tiles, batch = strip / plan.row_tiles;
    int64_t column = (int64_t)(blockIdx.x % plan.column_tiles) * TILE;
    int64_t row = (int64_t)(strip % plan.row_tiles) * TILE;
    const T *a = (const T *)plan.a.data + batch * plan.a.batch_stride + row * plan.a.row_stride;
    const T *b =
        (const T *)plan.b.data + batch * plan.b.batch_stride + column * plan.b.column_stride;
    int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;

    await_predecessor();
    Total totals[EACH][EACH] = {};
    for (int64_t k = 0; k < plan.k; k += DEPTH) {
        load_tile<T, Logical>(a_tile, a + k * plan.a.column_stride, plan.a.row_stride,
                              plan.a.column_stride, plan.m - row, plan.k - k);
        load_tile<T, Logical>(b_tile, b + k * plan.b.row_stride, plan.b.column_stride,
                              plan.b.row_stride, plan.n - column, plan.k - k);
        __syncthreads();
        TC_UNROLL for (int d = 0; d < DEPTH; d++) {
            TC_UNROLL for (int i = 0; i < EACH * EACH; i++) {
                Total left = a_tile[d][i / EACH * SIDE + y], right = b_tile[d][i % EACH * SIDE + x];
                Total &total = totals[i / EACH][i % EACH];
                total = Logical ? total | (left & right) : total + left * right;
            }
        }
        __syncthreads();
    }

    T *c = (T *)plan.c.data + batch * plan.c.batch_stride;
    TC_UNROLL for (int i = 0; i < EACH * EACH; i++) {
        int64_t m = row + i / EACH * SIDE + y, n = column + i % EACH * SIDE + x;
        if (m < plan.m && n < plan.n) c[m * plan.c.row_stride + n] = totals[i / EACH][i % EACH];
    }
}

} // namespace tc

const void *tc_matmul_kernel_for(tc_dtype dtype, int itemsize) {
    if (dtype == TC_BOOL) return (const void *)tc::matmul_kernel<uint8_t, uint32_t, true>;
    switch (itemsize) {
    case 1: return (const void *)tc::matmul_kernel<uint8_t, uint32_t, false>;
    case 2: return (const void *)tc::matmul_kernel<uint16_t, uint32_t, false>;
    case 4: return (const void *)tc::matmul_kernel<uint32_t, uint32_t, false>;
    default: return (const void *)tc::matmul_kernel<uint64_t, uint64_t, false>;
    }
}
