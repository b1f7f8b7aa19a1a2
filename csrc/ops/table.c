#include "ops/table.h"

const tc_dtype_info tc_dtypes[TC_DTYPE_COUNT] = {
#define TC_DTYPE(id, suffix, kind, name) {name, #suffix, TC_KIND_##kind, sizeof(tc_##suffix)},
#include "ops/dtypes.def"
#undef TC_DTYPE
};

const tc_op_info tc_ops[TC_OP_COUNT + 1] = {
#define TC_OP(name, arity, dtypes, rule, exact, doc)                                               \
    {#name, arity, TC_CLASS_##dtypes, TC_RULE_##rule, TC_CLASS_##exact, doc},
#include "ops/ops.def"
#undef TC_OP
    [TC_OP_CAST] = {"cast", 1, TC_CLASS_ALL, TC_RULE_SAME, TC_CLASS_ALL | TC_KIND_FLOAT8, ""},
};

const char *const tc_reduction_names[TC_REDUCE_COUNT] = {
    [TC_REDUCE_SUM] = "sum",       [TC_REDUCE_MEAN] = "mean", [TC_REDUCE_PROD] = "prod",
    [TC_REDUCE_MIN] = "min",       [TC_REDUCE_MAX] = "max",   [TC_REDUCE_ARGMIN] = "argmin",
    [TC_REDUCE_ARGMAX] = "argmax",
};
