#include "core/libraries/layers.h"

#include "core/basics/stats.h"
#include "core/operators/assign.h"
#include "core/operators/elementwise.h"
#include "core/runtime/profile.h"

const char *const tc_layer_names[TC_LAYER_KIND_COUNT] = {
    [TC_CONVOLUTION] = "conv2d",
    [TC_CONVOLUTION_INPUT_GRAD] = "conv2d input grad",
    [TC_CONVOLUTION_WEIGHT_GRAD] = "conv2d weight grad",
    [TC_ATTENTION] = "attention",
    [TC_ATTENTION_GRAD] = "attention grad",
    [TC_DECODING] = "decoding attention",
};

typedef struct {
    int order[4];       // slowest first
    bool rows_may_roam; // only the fastest axis need be dense, if each row is aligned
} layout;

static layout layout_of(const tc_layer_form *form, int operand) {
    const layout plain = {{0, 1, 2, 3}, false};
    if (form->kind < TC_ATTENTION)
        return form->is_channels_last ? (layout){{0, 2, 3, 1}, false} : plain;
    if (operand == TC_MASK || operand == TC_ROW_STATISTICS ||
        (form->kind == TC_ATTENTION && operand == TC_LAYER_INPUTS + 1))
        return plain;
    return (layout){{0, 2, 1, 3}, operand <= TC_VALUE};
}

// False unless x has that layout. cuDNN tells layouts apart by all of the strides, so an axis of
// one element gets the stride that it would have if it were longer.
static bool describe(const tc_tensor *x, const layout *wanted, tc_layer_operand *out) {
    int64_t span = 1, pack = TC_LAYER_ALIGNMENT / tc_itemsize(x->dtype);
    bool fits = true;
    out->dtype = x->dtype;
    for (int i = 3; i >= 0; i--) {
        int axis = wanted->order[i];
        int64_t stride = x->shape[axis] == 1 ? span : x->strides[axis];
        fits &=
            stride == span || (wanted->rows_may_roam && i < 3 && stride > 0 && stride % pack == 0);
        out->shape[axis] = x->shape[axis];
        out->strides[axis] = stride;
        if (stride * x->shape[axis] > span) span = stride * x->shape[axis];
    }
    return fits;
}

// Fills in one operand. *copy holds its bytes, if those of x will not do.
static tc_status present(const tc_tensor *x, int operand, tc_layer *work, tc_tensor *copy) {
    tc_layer_operand *described = &work->form.operands[operand];
    char **data = &work->data[operand];
    const layout wanted = layout_of(&work->form, operand);
    bool is_output = operand >= TC_LAYER_INPUTS;
    bool fits = describe(x, &wanted, described);
    tc_status status = TC_OK;
    if (fits || x->dtype == TC_BOOL) {
        TC_TRY(tc_tensor_access(x, is_output ? TC_ACCESS_WRITE : TC_ACCESS_READ, data));
        if ((uintptr_t)*data % TC_LAYER_ALIGNMENT == 0 || x->dtype == TC_BOOL) return TC_OK;
    }
    if (is_output)
        return tc_fail(TC_ERROR_VALUE, "%s: an output has the wrong layout",
                       tc_layer_names[work->form.kind]);
    TC_TRY(tc_tensor_new_ordered(tc_tensor_device(x), x->dtype, 4, x->shape, wanted.order, copy));
    TC_TRY(tc_assign(copy, &(tc_arg){.tensor = x}));
    describe(copy, &wanted, described);
    TC_TRY(tc_tensor_access(copy, TC_ACCESS_READ, data));
done:
    return status;
}

tc_status tc_layer_run(const tc_layer_form *settings,
                       const tc_tensor *const tensors[TC_LAYER_OPERANDS], bool *ran) {
    tc_device *device = tc_tensor_device(tensors[0]);
    const char *name = tc_layer_names[settings->kind];
    tc_layer work = {.form = *settings};
    tc_tensor copies[TC_LAYER_OPERANDS] = {0};
    int64_t nbytes = 0;
    tc_status status = TC_OK;
    for (int i = 0; i < TC_LAYER_OPERANDS; i++) {
        if (!tensors[i]) continue;
        TC_TRY(present(tensors[i], i, &work, &copies[i]));
        nbytes += tc_tensor_nbytes(tensors[i]);
    }
    if (!device->backend->layer)
        TC_TRY(tc_fail(TC_ERROR_VALUE, "%s has no library for %s", device->name, name));
    tc_stat_add(TC_STAT_OPERATORS, 1);
    TC_TRY(TC_TIMED(device, name, nbytes, device->backend->layer(device, &work, ran)));
done:
    for (int i = 0; i < TC_LAYER_OPERANDS; i++)
        tc_tensor_clear(&copies[i]);
    return status;
}
