// A thread's handful of elements, and how it moves between memory and registers.
//
// A `Place` says where a pack is: has(lane), is_full(), and offset(stride_class, lane).
#pragma once

#include "cuda/skeletons/space.cuh"

namespace tc {

template <class To, class From>
TC_DEVICE To reinterpret(const From &from) {
    To to;
    memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

template <class T, int Lanes, bool InWords = (sizeof(T) < 4 && Lanes * sizeof(T) >= 4)>
struct alignas(Lanes * sizeof(T) < 16 ? Lanes * sizeof(T) : 16) Pack {
    T lanes[Lanes];

    TC_DEVICE T operator[](int lane) const { return lanes[lane]; }
    TC_DEVICE void set(int lane, T value) { lanes[lane] = value; }
};

// Narrow elements stay in words until used: unpacking one load would hold up the next.
template <class T, int Lanes>
struct alignas(Lanes * sizeof(T)) Pack<T, Lanes, true> {
    static constexpr int per_word = 4 / sizeof(T), bits = 8 * sizeof(T);
    uint32_t words[Lanes / per_word];

    TC_DEVICE T operator[](int lane) const {
        return reinterpret<T>(words[lane / per_word] >> lane % per_word * bits);
    }

    // The lane must still be zero.
    TC_DEVICE void set(int lane, T value) {
        uint32_t word = sizeof(T) == 1 ? reinterpret<uint8_t>(value) : reinterpret<uint16_t>(value);
        words[lane / per_word] |= word << lane % per_word * bits;
    }
};

// A pack's bytes as the widest integers that fit, which the compiler never splits.
template <int Bytes>
struct Raw {
    uint4 part[Bytes / 16];
};
template <>
struct Raw<8> {
    uint2 part;
};
template <>
struct Raw<4> {
    uint32_t part;
};
template <>
struct Raw<2> {
    uint16_t part;
};
template <>
struct Raw<1> {
    uint8_t part;
};

// In one access. Copied straight from memory, it would go byte by byte.
template <class T, int Lanes>
TC_DEVICE Pack<T, Lanes> load_vector(const T *first) {
    Raw<sizeof(Pack<T, Lanes>)> raw = *(const Raw<sizeof(Pack<T, Lanes>)> *)first;
    return reinterpret<Pack<T, Lanes>>(raw);
}

template <class T>
TC_DEVICE T scalar_of(const tc_slot &slot) {
    return reinterpret<T>(slot.scalar);
}

template <class T, int Lanes>
TC_DEVICE Pack<T, Lanes> repeated(T value) {
    Pack<T, Lanes> pack = {};
    TC_UNROLL for (int lane = 0; lane < Lanes; lane++) pack.set(lane, value);
    return pack;
}

// Lanes that the place does not have hold anything. `mode` is a constant in fused kernels.
template <class T, int Lanes, class Place>
TC_DEVICE Pack<T, Lanes> load(const tc_slot &slot, int mode, const Place &place, int stride_class) {
    const T *data = (const T *)slot.data;
    Pack<T, Lanes> pack = {};
    if (mode == TC_MODE_VECTOR && place.is_full()) {
        pack = load_vector<T, Lanes>(data + place.offset(stride_class, 0));
    } else if (Place::fixed && mode == TC_MODE_REPEAT) {
        if (place.has(0)) pack = repeated<T, Lanes>(data[place.offset(stride_class, 0)]);
    } else if (Place::fixed && mode == TC_MODE_STRIDED && sizeof(T) < 4) {
        // Without a branch, in which packing these would hold up the next pack's loads.
        TC_UNROLL for (int lane = 0; lane < Lanes; lane++) {
            pack.set(lane, data[place.has(lane) ? place.offset(stride_class, lane) : 0]);
        }
    } else if (!(Place::whole && mode == TC_MODE_VECTOR) && place.has(0)) {
        TC_UNROLL for (int lane = 0; lane < Lanes; lane++) {
            const T *element = data + place.offset(stride_class, lane);
            if (place.has(lane)) pack.set(lane, *element);
        }
    }
    return pack;
}

template <class T, int Lanes, class Place>
TC_DEVICE void store(const tc_slot &slot, int mode, const Place &place, int stride_class,
                     const Pack<T, Lanes> &pack) {
    T *data = (T *)slot.data;
    if (mode == TC_MODE_VECTOR && place.is_full()) {
        using Bytes = Raw<sizeof pack>;
        *(Bytes *)(data + place.offset(stride_class, 0)) = reinterpret<Bytes>(pack);
    } else if (!(Place::whole && mode == TC_MODE_VECTOR) && place.has(0)) {
        TC_UNROLL for (int lane = 0; lane < Lanes; lane++) {
            T *element = data + place.offset(stride_class, lane);
            if (place.has(lane)) *element = pack[lane];
        }
    }
}

} // namespace tc
