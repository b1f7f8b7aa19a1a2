#include "core/operators/softmax.h"

#include "core/basics/stats.h"
#include "core/operators/assign.h"
#include "core/operators/chain.h"
#include "core/runtime/profile.h"
#include "core/tensor/node.h"
#include "core/tensor/trace.h"

// What to subtract so that no exponential overflows. An infinite maximum would turn a logsumexp
// that has a value into NaN.
static tc_status choose_shift(tc_softmax_kind kind, const tc_tensor *x, uint32_t axes,
                              tc_tensor *out) {
    if (kind != TC_LOGSUMEXP) return tc_reduce(TC_REDUCE_MAX, x, axes, true, TC_DTYPE_NONE, out);
    tc_tensor largest = {0}, finite = {0};
    tc_status status = TC_OK;
    TC_TRY(tc_reduce(TC_REDUCE_MAX, x, axes, true, TC_DTYPE_NONE, &largest));
    TC_TRY(tc_apply1(TC_OP_isfinite, &largest, &finite));
    tc_arg choice[] = {tc_arg_tensor(&finite), tc_arg_tensor(&largest), tc_arg_int(0)};
    TC_TRY(tc_apply(TC_OP_where, choice, out));
done:
    tc_tensor_clear(&largest);
    tc_tensor_clear(&finite);
    return status;
}

static tc_status shifted(const tc_tensor *x, const tc_tensor *shift, bool raises, tc_tensor *out) {
    tc_tensor value = {0};
    tc_status status = TC_OK;
    TC_TRY(tc_as_dtype(x, shift->dtype, &value));
    TC_TRY(tc_then2(&value, TC_OP_subtract, tc_arg_tensor(shift)));
    if (raises) TC_TRY(tc_then1(&value, TC_OP_exp));
done:
    return tc_chain_end(status, &value, out);
}

// If `repeats`, the last pass starts from x again, which costs a GPU less than storing the values.
static tc_status compose_softmax(tc_softmax_kind kind, const tc_tensor *x, uint32_t axes,
                                 bool repeats, tc_tensor *out) {
    tc_tensor value = {0}, shift = {0}, total = {0};
    tc_status status = TC_OK;
    TC_TRY(choose_shift(kind, x, axes, &shift));
    TC_TRY(tc_then_cast(&shift, tc_dtype_working(x->dtype)));
    TC_TRY(shifted(x, &shift, true, &total));
    if (kind == TC_SOFTMAX && !repeats) tc_tensor_share(&total, &value);
    TC_TRY(tc_then_reduce(&total, TC_REDUCE_SUM, axes, true));
    if (kind != TC_SOFTMAX) TC_TRY(tc_then1(&total, TC_OP_log));
    if (kind == TC_LOGSUMEXP) {
        TC_TRY(tc_apply2(TC_OP_add, tc_arg_tensor(&total), tc_arg_tensor(&shift), &value));
    } else {
        if (!value.storage) TC_TRY(shifted(x, &shift, kind == TC_SOFTMAX, &value));
        TC_TRY(tc_then2(&value, kind == TC_SOFTMAX ? TC_OP_divide : TC_OP_subtract,
                        tc_arg_tensor(&total)));
    }
    TC_TRY(tc_then_cast(&value, x->dtype));
done:
    tc_tensor_clear(&shift);
    tc_tensor_clear(&total);
    return tc_chain_end(status, &value, out);
}

// `loop` lacks only its addresses.
static void plan_rows(const tc_tensor *x, uint32_t axes, const tc_tensor *result, tc_loop *loop) {
    tc_node node;
    tc_node_init(&node, TC_REDUCE_SUM, x->ndim, x->shape);
    node.kind = TC_NODE_REDUCE;
    node.axes = axes;
    tc_node_add_tensor(&node, result);
    tc_node_add_tensor(&node, x);
    tc_node_loop(&node, loop);
}

// The kernels take one reduced dimension. On many short rows that cannot be loaded as vectors, a
// fused kernel does better.
static bool suits_kernel(const tc_loop *loop) {
    if (!tc_loop_is_rows(loop)) return loop->reduced_ndim == 1;
    return loop->reduced_count % 4 == 0 ||
           loop->reduced_count * loop->kept_count < TC_LARGE_OPERATOR;
}

static const char *const softmax_names[] = {"softmax", "log_softmax", "logsumexp"};

static tc_status run_kernel(tc_softmax_kind kind, const tc_tensor *x, const tc_tensor *result,
                            tc_loop *loop) {
    tc_device *device = tc_tensor_device(x);
    tc_status status = TC_OK;
    TC_TRY(tc_check_untraced(softmax_names[kind], x));
    TC_TRY(tc_storage_access(x->storage, TC_ACCESS_READ, &loop->operands[1].base));
    TC_TRY(tc_storage_access(result->storage, TC_ACCESS_WRITE, &loop->operands[0].base));
    tc_stat_add(TC_STAT_OPERATORS, 1);
    TC_TRY(TC_TIMED(device, softmax_names[kind], tc_loop_bytes(loop),
                    device->backend->softmax(device, kind, loop)));
done:
    return status;
}

tc_status tc_softmax(tc_softmax_kind kind, const tc_tensor *x, uint32_t axes, bool keepdims,
                     tc_tensor *out) {
    if (tc_dtype_is(x->dtype, TC_KIND_COMPLEX))
        return tc_fail(TC_ERROR_TYPE, "%s is not supported for %s; it needs real values",
                       softmax_names[kind], tc_dtypes[x->dtype].name);
    tc_tensor input = {0}, result = {0};
    tc_loop loop;
    tc_status status = TC_OK;
    TC_TRY(tc_as_dtype(x, tc_dtype_is(x->dtype, TC_KIND_FLOAT) ? x->dtype : TC_F64, &input));
    TC_TRY(tc_reduced_new(&input, kind == TC_LOGSUMEXP ? axes : 0, input.dtype, &result));
    if (tc_tensor_numel(x) == 0) {
        tc_arg log_of_nothing = tc_arg_float(-INFINITY);
        TC_TRY(tc_assign(&result, &log_of_nothing));
    } else {
        bool has_kernel = tc_tensor_device(x)->backend->softmax != NULL;
        plan_rows(&input, axes, &result, &loop);
        if (has_kernel && suits_kernel(&loop)) {
            TC_TRY(run_kernel(kind, &input, &result, &loop));
        } else {
            tc_tensor_clear(&result);
            TC_TRY(compose_softmax(kind, &input, axes, has_kernel && !tc_loop_is_rows(&loop),
                                   &result));
        }
    }
    if (kind == TC_LOGSUMEXP && !keepdims) tc_drop_axes(&result, axes);
done:
    tc_tensor_clear(&input);
    return tc_chain_end(status, &result, out);
}
