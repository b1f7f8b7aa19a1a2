// As much of CUDA as a translated Python kernel needs, for a host that runs one thread at a time.
#define __global__
#define __device__
#define __builtin_assume(condition) ((condition) ? (void)0 : __builtin_trap())

extern "C" {
struct {
    unsigned x;
} static blockIdx, threadIdx;

void become(unsigned block, unsigned thread) { blockIdx.x = block, threadIdx.x = thread; }
}

template <class T>
T atomicAdd(T *target, T value) {
    T old = *target;
    *target = old + value;
    return old;
}

static unsigned atomicCAS(unsigned *target, unsigned expected, unsigned value) {
    unsigned old = *target;
    if (old == expected) *target = value;
    return old;
}

#include "cuda/language/kernel_language.cuh"
