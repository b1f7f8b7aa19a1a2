#include "core/operators/variance.h"

#include "core/operators/chain.h"
#include "core/tensor/view.h"

static tc_status then_squared_magnitude(tc_tensor *x) {
    if (!tc_dtype_is(x->dtype, TC_KIND_COMPLEX)) return tc_then1(x, TC_OP_square);
    // Not by way of abs, whose root would round.
    tc_tensor real, imaginary;
    tc_view_part(x, false, &real);
    tc_view_part(x, true, &imaginary);
    tc_status status = TC_OK;
    TC_TRY(tc_then1(&real, TC_OP_square));
    TC_TRY(tc_then1(&imaginary, TC_OP_square));
    TC_TRY(tc_then2(&real, TC_OP_add, tc_arg_tensor(&imaginary)));
    tc_tensor_clear(x);
    tc_tensor_share(&real, x);
done:
    tc_tensor_clear(&real);
    tc_tensor_clear(&imaginary);
    return status;
}

// Two passes, as NumPy makes: one pass over sums of squares cancels around a large mean.
tc_status tc_variance(const tc_tensor *x, uint32_t axes, bool keepdims, double correction,
                      bool root, tc_dtype dtype, tc_tensor *out) {
    tc_dtype natural = tc_dtype_is(x->dtype, TC_CLASS_BITS) ? TC_F64 : x->dtype;
    if (dtype == TC_DTYPE_NONE) dtype = tc_dtype_real(natural);
    double freedom = (double)tc_reduced_count(x, axes) - correction;
    tc_tensor spread = {0}, mean = {0};
    tc_status status = TC_OK;
    TC_TRY(tc_as_dtype(x, tc_dtype_working(tc_dtype_promote(natural, dtype)), &spread));
    TC_TRY(tc_reduce(TC_REDUCE_MEAN, &spread, axes, true, TC_DTYPE_NONE, &mean));
    TC_TRY(tc_then2(&spread, TC_OP_subtract, tc_arg_tensor(&mean)));
    tc_tensor_clear(&mean);
    TC_TRY(then_squared_magnitude(&spread));
    TC_TRY(tc_then_reduce(&spread, TC_REDUCE_SUM, axes, keepdims));
    TC_TRY(tc_then2(&spread, TC_OP_divide, tc_arg_float(freedom < 0 ? 0 : freedom)));
    if (root) TC_TRY(tc_then1(&spread, TC_OP_sqrt));
    TC_TRY(tc_then_cast(&spread, dtype));
done:
    tc_tensor_clear(&mean);
    return tc_chain_end(status, &spread, out);
}
