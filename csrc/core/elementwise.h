// Elementwise operators, casts, copies and fills: promotion, broadcasting and overlap.
#pragma once

#include "core/tensor.h"

typedef enum {
    TC_TYPED,    // a tensor or a NumPy scalar: its dtype counts in promotion
    TC_WEAK,     // a Python number, as bool, int64 (uint64 if too big), float64 or complex128
    TC_WEAK_HUGE // a Python int beyond 64 bits, as float64 (infinite if beyond that too)
} tc_strength;

// A tensor or, where `tensor` is NULL, the scalar in the other fields.
typedef struct {
    const tc_tensor *tensor;
    tc_strength strength;
    tc_dtype dtype;
    tc_scalar value;
} tc_arg;

static inline tc_arg tc_arg_tensor(const tc_tensor *tensor) { return (tc_arg){.tensor = tensor}; }
static inline tc_arg tc_arg_int(int64_t value) {
    return (tc_arg){.strength = TC_WEAK, .dtype = TC_I64, .value.as_i64 = value};
}
static inline tc_arg tc_arg_float(double value) {
    return (tc_arg){.strength = TC_WEAK, .dtype = TC_F64, .value.as_f64 = value};
}

// NumPy's result_type, for count >= 1. It may be TC_DTYPE_NONE, as tc_dtype_promote's is.
tc_dtype tc_args_promote(int count, const tc_arg *args);

// `args` holds the operator's arity. With only scalars among them, the result is on the CPU.
TC_CHECKED tc_apply(tc_op op, const tc_arg *args, tc_tensor *out);
TC_CHECKED tc_apply1(tc_op op, const tc_tensor *x, tc_tensor *out);
TC_CHECKED tc_apply2(tc_op op, tc_arg x1, tc_arg x2, tc_tensor *out);

// Writes the result to `target`, which it must broadcast to and cast to within its kind.
TC_CHECKED tc_apply_into(tc_op op, const tc_arg *args, const tc_tensor *target);

// target[...] = source, with broadcasting and any cast. A Python int must fit, and a Python
// complex number needs a complex target.
TC_CHECKED tc_assign(const tc_tensor *target, const tc_arg *source);

// A new tensor of `dtype`, in the memory order of x or in C order.
TC_CHECKED tc_cast(const tc_tensor *x, tc_dtype dtype, tc_tensor *out);
TC_CHECKED tc_cast_contiguous(const tc_tensor *x, tc_dtype dtype, tc_tensor *out);
// x itself if it has that dtype already.
TC_CHECKED tc_as_dtype(const tc_tensor *x, tc_dtype dtype, tc_tensor *out);
// The same in C order.
TC_CHECKED tc_as_contiguous(const tc_tensor *x, tc_dtype dtype, tc_tensor *out);

// Fails unless the two tensors are on one device.
TC_CHECKED tc_check_same_device(const char *name, const tc_tensor *a, const tc_tensor *b);
// Fails unless a result of `dtype` may be written to `target`.
TC_CHECKED tc_check_target(const char *name, const tc_tensor *target, tc_dtype dtype);
// Makes `arg` usable on the device of `anchor`: a 0-d CPU tensor becomes a scalar; any other tensor
// must be there already.
TC_CHECKED tc_arg_join(const char *name, const tc_tensor *anchor, tc_arg *arg);
// Whether writing `target` element by element could change x, broadcast to it, before it is read.
bool tc_write_would_clobber(const tc_tensor *target, const tc_tensor *x);
