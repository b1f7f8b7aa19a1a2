// Sorts runs of up to a tile with a bitonic network, mostly in registers. A tile holds many short
// rows, each padded to a run, or one part of a long row.
#pragma once

#include "cuda/prebuilt/sort/entries.cuh"

namespace tc {

// Orders each of a thread's entries with the one whose number differs by `Mask`.
template <int Mask, class E, int Each>
TC_DEVICE void order_within(E (&x)[Each]) {
    TC_UNROLL for (int i = 0; i < Each; i++) {
        if (i > (i ^ Mask)) continue;
        E a = x[i], b = x[i ^ Mask];
        x[i] = choose(b < a, a, b);
        x[i ^ Mask] = choose(b < a, b, a);
    }
}

template <int Distance, class E, int Each>
TC_DEVICE void clean_within(E (&x)[Each]) {
    if constexpr (Distance > 0) {
        order_within<Distance>(x);
        clean_within<Distance / 2>(x);
    }
}

template <int Size, class E, int Each>
TC_DEVICE void sort_within(E (&x)[Each], int run) {
    if constexpr (Size <= Each) {
        if (Size > run) return;
        order_within<Size - 1>(x);
        clean_within<Size / 4>(x);
        sort_within<2 * Size>(x, run);
    }
}

// The same with the entries of the thread whose number differs by `mask`.
template <bool Mirrored, class E, int Each>
TC_DEVICE void order_across(E (&x)[Each], int mask, Tile<E> &tile) {
    int partner = threadIdx.x ^ mask;
    bool is_upper = partner < (int)threadIdx.x;
    E theirs[Each];
    if (mask < 32) {
        auto swap = [=](uint32_t word) { return __shfl_xor_sync(~0u, word, mask); };
        TC_UNROLL for (int i = 0; i < Each; i++) theirs[i] =
            shuffle(x[Mirrored ? Each - 1 - i : i], swap);
    } else {
        __syncthreads();
        TC_UNROLL for (int i = 0; i < Each; i++) tile.entries[threadIdx.x * (Each + 1) + i] = x[i];
        __syncthreads();
        TC_UNROLL for (int i = 0; i < Each; i++) {
            theirs[i] = tile.entries[partner * (Each + 1) + (Mirrored ? Each - 1 - i : i)];
        }
    }
    TC_UNROLL for (int i = 0; i < Each; i++) x[i] =
        choose((theirs[i] < x[i]) != is_upper, x[i], theirs[i]);
}

template <class E>
__global__ void __launch_bounds__(TC_BLOCK)
    sort_tiles_kernel(const __grid_constant__ tc_sort_plan plan) {
    constexpr int each = entries_each<E>, size = tile_entries<E>;
    __shared__ Tile<E> tile;
    int run = plan.run, shift = 31 - __clz(run), length = plan.length;
    int64_t first_row = (int64_t)(blockIdx.x / plan.parts) * (size >> shift);
    int first = blockIdx.x % plan.parts * size, rows = min(plan.rows - first_row, (int64_t)size);
    int64_t start = first_row * length;
    auto position_of = [=](int i) {
        return first + ((i * TC_BLOCK + (int)threadIdx.x) & (run - 1));
    };
    auto row_of = [=](int i) { return (i * TC_BLOCK + (int)threadIdx.x) >> shift; };
    auto exists = [=](int i) { return row_of(i) < rows && position_of(i) < length; };

    await_predecessor();
    const auto *values = (const typename E::Key *)plan.values + start;
    typename E::Key elements[each];
    TC_UNROLL for (int i = 0; i < each; i++) {
        elements[i] = exists(i) ? values[row_of(i) * length + position_of(i)] : 0;
    }
    TC_UNROLL for (int i = 0; i < each; i++) {
        tile[i * TC_BLOCK + threadIdx.x] =
            choose(exists(i), E::last(), entry_of<E>(plan, elements[i], position_of(i)));
    }
    __syncthreads();
    E x[each];
    TC_UNROLL for (int i = 0; i < each; i++) x[i] = tile.entries[threadIdx.x * (each + 1) + i];

    sort_within<2>(x, run);
    for (int threads = 2; threads * each <= run; threads *= 2) {
        order_across<true>(x, threads - 1, tile);
        for (int mask = threads / 4; mask > 0; mask /= 2)
            order_across<false>(x, mask, tile);
        clean_within<each / 2>(x);
    }

    __syncthreads();
    TC_UNROLL for (int i = 0; i < each; i++) tile.entries[threadIdx.x * (each + 1) + i] = x[i];
    __syncthreads();
    TC_UNROLL for (int i = 0; i < each; i++) {
        if (exists(i))
            write_entry(plan, start + (row_of(i) * length + position_of(i)),
                        tile[i * TC_BLOCK + threadIdx.x]);
    }
}

} // namespace tc
