// The skeleton of elementwise kernels. A `Body` has
//
//   Inputs load(place)              reads one pack of every input
//   void evaluate(place, inputs)    computes, and writes the outputs
#pragma once

#include "cuda/skeletons/pack.cuh"

namespace tc {

// `Whole` promises that every pack has all of its lanes or none.
template <class Space, int Lanes, bool Whole>
struct MapPlace {
    using Index = typename Space::Index;
    static constexpr bool whole = Whole, fixed = Space::fixed;

    const Space *space;
    typename Space::Position first;
    Index left, lane_step; // elements from lane 0 to the end of dimension 0

    TC_DEVICE bool has(int lane) const { return (Whole ? 0 : lane) * lane_step < left; }
    TC_DEVICE bool is_full() const { return has(Lanes - 1); }
    TC_DEVICE Index offset(int c, int lane) const {
        return first.of[c] + lane * (lane_step * space->dim[0].stride[c]);
    }
};

template <int Lanes, int Packs, bool Whole, class Space, class Body>
TC_DEVICE void map(const tc_map_plan &plan, const Space &space, const Body &body) {
    using Index = typename Space::Index;
    using Place = MapPlace<Space, Lanes, Whole>;
    Place places[Packs];
    TC_UNROLL for (int p = 0; p < Packs; p++) {
        Index index = ((Index)blockIdx.x * Packs + p) * TC_BLOCK + threadIdx.x;
        bool exists = index < (Index)plan.packs;
        typename Space::Position at = {};
        if (space.ndim() > 1) {
            Index row = space.dim[0].quotient(index);
            index -= row * space.dim[0].extent;
            at = space.locate(at, 1, space.ndim(), row);
        }
        index *= (Index)plan.pack_step;
        space.advance(at, 0, index);
        places[p] = {&space, at, exists ? (Index)plan.length - index : 0, (Index)plan.lane_step};
    }

    await_predecessor();
    // All loads come first, so that they are in flight together.
    decltype(body.load(places[0])) inputs[Packs];
    TC_UNROLL for (int p = 0; p < Packs; p++) inputs[p] = body.load(places[p]);
    TC_UNROLL for (int p = 0; p < Packs; p++) {
        if (places[p].has(0)) body.evaluate(places[p], inputs[p]);
    }
}

} // namespace tc
