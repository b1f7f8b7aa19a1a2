// From a flat index to the offsets of a kernel's operands, without a division.
#pragma once

#include "cuda/skeletons/plans.cuh"
#include "cuda/skeletons/predecessor.cuh"

#define TC_DEVICE __device__ __forceinline__

namespace tc {

TC_DEVICE uint32_t multiply_high(uint32_t a, uint32_t b) { return __umulhi(a, b); }
TC_DEVICE uint64_t multiply_high(uint64_t a, uint64_t b) { return __umul64hi(a, b); }
TC_DEVICE uint32_t as_unsigned(int32_t x) { return (uint32_t)x; }
TC_DEVICE uint64_t as_unsigned(int64_t x) { return (uint64_t)x; }

// One offset, in elements, for each class of operands that have the same strides.
template <class Index, int Classes>
struct Offsets {
    Index of[Classes];

    TC_DEVICE Offsets operator+(Offsets other) const {
        TC_UNROLL for (int c = 0; c < Classes; c++) other.of[c] += of[c];
        return other;
    }
};

enum { RUNTIME = -1 };

// A tc_loop's dimensions: reduced ones first, then kept ones. Fused kernels know how many there
// are of each; prebuilt ones learn it at run time. gpu/launchers/geometry.c writes this, word by
// word.
template <class Index_, int Classes, int Reduced = RUNTIME, int Kept = RUNTIME>
struct Space {
    using Index = Index_;
    using Position = Offsets<Index, Classes>;
    static constexpr bool fixed = Kept != RUNTIME;

    struct Dimension {
        Index extent, magic, shift, stride[Classes];

        TC_DEVICE Index quotient(Index n) const {
            return (multiply_high(as_unsigned(n), as_unsigned(magic)) + as_unsigned(n)) >> shift;
        }
    };

    Index given_reduced_ndim, given_ndim;
    Dimension dim[fixed ? Reduced + Kept : TC_SPACE_DIMS];

    TC_DEVICE int reduced_ndim() const { return Reduced != RUNTIME ? Reduced : given_reduced_ndim; }
    TC_DEVICE int ndim() const { return fixed ? Reduced + Kept : given_ndim; }

    TC_DEVICE void advance(Position &at, int d, Index steps) const {
        TC_UNROLL for (int c = 0; c < Classes; c++) at.of[c] += steps * dim[d].stride[c];
    }

    // Moves `at` by a flat index over the dimensions [begin, end).
    TC_DEVICE Position locate(Position at, int begin, int end, Index index) const {
#pragma unroll(fixed ? TC_SPACE_DIMS : 1)
        for (int d = begin; d < end - 1; d++) {
            Index rest = dim[d].quotient(index);
            advance(at, d, index - rest * dim[d].extent);
            index = rest;
        }
        advance(at, end - 1, index);
        return at;
    }

    TC_DEVICE Position locate_kept(Index index) const {
        return locate(Position{}, reduced_ndim(), ndim(), index);
    }
};

template <int Count>
struct Slots {
    tc_slot slot[Count];
    TC_DEVICE const tc_slot &operator[](int i) const { return slot[i]; }
};

} // namespace tc
