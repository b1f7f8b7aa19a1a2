// Parameters that the launcher of a user's kernel knows how to fill in.
// It includes nothing, since the int64_t of ops/prelude.h clashes with that of cuda/std and CUB.
#pragma once

namespace tc {

// A tensor of any strides, which count elements. With no dimensions, the one entry is unused.
template <class T, int N>
struct Array {
    T *data;
    long shape[N ? N : 1], strides[N ? N : 1];
};

// Takes no argument. What a kernel writes to the flag is raised at the next wait.
struct Faults {
    enum { NEGATIVE_POWER = 1, INDEX = 2 }; // as tc_fault counts
    int *flag;
};

} // namespace tc
