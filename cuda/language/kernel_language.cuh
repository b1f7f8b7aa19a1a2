// What kernels written in Python are translated into, besides the scalar functions.
#pragma once

#include "cuda/array.cuh"
#include "cuda/skeletons/plans.cuh"
#include "ops/scalar.h"

namespace py {

constexpr int ARGUMENT_FAULT = 3; // as tc_fault counts

// Drops the const, which is there for the launcher, and says what range checks may rely on.
template <class T, class Given, int N>
TC_FN tc::Array<T, N> open(const tc::Array<Given, N> &given) {
    tc::Array<T, N> array{(T *)given.data};
    for (int axis = 0; axis < N; axis++) {
        __builtin_assume(given.shape[axis] >= 0);
        array.shape[axis] = given.shape[axis];
        array.strides[axis] = given.strides[axis];
    }
    return array;
}

// Adds by replacing the aligned word that holds the target.
template <auto add, class T>
TC_FN T swap_in_sum(T *target, T value) {
    unsigned *word = (unsigned *)((uint64_t)target & ~uint64_t(3));
    const int shift = 8 * ((uint64_t)target & 3);
    const unsigned mask = ~0u >> 8 * (4 - sizeof(T)) << shift;
    for (unsigned seen = *(volatile unsigned *)word;;) {
        unsigned bits = seen >> shift;
        T old;
        memcpy(&old, &bits, sizeof old);
        const T sum = add(old, value);
        memcpy(&bits, &sum, sizeof sum);
        const unsigned found = atomicCAS(word, seen, (seen & ~mask) | (bits << shift & mask));
        if (found == seen) return old;
        seen = found;
    }
}

// Each returns what was there before.
template <auto add, class T>
TC_FN T fetch_add(T *target, T value) {
    if constexpr (sizeof(T) < 4)
        return swap_in_sum<add>(target, value);
    else if constexpr (sizeof(T) == 4)
        return (T)atomicAdd((unsigned *)target, (unsigned)value);
    else
        return (T)atomicAdd((unsigned long long *)target, (unsigned long long)value);
}

// The instruction flushes subnormals, which only so small a value can meet or make.
template <auto add>
TC_FN float fetch_add(float *target, float value) {
    return fabsf(value) < 0x1p-100f ? swap_in_sum<tc_add_f32>(target, value)
                                    : atomicAdd(target, value);
}

template <auto add>
TC_FN double fetch_add(double *target, double value) {
    return atomicAdd(target, value);
}

template <auto add>
TC_FN tc_c64 fetch_add(tc_c64 *target, tc_c64 z) {
    return {fetch_add<add>(&target->re, z.re), fetch_add<add>(&target->im, z.im)};
}

template <auto add>
TC_FN tc_c128 fetch_add(tc_c128 *target, tc_c128 z) {
    return {fetch_add<add>(&target->re, z.re), fetch_add<add>(&target->im, z.im)};
}

template <class Int>
struct Range {
    Int start, stop, step;

    __device__ bool has(Int k) const { return step > 0 ? k < stop : step < 0 && k > stop; }

    // A long step ends at `stop`, since going past it could overflow.
    __device__ Int after(Int k) const {
        if (step == 1 || step == -1) return k + step;
        const uint64_t ahead = (uint64_t)stop - (uint64_t)k;
        return (step > 0 ? ahead > (uint64_t)step : ahead < (uint64_t)step) ? k + step : stop;
    }
};

// One point of an index space of N dimensions. Its faults stay in registers until the end.
template <int N>
struct Thread {
    int64_t point[N ? N : 1];
    int fault = 0;
    bool strayed = false; // a fault too, but cheaper to note at every access

    // False for the spare threads of the last block.
    __device__ bool find(const int64_t (&extents)[N ? N : 1]) {
        const uint64_t position = (uint64_t)blockIdx.x * TC_BLOCK + threadIdx.x;
        uint64_t points = 1;
        for (int64_t extent : extents)
            points *= extent;
        if (position >= points) return false;
        if (N > 1 && points >> 32 == 0)
            split((uint32_t)position, extents);
        else
            split(position, extents);
        for (int64_t coordinate : point)
            __builtin_assume(coordinate >= 0);
        return true;
    }

    template <class T, int M>
    __device__ T load(const tc::Array<T, M> &array, const int64_t (&indices)[M ? M : 1]) {
        T *element;
        return locate(array, indices, element) ? *element : T{};
    }

    template <class T, int M, class Value>
    __device__ void store(const tc::Array<T, M> &array, const int64_t (&indices)[M ? M : 1],
                          Value value) {
        T *element;
        if (locate(array, indices, element)) *element = value;
    }

    template <auto add, class T, int M, class Value>
    __device__ T atomic_add(const tc::Array<T, M> &array, const int64_t (&indices)[M ? M : 1],
                            Value value) {
        T *element;
        return locate(array, indices, element) ? fetch_add<add>(element, T(value)) : T{};
    }

    template <class Int>
    __device__ Range<Int> range(Int start, Int stop, Int step) {
        if (step == 0) fault = ARGUMENT_FAULT;
        return {start, stop, step};
    }

    __device__ void report(tc::Faults faults) const {
        if (strayed || fault) *faults.flag = strayed ? tc::Faults::INDEX : fault;
    }

  private:
    template <class Unsigned>
    __device__ void split(Unsigned position, const int64_t (&extents)[N ? N : 1]) {
        for (int axis = N - 1; axis > 0; axis--) {
            point[axis] = position % (Unsigned)extents[axis];
            position /= (Unsigned)extents[axis];
        }
        point[0] = position;
    }

    template <class T, int M>
    __device__ bool locate(const tc::Array<T, M> &array, const int64_t (&indices)[M ? M : 1],
                           T *&element) {
        bool inside = true;
        uint64_t offset = 0;
        for (int axis = 0; axis < M; axis++) {
            const int64_t extent = array.shape[axis];
            const uint64_t index = indices[axis] + (indices[axis] < 0 ? extent : 0);
            inside &= index < (uint64_t)extent;
            offset += index * array.strides[axis];
        }
        element = array.data + (int64_t)offset;
        // Not |=, which goes through ints. When ptxas 13.0 to 13.2 turns those back into
        // predicates in a loop that it has unrolled, it can drop a negation.
        strayed = strayed || !inside;
        return inside;
    }
};

} // namespace py
