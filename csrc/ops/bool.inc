// The scalar functions of bool. Any nonzero byte is true.

TC_FN tc_b8 tc_logical_not_b8(tc_b8 x) { return x == 0; }
TC_FN tc_b8 tc_logical_and_b8(tc_b8 a, tc_b8 b) { return (a != 0) & (b != 0); }
TC_FN tc_b8 tc_logical_or_b8(tc_b8 a, tc_b8 b) { return (a | b) != 0; }
TC_FN tc_b8 tc_logical_xor_b8(tc_b8 a, tc_b8 b) { return (a != 0) ^ (b != 0); }

TC_FN tc_b8 tc_bitwise_invert_b8(tc_b8 x) { return tc_logical_not_b8(x); }
TC_FN tc_b8 tc_bitwise_and_b8(tc_b8 a, tc_b8 b) { return tc_logical_and_b8(a, b); }
TC_FN tc_b8 tc_bitwise_or_b8(tc_b8 a, tc_b8 b) { return tc_logical_or_b8(a, b); }
TC_FN tc_b8 tc_bitwise_xor_b8(tc_b8 a, tc_b8 b) { return tc_logical_xor_b8(a, b); }

TC_FN tc_b8 tc_add_b8(tc_b8 a, tc_b8 b) { return tc_logical_or_b8(a, b); }
TC_FN tc_b8 tc_multiply_b8(tc_b8 a, tc_b8 b) { return tc_logical_and_b8(a, b); }
TC_FN tc_b8 tc_maximum_b8(tc_b8 a, tc_b8 b) { return tc_logical_or_b8(a, b); }
TC_FN tc_b8 tc_minimum_b8(tc_b8 a, tc_b8 b) { return tc_logical_and_b8(a, b); }
TC_FN tc_b8 tc_fmax_b8(tc_b8 a, tc_b8 b) { return tc_maximum_b8(a, b); }
TC_FN tc_b8 tc_fmin_b8(tc_b8 a, tc_b8 b) { return tc_minimum_b8(a, b); }

TC_FN tc_b8 tc_clip_b8(tc_b8 x, tc_b8 low, tc_b8 high) {
    return tc_minimum_b8(tc_maximum_b8(x, low), high);
}

TC_FN tc_b8 tc_where_b8(tc_b8 condition, tc_b8 a, tc_b8 b) { return (condition ? a : b) != 0; }

TC_FN tc_b8 tc_equal_b8(tc_b8 a, tc_b8 b) { return (a != 0) == (b != 0); }
TC_FN tc_b8 tc_not_equal_b8(tc_b8 a, tc_b8 b) { return tc_logical_xor_b8(a, b); }
TC_FN tc_b8 tc_less_b8(tc_b8 a, tc_b8 b) { return (a == 0) & (b != 0); }
TC_FN tc_b8 tc_less_equal_b8(tc_b8 a, tc_b8 b) { return (a == 0) | (b != 0); }
TC_FN tc_b8 tc_greater_b8(tc_b8 a, tc_b8 b) { return tc_less_b8(b, a); }
TC_FN tc_b8 tc_greater_equal_b8(tc_b8 a, tc_b8 b) { return tc_less_equal_b8(b, a); }

TC_FN tc_b8 tc_abs_b8(tc_b8 x) { return x != 0; }
TC_FN tc_b8 tc_ceil_b8(tc_b8 x) { return x != 0; }
TC_FN tc_b8 tc_floor_b8(tc_b8 x) { return x != 0; }
TC_FN tc_b8 tc_round_b8(tc_b8 x) { return x != 0; }
TC_FN tc_b8 tc_trunc_b8(tc_b8 x) { return x != 0; }

TC_FN tc_b8 tc_isfinite_b8(tc_b8 x) { return (void)x, 1; }
TC_FN tc_b8 tc_isinf_b8(tc_b8 x) { return (void)x, 0; }
TC_FN tc_b8 tc_isnan_b8(tc_b8 x) { return (void)x, 0; }

TC_FN tc_b8 tc_b8_from_b8(tc_b8 x) { return x; }

#define S b8
#define REAL(x) ((x) != 0)
#define IMAG(x) 0
#include "ops/cast.inc"
#undef S
