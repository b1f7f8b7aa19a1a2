// Solves systems so small that a thread holds a whole row in its registers, and the threads of one
// matrix talk through shuffles. Rows never move: each remembers the step at which it was the pivot.
#include "cuda/prebuilt/kernels.h"
#include "cuda/skeletons/space.cuh"

namespace tc {

// Ordered as the magnitudes are, with a NaN above them all, so that it spreads.
TC_DEVICE unsigned weight_of(float x) { return __float_as_uint(fabsf(x)); }
TC_DEVICE unsigned long long weight_of(double x) { return __double_as_longlong(fabs(x)); }

// The `Size` lanes of a warp that share a matrix.
template <int Size>
struct Team {
    static constexpr unsigned WARP = ~0u;

    template <class T>
    static TC_DEVICE T from(int member, T value) {
        return __shfl_sync(WARP, value, member, Size);
    }

    // The first member for which it is true. There must be one.
    static TC_DEVICE int first(bool condition) {
        return __ffs(__ballot_sync(WARP, condition) >> (threadIdx.x % 32 / Size * Size)) - 1;
    }

    template <class T>
    static TC_DEVICE T greatest(T value) {
        TC_UNROLL for (int gap = Size / 2; gap > 0; gap /= 2) {
            value = max(value, __shfl_xor_sync(WARP, value, gap));
        }
        return value;
    }
};

template <class T, int Size>
__global__ void __launch_bounds__(TC_BLOCK)
    small_solve_kernel(const T *a, T *b, int *info, int64_t batch, int n, int sides) {
    using team = Team<Size>;
    int member = threadIdx.x % Size, step = Size, failure = 0;
    int64_t matrix = ((int64_t)blockIdx.x * TC_BLOCK + threadIdx.x) / Size;
    bool exists = matrix < batch && member < n;
    T row[Size], diagonal = 1;
    await_predecessor();
    TC_UNROLL for (int j = 0; j < Size; j++) {
        row[j] = exists && j < n ? a[(matrix * n + member) * n + j] : T(j == member);
    }

    TC_UNROLL for (int j = 0; j < Size; j++) {
        if (j >= n) break;
        bool is_candidate = step == Size && member < n;
        auto weight = is_candidate ? weight_of(row[j]) : 0, best = team::greatest(weight);
        int leader = team::first(is_candidate && weight == best);
        T pivot = team::from(leader, row[j]);
        if (pivot == 0 && !failure) failure = j + 1;
        if (member == leader) step = j, diagonal = pivot;
        // A zero would send the whole warp down the slow path of division.
        if (step > j && row[j] != 0) row[j] /= pivot;
        TC_UNROLL for (int k = j + 1; k < Size; k++) {
            T above = team::from(leader, row[k]);
            if (step > j) row[k] -= row[j] * above;
        }
    }
    if (exists && member == 0) info[matrix] = failure;

    for (T *x = b + matrix * sides * n; sides > 0; sides--, x += n) {
        T y = exists ? x[member] : 0;
        TC_UNROLL for (int j = 0; j < Size; j++) {
            if (j >= n) break;
            T known = team::from(team::first(step == j), y);
            if (step > j) y -= row[j] * known;
        }
        TC_UNROLL for (int j = Size - 1; j >= 0; j--) {
            if (j >= n) continue;
            if (step == j) y /= diagonal;
            T known = team::from(team::first(step == j), y);
            if (step < j) y -= row[j] * known;
        }
        __syncwarp();
        if (exists) x[step] = y;
    }
}

template <class T>
static const void *small_solve_kernel_of(int size) {
    switch (size) {
    case 4: return (const void *)small_solve_kernel<T, 4>;
    case 8: return (const void *)small_solve_kernel<T, 8>;
    case 16: return (const void *)small_solve_kernel<T, 16>;
    default: return (const void *)small_solve_kernel<T, 32>;
    }
}

} // namespace tc

const void *tc_small_solve_kernel_for(tc_dtype dtype, int size) {
    return dtype == TC_F32 ? tc::small_solve_kernel_of<float>(size)
                           : tc::small_solve_kernel_of<double>(size);
}
