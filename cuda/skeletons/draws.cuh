// Random numbers within a generated kernel.
#pragma once

#include "cuda/skeletons/fused.cuh"
#include "ops/random.h"

namespace tc {

// One element a lane, from the first lane on. `slots` are those of a TC_STEP_DRAW. As a VECTOR, the
// lanes are aligned neighbours, which share their blocks of bits.
template <tc_distribution Distribution, class T, int Lanes>
struct Draw {
    static constexpr int per_block = sizeof(tc_random_block) / sizeof(T);
    Pack<T, per_block> block;

    template <class Place>
    TC_DEVICE T operator()(const tc_slot *slots, int mode, int position_mode, const Place &place,
                           int stride_class, int lane) {
        bool shares = mode == TC_MODE_VECTOR && Lanes >= per_block;
        uint64_t index = index_at(slots[0], place, stride_class, lane);
        if (!shares || lane % per_block == 0) {
            tc_counter first = position_mode == TC_MODE_SCALAR
                                   ? tc_counter{slots[1].scalar[0], slots[2].scalar[1]}
                                   : *(const tc_counter *)slots[1].data;
            const uint64_t limits[] = {slots[0].scalar[1], slots[0].scalar[1]};
            block = reinterpret<decltype(block)>(
                tc_random_values(Distribution, slots[2].scalar[0],
                                 {first.position + index / per_block, first.stream}, limits));
        }
        if (shares) return block[lane % per_block];
        T value = block[0];
        TC_UNROLL for (int i = 1; i < per_block; i++) value =
            index % per_block == i ? block[i] : value;
        return value;
    }
};

} // namespace tc
