#include "core/operators/chain.h"

static tc_status replace(tc_status status, tc_tensor *x, const tc_tensor *next) {
    if (status != TC_OK) return status;
    tc_tensor_clear(x);
    *x = *next;
    return TC_OK;
}

tc_status tc_then1(tc_tensor *x, tc_op op) {
    tc_tensor next;
    return replace(tc_apply1(op, x, &next), x, &next);
}

tc_status tc_then2(tc_tensor *x, tc_op op, tc_arg x2) {
    tc_tensor next;
    return replace(tc_apply2(op, tc_arg_tensor(x), x2, &next), x, &next);
}

tc_status tc_then_cast(tc_tensor *x, tc_dtype dtype) {
    tc_tensor next;
    return x->dtype == dtype ? TC_OK : replace(tc_cast(x, dtype, &next), x, &next);
}

tc_status tc_then_reduce(tc_tensor *x, tc_reduction reduction, uint32_t axes, bool keepdims) {
    tc_tensor next;
    return replace(tc_reduce(reduction, x, axes, keepdims, TC_DTYPE_NONE, &next), x, &next);
}

tc_status tc_chain_end(tc_status status, tc_tensor *x, tc_tensor *out) {
    if (status == TC_OK)
        *out = *x;
    else
        tc_tensor_clear(x);
    return status;
}
