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

// The element of an operand that has one for each row.
template <class T, class Row>
TC_DEVICE T load_per_row(const tc_slot &slot, const Row &row, int stride_class) {
    return row.exists() ? ((const T *)slot.data)[row.base.of[stride_class]] : T{};
}

template <class T, class Row>
TC_DEVICE void store_per_row(const tc_slot &slot, const Row &row, int stride_class, T value) {
    __syncwarp(); // the row's other threads may have loaded the old value
    if (row.leads()) ((T *)slot.data)[row.base.of[stride_class]] = value;
}

} // namespace tc
