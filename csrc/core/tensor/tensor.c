#include "core/tensor/tensor.h"

#include "core/tensor/trace.h"

tc_status tc_tensor_new_ordered(tc_device *device, tc_dtype dtype, int ndim, const int64_t *shape,
                                const int *order, tc_tensor *out) {
    int64_t nbytes = 0;
    tc_status status = TC_OK;
    TC_TRY(tc_shape_check(ndim, shape, dtype, &nbytes));
    TC_TRY(tc_storage_new(device, nbytes, &out->storage));
    out->offset = 0;
    out->dtype = dtype;
    out->ndim = ndim;
    out->readonly = false;
    out->variable = 0;
    int64_t stride = 1;
    for (int place = ndim - 1; place >= 0; place--) {
        int axis = order ? order[place] : place;
        out->shape[axis] = shape[axis];
        out->strides[axis] = stride;
        stride *= tc_greatest(shape[axis], 1);
    }
done:
    return status;
}

tc_status tc_tensor_new(tc_device *device, tc_dtype dtype, int ndim, const int64_t *shape,
                        tc_tensor *out) {
    return tc_tensor_new_ordered(device, dtype, ndim, shape, NULL, out);
}

tc_status tc_tensor_new_like(const tc_tensor *model, tc_device *device, tc_dtype dtype,
                             tc_tensor *out) {
    int order[TC_MAX_DIMS];
    const int64_t *strides = model->strides;
    tc_axes_by_stride(model->ndim, model->shape, 1, &strides, order);
    return tc_tensor_new_ordered(device, dtype, model->ndim, model->shape, order, out);
}

void tc_tensor_share(const tc_tensor *tensor, tc_tensor *out) {
    tc_storage_retain(tensor->storage);
    *out = *tensor;
}

void tc_tensor_clear(tc_tensor *tensor) {
    tc_storage *storage = tensor->storage;
    tensor->storage = NULL;
    tc_storage_release(storage);
}

int64_t tc_tensor_numel(const tc_tensor *tensor) {
    return tc_dims_product(tensor->shape, tensor->ndim);
}

static bool is_packed(const tc_tensor *tensor, const int *order) {
    if (tc_tensor_numel(tensor) == 0) return true;
    int64_t expected = 1;
    for (int place = tensor->ndim - 1; place >= 0; place--) {
        int axis = order ? order[place] : place;
        if (tensor->shape[axis] != 1 && tensor->strides[axis] != expected) return false;
        expected *= tensor->shape[axis];
    }
    return true;
}

bool tc_tensor_is_contiguous(const tc_tensor *tensor) { return is_packed(tensor, NULL); }

bool tc_tensor_is_dense(const tc_tensor *tensor) {
    int order[TC_MAX_DIMS];
    const int64_t *strides = tensor->strides;
    tc_axes_by_stride(tensor->ndim, tensor->shape, 1, &strides, order);
    return is_packed(tensor, order);
}

void tc_tensor_broadcast_strides(const tc_tensor *tensor, int ndim, int64_t *strides) {
    for (int axis = 0; axis < ndim; axis++) {
        int own = axis - (ndim - tensor->ndim);
        strides[axis] = own < 0 || tensor->shape[own] == 1 ? 0 : tensor->strides[own];
    }
}

void tc_tensor_span(const tc_tensor *tensor, int64_t *low, int64_t *high) {
    *low = *high = 0;
    if (tc_tensor_numel(tensor) == 0) return;
    int64_t itemsize = tc_itemsize(tensor->dtype);
    *high = itemsize;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        int64_t reach = (tensor->shape[axis] - 1) * tensor->strides[axis] * itemsize;
        *(reach < 0 ? low : high) += reach;
    }
}

bool tc_tensor_may_overlap(const tc_tensor *a, const tc_tensor *b) {
    int64_t distance = b->offset - a->offset;
    if (a->storage != b->storage) {
        // Two storages share bytes only if one was imported from the other, or both from a third.
        if (a->storage->device != b->storage->device || !tc_storage_is_exposed(a->storage) ||
            !tc_storage_is_exposed(b->storage))
            return false;
        distance += (intptr_t)b->storage->data - (intptr_t)a->storage->data;
    }
    int64_t a_low = 0, a_high = 0, b_low = 0, b_high = 0;
    tc_tensor_span(a, &a_low, &a_high);
    tc_tensor_span(b, &b_low, &b_high);
    return a_low < b_high + distance && b_low + distance < a_high;
}

tc_status tc_tensor_access(const tc_tensor *tensor, tc_access access, char **out) {
    tc_status status = TC_OK;
    TC_TRY(tc_check_untraced(NULL, tensor));
    // The gate may let other threads run. This reference keeps them from resizing the tensor.
    tc_storage *storage = tensor->storage;
    tc_storage_retain(storage);
    status = tc_storage_access(storage, access, out);
    tc_storage_release(storage);
    if (status != TC_OK) return status;
    *out += tensor->offset;
    if (access == TC_ACCESS_WRITE || (access == TC_ACCESS_EXPORT && !tensor->readonly))
        tensor->storage->version++;
done:
    return status;
}
