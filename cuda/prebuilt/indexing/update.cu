// Accumulates through index arrays, with atomics.
#include <type_traits>

#include "cuda/prebuilt/indexing/indexed.cuh"
#include "ops/scalar.h"

#define TC_ONLY_DTYPES_WITH_OPERATORS

namespace tc {

// Replaces *target by change(*target), within the aligned word that holds it.
template <class T, class Change>
TC_DEVICE void swap_in(T *target, Change change) {
    using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
    Word *word = (Word *)((uintptr_t)target & -sizeof(Word));
    int shift = 8 * ((uintptr_t)target & (sizeof(Word) - 1));
    Word mask = ~Word(0) >> 8 * (sizeof(Word) - sizeof(T));
    for (Word seen = *(volatile Word *)word;;) {
        T changed = change(reinterpret<T>(Word(seen >> shift)));
        Word bits = 0;
        memcpy(&bits, &changed, sizeof changed);
        Word wanted = (seen & ~(mask << shift)) | bits << shift;
        if (wanted == seen) return;
        Word found = atomicCAS(word, seen, wanted);
        if (found == seen) return;
        seen = found;
    }
}

#define TC_DTYPE(id, suffix, kind, name)                                                           \
    struct Functions_##suffix {                                                                    \
        using T = tc_##suffix;                                                                     \
        TC_FN T of(tc_op op, T a, T b) {                                                           \
            return op == TC_OP_add       ? tc_add_##suffix(a, b)                                   \
                   : op == TC_OP_maximum ? tc_maximum_##suffix(a, b)                               \
                                         : tc_minimum_##suffix(a, b);                              \
        }                                                                                          \
    };
#include "ops/dtypes.def"
#undef TC_DTYPE

template <class Functions, tc_op Op>
struct Swapping {
    using T = typename Functions::T;
    static TC_DEVICE void apply(T *target, T value) {
        swap_in(target, [=](T old) { return Functions::of(Op, old, value); });
    }
};

struct Adding {
    template <class T>
    static TC_DEVICE void apply(T *target, T value) {
        atomicAdd(target, value);
    }
    // The instruction flushes subnormals, which only so small a value can meet or make.
    static TC_DEVICE void apply(float *target, float value) {
        if (fabsf(value) < 0x1p-100f)
            Swapping<Functions_f32, TC_OP_add>::apply(target, value);
        else
            atomicAdd(target, value);
    }
    static TC_DEVICE void apply(tc_c64 *target, tc_c64 z) {
        apply(&target->re, z.re), apply(&target->im, z.im);
    }
    static TC_DEVICE void apply(tc_c128 *target, tc_c128 z) {
        apply(&target->re, z.re), apply(&target->im, z.im);
    }
};

template <class T, class Update>
__global__ void __launch_bounds__(TC_BLOCK)
    update_kernel(const __grid_constant__ tc_index_plan plan,
                  const __grid_constant__ IndexSpace space, const Slots<2> slots) {
    scatter_items(plan, space, blockIdx.x, (const T *)slots[0].data,
                  [&](const Item &item, T value) {
                      Update::apply((T *)slots[1].data + item.indexed, value);
                  });
}

// Many items for few places would queue up at those in global memory.
template <class T>
__global__ void __launch_bounds__(TC_BLOCK)
    histogram_kernel(const __grid_constant__ tc_index_plan plan,
                     const __grid_constant__ IndexSpace space, const Slots<2> slots) {
    __shared__ T sums[TC_HISTOGRAM_BYTES / sizeof(T)];
    for (int i = threadIdx.x; i < plan.span; i += TC_BLOCK)
        sums[i] = 0;
    __syncthreads();
    for (int64_t block = blockIdx.x; block * TC_INDEXED_ITEMS * TC_BLOCK < plan.items;
         block += gridDim.x)
        scatter_items(plan, space, block, (const T *)slots[0].data, [&](const Item &item, T value) {
            atomicAdd(&sums[item.indexed - plan.lowest], value);
        });
    __syncthreads();
    for (int i = threadIdx.x; i < plan.span; i += TC_BLOCK)
        if (sums[i] != 0) Adding::apply((T *)slots[1].data + plan.lowest + i, sums[i]);
}

template <class Functions, tc_op Op>
static const void *swapping_kernel() {
    using T = typename Functions::T;
    if constexpr (sizeof(T) == sizeof(tc_c128) || std::is_same_v<T, tc_c64>)
        return nullptr;
    else
        return (const void *)update_kernel<T, Swapping<Functions, Op>>;
}

static const void *adding_kernel(tc_dtype dtype) {
    switch (dtype) {
    case TC_BOOL: return swapping_kernel<Functions_b8, TC_OP_add>();
    case TC_I8:
    case TC_U8: return swapping_kernel<Functions_u8, TC_OP_add>();
    case TC_I16:
    case TC_U16: return swapping_kernel<Functions_u16, TC_OP_add>();
    case TC_F16: return swapping_kernel<Functions_f16, TC_OP_add>();
    case TC_BF16: return swapping_kernel<Functions_bf16, TC_OP_add>();
    case TC_I32:
    case TC_U32: return (const void *)update_kernel<unsigned, Adding>;
    case TC_F32: return (const void *)update_kernel<float, Adding>;
    case TC_F64: return (const void *)update_kernel<double, Adding>;
    case TC_C64: return (const void *)update_kernel<tc_c64, Adding>;
    case TC_C128: return (const void *)update_kernel<tc_c128, Adding>;
    default: return (const void *)update_kernel<unsigned long long, Adding>;
    }
}

} // namespace tc

const void *tc_update_kernel_for(tc_op op, tc_dtype dtype) {
    switch (op == TC_OP_add ? TC_DTYPE_NONE : dtype) {
#define TC_DTYPE(id, suffix, kind, name)                                                           \
    case TC_##id:                                                                                  \
        return op == TC_OP_maximum ? tc::swapping_kernel<tc::Functions_##suffix, TC_OP_maximum>()  \
                                   : tc::swapping_kernel<tc::Functions_##suffix, TC_OP_minimum>();
#include "ops/dtypes.def"
#undef TC_DTYPE
    default: return tc::adding_kernel(dtype);
    }
}

const void *tc_histogram_kernel_for(tc_dtype dtype) {
    switch (dtype) {
    case TC_I32:
    case TC_U32: return (const void *)tc::histogram_kernel<unsigned>;
    case TC_I64:
    case TC_U64: return (const void *)tc::histogram_kernel<unsigned long long>;
    case TC_F32: return (const void *)tc::histogram_kernel<float>;
    case TC_F64: return (const void *)tc::histogram_kernel<double>;
    default: return nullptr;
    }
}
