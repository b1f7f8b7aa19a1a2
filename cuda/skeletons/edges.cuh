// The skeleton of stencils with guards, as over rolled or padded arrays. Nearly all elements have
// one outcome for each guard, and go through an `Inner` body that has none. The rest go one at a
// time through an `Edge` body, which thus adds few registers. Both are as in map.cuh, and the first
// also has
//
//   Guard<Lanes> is_inner(place)
#pragma once

#include "cuda/skeletons/fused.cuh"
#include "cuda/skeletons/map.cuh"

namespace tc {

// Any of a pack's lanes.
template <class Place, int Lanes>
struct SomeLanes {
    static constexpr bool whole = false, fixed = true;

    const Place &place;
    Guard<Lanes> lanes;

    TC_DEVICE bool has(int lane) const { return lanes[lane]; }
    TC_DEVICE bool is_full() const { return false; }
    TC_DEVICE auto offset(int c, int lane) const { return place.offset(c, lane); }
};

template <class T, int Lanes, class Place>
TC_DEVICE Pack<T, Lanes> load(const tc_slot &slot, int, const SomeLanes<Place, Lanes> &some,
                              int stride_class) {
    auto pack = load<T, Lanes>(slot, TC_MODE_STRIDED, some.place, stride_class, some.lanes);
    // Dividing a float64 zero takes a slow path, with the whole warp waiting. So a lane that is
    // left out repeats its neighbour's work.
    if constexpr (sizeof(T) == sizeof(double)) {
        TC_UNROLL for (int lane = 0; lane < Lanes; lane++) {
            if (!some.has(lane)) pack.set(lane, pack[(lane + 1) % Lanes]);
        }
    }
    return pack;
}

template <class T, int Lanes, class Place>
TC_DEVICE void store(const tc_slot &slot, int, const SomeLanes<Place, Lanes> &some,
                     int stride_class, const Pack<T, Lanes> &pack) {
    TC_UNROLL for (int lane = 0; lane < Lanes; lane++) {
        T *element = (T *)slot.data + some.offset(stride_class, lane);
        if (some.has(lane)) *element = pack[lane];
    }
}

template <int Lanes>
TC_DEVICE void require(Guard<Lanes> &is_inner, const Guard<Lanes> &guard, bool outcome) {
    TC_UNROLL for (int lane = 0; lane < Lanes; lane++) is_inner.holds[lane] &=
        guard[lane] == outcome;
}

template <int Lanes, class Inner, class Edge>
struct WithEdges {
    Inner inner;
    Edge edge;

    template <class Place>
    TC_DEVICE int load(const Place &) const {
        return 0;
    }

    template <class Place>
    TC_DEVICE void evaluate(const Place &place, int) const {
        SomeLanes<Place, Lanes> some = {place, inner.is_inner(place)};
        unsigned edges = 0;
        TC_UNROLL for (int lane = 0; lane < Lanes; lane++) {
            edges |= unsigned(place.has(lane) & !some.has(lane)) << lane;
            some.lanes.holds[lane] &= place.has(lane);
        }
        inner.evaluate(some, inner.load(some));
#pragma unroll 1
        for (; edges; edges &= edges - 1) {
            Place one = place;
            place.space->advance(one.first, 0, (__ffs(edges) - 1) * place.lane_step);
            edge.evaluate(one, edge.load(one));
        }
    }
};

} // namespace tc
