// The scalar functions of the 16-bit float type S. TO_F16 or TO_BF16 makes its own cast a copy.

TC_FN T OP(with_bits)(int bits) {
    T x = {(uint16_t)bits};
    return x;
}

// These work on the bits. Each has an OWN_ mark below, which keeps the table from generating it.
TC_FN T OP(abs)(T x) { return OP(with_bits)(x.bits & 0x7fff); }
TC_FN T OP(negative)(T x) { return OP(with_bits)(x.bits ^ 0x8000); }
TC_FN T OP(positive)(T x) { return x; }
TC_FN T OP(copysign)(T a, T b) { return OP(with_bits)((a.bits & 0x7fff) | (b.bits & 0x8000)); }
TC_FN tc_b8 OP(signbit)(T x) { return (tc_b8)(x.bits >> 15); }
TC_FN T OP(where)(tc_b8 condition, T a, T b) { return OP(with_bits)(condition ? a.bits : b.bits); }

TC_FN T OP(nextafter)(T a, T b) {
    float from = OP(widen)(a), to = OP(widen)(b);
    if (from != from) return a;
    if (to != to || from == to) return b;
    if (from == 0) return OP(with_bits)((b.bits & 0x8000) | 1);
    return OP(with_bits)((from < to) == (from > 0) ? a.bits + 1 : a.bits - 1);
}

// clang-format off
#define OWN_abs       ~, TC_DROP
#define OWN_negative  ~, TC_DROP
#define OWN_positive  ~, TC_DROP
#define OWN_copysign  ~, TC_DROP
#define OWN_signbit   ~, TC_DROP
#define OWN_where     ~, TC_DROP
#define OWN_nextafter ~, TC_DROP
#define SECOND(first, second, ...) second
#define UNLESS(mark) SECOND(mark, TC_KEEP, ~)

// The rest compute in float32 and round once.
#define PARAMETERS_1 (T a)
#define PARAMETERS_2 (T a, T b)
#define PARAMETERS_3 (T a, T b, T c)
#define WIDENED_1 (OP(widen)(a))
#define WIDENED_2 (OP(widen)(a), OP(widen)(b))
#define WIDENED_3 (OP(widen)(a), OP(widen)(b), OP(widen)(c))
#define TC_KIND FLOAT
#define TC_OP(name, arity, dtypes, rule, exact, doc)                                               \
    TC_IF_##dtypes(UNLESS(OWN_##name)(                                                             \
        TC_FN TC_BY_RULE_##rule(T, T, tc_b8) TC_PASTE(tc_##name##_, S) PARAMETERS_##arity {        \
            return TC_BY_RULE_##rule(OP(narrow), OP(narrow), )(tc_##name##_f32 WIDENED_##arity);   \
        }))
#include "ops/ops.def"
#undef TC_OP
#undef TC_KIND
// clang-format on

TC_FN tc_b8 OP(b8_from)(T x) { return (x.bits & 0x7fff) != 0; }

#define REAL OP(widen)
#define IMAG(x) 0
#define VIA f32
// A GPU drops the sign of a NaN that it widens.
#define FOR_FLOAT8(x) tc_with_sign(OP(widen)(x), (x).bits >> 15)
#include "ops/cast.inc"

#undef OWN_abs
#undef OWN_negative
#undef OWN_positive
#undef OWN_copysign
#undef OWN_signbit
#undef OWN_where
#undef OWN_nextafter
#undef SECOND
#undef UNLESS
#undef PARAMETERS_1
#undef PARAMETERS_2
#undef PARAMETERS_3
#undef WIDENED_1
#undef WIDENED_2
#undef WIDENED_3
#undef S
