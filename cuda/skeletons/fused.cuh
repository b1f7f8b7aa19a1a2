// What generated kernels need besides their skeleton.
#pragma once

#include "cuda/skeletons/pack.cuh"
#include "ops/scalar.h"

namespace tc {

// Hides where a value came from. Otherwise a math function's last product could contract with the
// next one's first sum, and round differently than in two kernels. `zero` is a kernel argument.
TC_DEVICE float fence(float x, int zero) { return __int_as_float(__float_as_int(x) ^ zero); }
TC_DEVICE double fence(double x, int zero) {
    return __hiloint2double(__double2hiint(x) ^ zero, __double2loint(x));
}
TC_DEVICE tc_c64 fence(tc_c64 z, int zero) { return {fence(z.re, zero), fence(z.im, zero)}; }
TC_DEVICE tc_c128 fence(tc_c128 z, int zero) { return {fence(z.re, zero), fence(z.im, zero)}; }

// The place of a value that a whole row shares, as a pack of one lane.
template <class Row>
struct RowPlace {
    static constexpr bool whole = true, fixed = true;
    const Row &row;

    TC_DEVICE bool has(int) const { return row.exists(); }
    TC_DEVICE bool is_full() const { return row.exists(); }
    TC_DEVICE auto offset(int c, int) const { return row.base.of[c]; }
};

// An index operand's slot holds its first value, and then its first word.
template <class Place>
TC_DEVICE int64_t index_at(const tc_slot &slot, const Place &place, int stride_class, int lane) {
    return (int64_t)slot.scalar[0] + place.offset(stride_class, lane);
}

template <int Lanes>
struct Guard {
    bool holds[Lanes];

    TC_DEVICE bool operator[](int lane) const { return holds[lane]; }
};

struct Unguarded {
    TC_DEVICE bool operator[](int) const { return true; }
};

template <int Lanes, class Place, class Outer>
TC_DEVICE Guard<Lanes> within(const tc_slot &slot, int mode, const Place &place, int stride_class,
                              const Outer &outer) {
    using Index = decltype(place.offset(0, 0));
    Guard<Lanes> guard;
    TC_UNROLL for (int lane = 0; lane < Lanes; lane++) {
        Index index = place.offset(stride_class, mode == TC_MODE_REPEAT ? 0 : lane);
        guard.holds[lane] = outer[lane] & (as_unsigned(index) + as_unsigned((Index)slot.scalar[0]) <
                                           as_unsigned((Index)slot.scalar[1]));
    }
    return guard;
}

template <int Lanes, class Outer>
TC_DEVICE Guard<Lanes> outside(const Guard<Lanes> &inner, const Outer &outer) {
    Guard<Lanes> guard;
    TC_UNROLL for (int lane = 0; lane < Lanes; lane++) guard.holds[lane] =
        outer[lane] & !inner[lane];
    return guard;
}

// In any mode but STRIDED, the guard is the same for all lanes.
template <class T, int Lanes, class Place>
TC_DEVICE Pack<T, Lanes> load(const tc_slot &slot, int mode, const Place &place, int stride_class,
                              const Guard<Lanes> &guard) {
    Pack<T, Lanes> pack = {};
    if (mode != TC_MODE_STRIDED)
        return guard[0] ? load<T, Lanes>(slot, mode, place, stride_class) : pack;
    TC_UNROLL for (int lane = 0; lane < Lanes; lane++) {
        const T *element = (const T *)slot.data + place.offset(stride_class, lane);
        if (place.has(lane) & guard[lane]) pack.set(lane, *element);
    }
    return pack;
}

// The elements that the packs of several shifted slices cover, each loaded once. A reduction's
// order gives a thread neighbours, so a warp's load of one lane takes the L1 cache as long as one
// of all.
template <class T, int Length>
struct Window {
    static constexpr int lanes = TC_REDUCE_LANES, last_shift = Length - lanes;
    Pack<T, lanes> packs[(Length + lanes - 1) / lanes];

    TC_DEVICE T operator[](int i) const { return packs[i / lanes][i % lanes]; }

    // The slot and the mode are those of the slice that starts first.
    template <class Place>
    TC_DEVICE void load(const tc_slot &slot, int mode, const Place &place, int stride_class) {
        const T *first = (const T *)slot.data + place.offset(stride_class, 0);
        TC_UNROLL for (int p = 0; p * lanes < Length; p++) {
            int start = p * lanes;
            packs[p] = {};
            if (mode == TC_MODE_VECTOR && start + lanes <= Length && place.is_full()) {
                packs[p] = load_vector<T, lanes>(first + start);
                continue;
            }
            TC_UNROLL for (int i = start; i < start + lanes; i++) {
                if (i < Length && place.has(i > last_shift ? i - last_shift : 0))
                    packs[p].set(i - start, first[i]);
            }
        }
    }
};

// Where an index leads. Unsigned, since the offset of one that is out of range may overflow.
struct Location {
    uint64_t offset;
    bool is_valid;
};

TC_DEVICE Location locate(const tc_slot &axis, int64_t index, Location before = {0, true}) {
    uint64_t extent = axis.scalar[0], place = (uint64_t)index + (index < 0 ? extent : 0);
    return {before.offset + place * axis.scalar[1], bool(before.is_valid & (place < extent))};
}

// One element a lane, from the first lane on. As a VECTOR, all lanes have one location and guard.
template <class T, int Lanes>
struct Gather {
    Pack<T, Lanes> pack;

    template <class Place>
    TC_DEVICE T operator()(const tc_slot &slot, int mode, const Place &place, int stride_class,
                           int lane, Location at, bool is_wanted, bool &has_fault) {
        is_wanted &= place.has(lane);
        has_fault |= is_wanted & !at.is_valid;
        const T *element = (const T *)slot.data + at.offset + place.offset(stride_class, lane);
        if (mode != TC_MODE_VECTOR || lane == 0) pack = {};
        if (mode == TC_MODE_VECTOR && place.is_full()) {
            if (lane == 0 && at.is_valid & is_wanted) pack = load_vector<T, Lanes>(element);
        } else if (at.is_valid & is_wanted) {
            pack.set(lane, *element);
        }
        return pack[lane];
    }
};

template <class T, class Row>
TC_DEVICE void store_per_row(const tc_slot &slot, const Row &row, int stride_class, T value) {
    if (row.leads()) ((T *)slot.data)[row.base.of[stride_class]] = value;
}

} // namespace tc
