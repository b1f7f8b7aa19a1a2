// What integers and floats have in common, for the type S, given its maximum and minimum.

TC_FN tc_b8 OP(equal)(T a, T b) { return a == b; }
TC_FN tc_b8 OP(not_equal)(T a, T b) { return a != b; }
TC_FN tc_b8 OP(less)(T a, T b) { return a < b; }
TC_FN tc_b8 OP(less_equal)(T a, T b) { return a <= b; }
TC_FN tc_b8 OP(greater)(T a, T b) { return a > b; }
TC_FN tc_b8 OP(greater_equal)(T a, T b) { return a >= b; }

TC_FN T OP(positive)(T x) { return x; }
TC_FN T OP(conj)(T x) { return x; }
TC_FN T OP(square)(T x) { return OP(multiply)(x, x); }
TC_FN T OP(multiply_add)(T a, T b, T c) { return OP(add)(OP(multiply)(a, b), c); }
TC_FN T OP(relu)(T x) { return OP(maximum)(x, 0); }
TC_FN T OP(fmax)(T a, T b) { return OP(where)(OP(isnan)(b) | OP(less_equal)(b, a), a, b); }
TC_FN T OP(fmin)(T a, T b) { return OP(where)(OP(isnan)(b) | OP(less_equal)(a, b), a, b); }
TC_FN T OP(clip)(T x, T low, T high) { return OP(minimum)(OP(maximum)(x, low), high); }

TC_FN tc_b8 OP(b8_from)(T x) { return x != 0; }

#define REAL(x) (x)
#define IMAG(x) 0
#include "ops/cast.inc"
