#include "core/indexing/summaries.h"

#include "core/operators/reduce.h"
#include "core/operators/transfer.h"

enum { REMEMBERED = 32 };

typedef struct {
    uint64_t serial, version;
    int64_t reduction, offset, dtype, ndim, shape[TC_MAX_DIMS], strides[TC_MAX_DIMS];
} question;

static struct {
    question asked;
    int64_t answer;
} memory[REMEMBERED];
static int oldest;

tc_status tc_summarize(const char *doing, tc_reduction reduction, const tc_tensor *x,
                       int64_t *out) {
    const tc_storage *storage = x->storage;
    question asked = {storage->serial, storage->version, reduction, x->offset,
                      x->dtype,        x->ndim,          {0},       {0}};
    tc_dims_copy(asked.shape, x->shape, x->ndim);
    tc_dims_copy(asked.strides, x->strides, x->ndim);
    bool may_change = tc_storage_is_exposed(storage);
    for (int place = 0; place < REMEMBERED && !may_change; place++) {
        const question *known = &memory[place].asked;
        if (known->serial != asked.serial || memcmp(known, &asked, sizeof asked) != 0) continue;
        *out = memory[place].answer;
        return tc_device_check_may_wait(storage->device, doing);
    }
    tc_tensor total = {0};
    tc_status status = TC_OK;
    TC_TRY(tc_reduce(reduction, x, (1u << x->ndim) - 1, false, TC_DTYPE_NONE, &total));
    TC_TRY(tc_read(doing, &total, out));
    if (may_change) goto done;
    memory[oldest].asked = asked;
    memory[oldest].answer = *out;
    oldest = (oldest + 1) % REMEMBERED;
done:
    tc_tensor_clear(&total);
    return status;
}
