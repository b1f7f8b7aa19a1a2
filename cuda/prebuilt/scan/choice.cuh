// The operators and dtypes that scans and segments are compiled for.
#pragma once

#include "cuda/skeletons/fold.cuh"
#include "ops/table.h"

namespace tc {

TC_DEFINE_ELEMENT(ScanI64, i64, i64, i64, i64);
TC_DEFINE_ELEMENT(ScanF32, f32, f32, f32, f32);
TC_DEFINE_ELEMENT(ScanF64, f64, f64, f64, f64);
TC_DEFINE_ELEMENT(ScanC64, c64, c64, c64, c64);
TC_DEFINE_ELEMENT(ScanC128, c128, c128, c128, c128);

template <class E, class Choose>
const void *with_reducer_of(tc_op op, Choose choose) {
    switch (op) {
    case TC_OP_add: return choose(reduce_sum<E>{});
    case TC_OP_multiply: return choose(reduce_prod<E>{});
    case TC_OP_maximum: return choose(reduce_max<E>{});
    default: return choose(reduce_min<E>{});
    }
}

// The kernel that `choose` gives for an object of the reducer's type.
template <class Choose>
const void *with_reducer(tc_op op, tc_dtype dtype, Choose choose) {
    switch (dtype) {
    case TC_I64: return with_reducer_of<ScanI64>(op, choose);
    case TC_F32: return with_reducer_of<ScanF32>(op, choose);
    case TC_F64: return with_reducer_of<ScanF64>(op, choose);
    case TC_C64: return with_reducer_of<ScanC64>(op, choose);
    default: return with_reducer_of<ScanC128>(op, choose);
    }
}

} // namespace tc
