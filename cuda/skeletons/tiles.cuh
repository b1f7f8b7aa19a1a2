// The skeleton of elementwise kernels that have a transposed input: one that lies along dimension
// `Across`, where the rest lie along dimension 0. The `Body` is as in map.cuh.
#pragma once

#include "cuda/skeletons/pack.cuh"

namespace tc {

// Neighbouring threads go along one side of the tile, and a pack's lanes along the other.
template <class Space, int Side>
struct TileSide {
    using Index = typename Space::Index;
    static constexpr bool whole = false, fixed = true;
    static constexpr int step = TC_BLOCK / Side, lanes = Side / step;

    typename Space::Position first;
    const typename Space::Dimension *of_lanes;
    int left; // elements from lane 0 to the end of that dimension

    TC_DEVICE TileSide(const Space &space, typename Space::Position corner, int along, int length,
                       int across, int height)
        : first(corner), of_lanes(&space.dim[across]) {
        int x = threadIdx.x % Side, y = threadIdx.x / Side;
        space.advance(first, along, x);
        space.advance(first, across, y);
        left = x < length ? height - y : 0;
    }

    TC_DEVICE bool has(int lane) const { return lane * step < left; }
    TC_DEVICE bool is_full() const { return has(lanes - 1); }
    TC_DEVICE Index offset(int c, int lane) const {
        return first.of[c] + lane * step * of_lanes->stride[c];
    }
};

template <class Space, int Side>
struct TilePlace : TileSide<Space, Side> {
    TileSide<Space, Side> mirror;
};

// One for all types of a size, so that a kernel's tiles always fit in shared memory.
template <int Bytes, int Side>
TC_DEVICE void *shared_tile() {
    __shared__ alignas(16) char tile[Side * (Side + 1) * Bytes];
    return tile;
}

// Loads along the input's own memory, and swaps through shared memory. The whole block must call
// it.
template <class T, class Space, int Side>
TC_DEVICE auto load_across(const tc_slot &slot, const TilePlace<Space, Side> &place,
                           int stride_class) {
    constexpr int step = TileSide<Space, Side>::step, lanes = TileSide<Space, Side>::lanes;
    auto *tile = static_cast<T(*)[Side + 1]>(shared_tile<sizeof(T), Side>());
    int x = threadIdx.x % Side, y = threadIdx.x / Side;
    Pack<T, lanes> loaded = load<T, lanes>(slot, TC_MODE_STRIDED, place.mirror, stride_class);
    Pack<T, lanes> swapped = {};
    __syncthreads();
    TC_UNROLL for (int lane = 0; lane < lanes; lane++) tile[y + lane * step][x] = loaded[lane];
    __syncthreads();
    TC_UNROLL for (int lane = 0; lane < lanes; lane++) swapped.set(lane, tile[x][y + lane * step]);
    return swapped;
}

template <int Side, int Across, class Space, class Body>
TC_DEVICE void map_tiles(const tc_tile_plan &plan, const Space &space, const Body &body) {
    using Index = typename Space::Index;
    typename Space::Position corner = {};
    Index index = blockIdx.x, columns = plan.columns, rows = plan.rows;
    TC_UNROLL for (int d = 0; d < space.ndim(); d++) {
        Index rest = d + 1 < space.ndim() ? space.dim[d].quotient(index) : 0;
        Index start = (index - rest * space.dim[d].extent) * (d == 0 || d == Across ? Side : 1);
        space.advance(corner, d, start);
        if (d == 0) columns -= start;
        if (d == Across) rows -= start;
        index = rest;
    }
    int width = columns < Side ? columns : Side, height = rows < Side ? rows : Side;
    const TilePlace<Space, Side> place = {{space, corner, 0, width, Across, height},
                                          {space, corner, Across, height, 0, width}};
    await_predecessor();
    auto inputs = body.load(place);
    if (place.has(0)) body.evaluate(place, inputs);
}

} // namespace tc
