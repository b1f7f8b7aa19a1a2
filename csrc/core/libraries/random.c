#include "core/libraries/random.h"

#include "core/tensor/prebuilt.h"

static void add_flat(tc_node *node, const tc_tensor *x) {
    tc_tensor flat = *x;
    flat.ndim = 1;
    flat.shape[0] = tc_tensor_numel(x);
    flat.strides[0] = 1;
    tc_node_add_tensor(node, &flat);
}

static void add_argument(tc_node *node, const tc_draw_argument *argument) {
    if (argument->tensor)
        add_flat(node, argument->tensor);
    else
        tc_node_add_scalar(node, TC_U64, (tc_scalar){.as_u64 = argument->value.u64});
}

tc_status tc_draw_random(const tc_draw_request *request, const tc_tensor *result, int64_t *used) {
    int64_t count = tc_tensor_numel(result);
    *used = tc_draw_positions(request->distribution, count, result->dtype);
    if (count == 0) return TC_OK;
    tc_node node;
    tc_node_init(&node, (int)request->distribution, 1, &count);
    node.kind = TC_NODE_DRAW;
    add_flat(&node, result);
    add_argument(&node, &request->position);
    tc_node_add_scalar(&node, TC_U64, (tc_scalar){.as_u64 = request->key});
    node.operands[2].words[1] = (int64_t)request->stream;
    for (int i = 0; i < TC_RANDOM_PARAMETERS; i++)
        add_argument(&node, &request->parameters[i]);
    return tc_submit(&node);
}
