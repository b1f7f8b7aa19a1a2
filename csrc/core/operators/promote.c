#include "core/operators/promote.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/basics/scalar_cast.h"

bool tc_arg_is_integer(const tc_arg *arg) {
    return tc_dtype_is(tc_arg_dtype(arg), TC_CLASS_INTEGER) ||
           (!arg->tensor && arg->strength == TC_WEAK_HUGE);
}

// The dtypes that can hold every argument. A Python number counts only if it is of a higher kind
// than all the typed arguments.
static tc_dtype_set common_holders(int count, const tc_arg *args) {
    tc_dtype_set set = (1u << TC_DTYPE_COUNT) - 1;
    unsigned weak_kinds = 0;
    for (const tc_arg *arg = args; arg < args + count; arg++) {
        if (!tc_arg_is_weak(arg))
            set &= tc_dtype_holders(tc_arg_dtype(arg));
        else
            weak_kinds |=
                arg->strength == TC_WEAK_HUGE ? TC_KIND_SIGNED : tc_dtypes[arg->dtype].kind;
    }
    if (!weak_kinds) return set;
    tc_dtype typed = tc_dtype_first(set, TC_CLASS_ALL);
    if (typed == TC_DTYPE_NONE) return weak_kinds & TC_KIND_COMPLEX ? 0 : set; // an 8-bit float
    bool exact = tc_dtype_is(typed, TC_CLASS_BITS);
    if (weak_kinds & TC_KIND_COMPLEX) return set & tc_dtype_holders(exact ? TC_C128 : TC_C64);
    if (weak_kinds & TC_KIND_FLOAT && exact) return tc_dtype_holders(TC_F64);
    if (weak_kinds & TC_CLASS_INTEGER && typed == TC_BOOL)
        return tc_dtype_holders(count == 1 && args->dtype == TC_U64 ? TC_U64 : TC_I64);
    return set;
}

tc_dtype tc_args_promote(int count, const tc_arg *args) {
    return tc_dtype_first(common_holders(count, args), TC_EVERY_KIND);
}

static tc_status unsupported(const tc_op_info *info, const tc_arg *args, const char *advice) {
    char names[64] = "";
    size_t used = 0;
    for (int i = 0; i < info->arity; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? " and " : "",
                                 tc_dtypes[tc_arg_dtype(&args[i])].name);
    return tc_fail(TC_ERROR_NOT_SUPPORTED, "%s is not supported for %s; %s", info->name, names,
                   advice);
}

tc_status tc_op_dtypes(tc_op op, const tc_arg *args, tc_dtype *operand, tc_dtype *result) {
    const tc_op_info *info = &tc_ops[op];
    for (int i = 0; i < info->arity; i++)
        if (tc_dtype_is(tc_arg_dtype(&args[i]), TC_KIND_FLOAT8))
            return tc_dtype_check_computes(info->name, tc_arg_dtype(&args[i]));
    int skipped = info->rule == TC_RULE_SELECT;
    tc_dtype_set set = common_holders(info->arity - skipped, args + skipped);
    tc_dtype common = tc_dtype_first(set, TC_CLASS_ALL), dtype = tc_dtype_first(set, info->kinds);

    if (info->rule == TC_RULE_LOGICAL) dtype = TC_BOOL;
    if (info->rule == TC_RULE_QUOTIENT && tc_dtype_is(common, TC_CLASS_BITS)) dtype = TC_F64;
    if (info->rule == TC_RULE_SPECIAL && tc_dtype_is(common, TC_CLASS_BITS))
        dtype = tc_dtype_first(set & tc_dtype_holders(TC_F32), info->kinds);
    if (info->rule == TC_RULE_NO_BOOL && common == TC_BOOL)
        return unsupported(info, args, "use a logical operator, or cast to an integer dtype");
    if (dtype == TC_DTYPE_NONE) return unsupported(info, args, "cast with astype first");

    *operand = *result = dtype;
    if (info->rule == TC_RULE_MAGNITUDE) *result = tc_dtype_real(dtype);
    if (info->rule == TC_RULE_PREDICATE || info->rule == TC_RULE_COMPARE) *result = TC_BOOL;
    return TC_OK;
}

int tc_arg_beyond(const tc_arg *scalar, tc_dtype dtype) {
    int bits = 8 * tc_itemsize(dtype);
    bool is_signed = tc_dtype_is(dtype, TC_KIND_SIGNED);
    uint64_t highest = UINT64_MAX >> (64 - bits + is_signed);
    int64_t lowest = is_signed ? -(int64_t)highest - 1 : 0;
    if (scalar->dtype == TC_F64) {
        double whole = trunc(scalar->value.as_f64);
        if (scalar->strength == TC_WEAK_HUGE) return whole < 0 ? -1 : 1;
        return whole < (double)lowest ? -1 : whole >= ldexp(1, bits - is_signed);
    }
    if (scalar->dtype == TC_U64) return scalar->value.as_u64 > highest;
    int64_t value = tc_scalar_cast(scalar->value, scalar->dtype, TC_I64).as_i64;
    return value < 0 ? -(value < lowest) : (uint64_t)value > highest;
}

static tc_status out_of_bounds(const char *name, const tc_arg *scalar, tc_dtype dtype) {
    char value[32];
    if (scalar->dtype == TC_I64)
        snprintf(value, sizeof value, "%" PRId64, scalar->value.as_i64);
    else if (scalar->dtype == TC_U64)
        snprintf(value, sizeof value, "%" PRIu64, scalar->value.as_u64);
    else
        snprintf(value, sizeof value, "%g", scalar->value.as_f64);
    return tc_fail(TC_ERROR_OVERFLOW,
                   "%s: Python %s %s out of bounds for %s; cast the tensor to a wider dtype", name,
                   tc_arg_is_integer(scalar) ? "integer" : "float", value, tc_dtypes[dtype].name);
}

tc_status tc_arg_convert(const char *name, const tc_arg *scalar, tc_dtype dtype, tc_scalar *out) {
    if (scalar->strength != TC_TYPED && dtype != TC_BOOL) {
        if (scalar->dtype == TC_C128 && !tc_dtype_is(dtype, TC_KIND_COMPLEX))
            return tc_fail(TC_ERROR_TYPE, "%s: cannot convert a complex number to %s", name,
                           tc_dtypes[dtype].name);
        if (tc_dtype_is(dtype, TC_CLASS_INTEGER)) {
            if (scalar->dtype == TC_F64 && isnan(scalar->value.as_f64))
                return tc_fail(TC_ERROR_VALUE, "%s: cannot convert float NaN to %s", name,
                               tc_dtypes[dtype].name);
            if (tc_arg_beyond(scalar, dtype)) return out_of_bounds(name, scalar, dtype);
        }
        if (scalar->strength == TC_WEAK_HUGE && isinf(scalar->value.as_f64))
            return tc_fail(TC_ERROR_OVERFLOW, "%s: int too large to convert to float", name);
    }
    *out = tc_scalar_cast(scalar->value, scalar->dtype, dtype);
    return TC_OK;
}
