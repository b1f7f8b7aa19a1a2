#include "binding/values/orders.h"

#include "core/tensor/cast.h"

bool tcpy_has_order(const tc_tensor *x, char order) {
    if (order == 'C') return tc_tensor_is_contiguous(x);
    tc_tensor reversed = *x;
    for (int axis = 0; axis < x->ndim; axis++) {
        reversed.shape[axis] = x->shape[x->ndim - 1 - axis];
        reversed.strides[axis] = x->strides[x->ndim - 1 - axis];
    }
    return tc_tensor_is_contiguous(&reversed);
}

char tcpy_resolve_order(const tc_tensor *x, char order) {
    if (order != 'A') return order;
    return tcpy_has_order(x, 'F') && !tcpy_has_order(x, 'C') ? 'F' : 'C';
}

void tcpy_axes_in_order(int ndim, char order, int *axes) {
    for (int place = 0; place < ndim; place++)
        axes[place] = order == 'F' ? ndim - 1 - place : place;
}

PyObject *tcpy_copy_in_order(const tc_tensor *x, char order) {
    tc_tensor copy;
    if (order == 'K') return tcpy_wrap_steal(tc_cast(x, x->dtype, &copy), &copy);
    int axes[TC_MAX_DIMS];
    tcpy_axes_in_order(x->ndim, order, axes);
    PyObject *result = tcpy_wrap_steal(
        tc_tensor_new_ordered(tc_tensor_device(x), x->dtype, x->ndim, x->shape, axes, &copy),
        &copy);
    if (result && !tcpy_ok(tc_copy_into(tcpy_tensor_get(result), x))) Py_CLEAR(result);
    return result;
}
