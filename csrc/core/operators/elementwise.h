// Elementwise operators: promotion, broadcasting and overlap.
#pragma once

#include "core/operators/promote.h"
#include "core/tensor/cast.h"

// `args` holds the operator's arity. With only scalars among them, the result is on the CPU.
TC_CHECKED tc_apply(tc_op op, const tc_arg *args, tc_tensor *out);
TC_CHECKED tc_apply1(tc_op op, const tc_tensor *x, tc_tensor *out);
TC_CHECKED tc_apply2(tc_op op, tc_arg x1, tc_arg x2, tc_tensor *out);

// Writes the result to `target`, which it must broadcast to and cast to within its kind.
TC_CHECKED tc_apply_into(tc_op op, const tc_arg *args, const tc_tensor *target);

// Fails unless the two tensors are on one device.
TC_CHECKED tc_check_same_device(const char *name, const tc_tensor *a, const tc_tensor *b);
// Fails unless a result of `dtype` may be written to `target`.
TC_CHECKED tc_check_target(const char *name, const tc_tensor *target, tc_dtype dtype);
// Makes `arg` usable on the device of `anchor`: a 0-d CPU tensor becomes a scalar; any other tensor
// must be there already.
TC_CHECKED tc_arg_join(const char *name, const tc_tensor *anchor, tc_arg *arg);
