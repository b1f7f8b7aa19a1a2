#include "core/libraries/random.h"

#include "core/basics/stats.h"
#include "core/runtime/profile.h"

tc_status tc_draw_random(tc_draw draw, const tc_tensor *state, const tc_tensor *limits,
                         const tc_tensor *result) {
    tc_device *device = tc_tensor_device(result);
    draw.nbytes = tc_tensor_numel(result) * tc_itemsize(result->dtype);
    if (draw.nbytes == 0) return TC_OK;
    char *state_data = NULL, *limit_data = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_tensor_access(result, TC_ACCESS_WRITE, &draw.results));
    TC_TRY(tc_tensor_access(state, TC_ACCESS_WRITE, &state_data));
    if (limits) TC_TRY(tc_tensor_access(limits, TC_ACCESS_READ, &limit_data));
    draw.state = (tc_random_state *)state_data;
    draw.limits = (const uint64_t *)limit_data;
    tc_stat_add(TC_STAT_OPERATORS, 1);
    TC_TRY(TC_TIMED(device, "random", draw.nbytes, device->backend->random(device, &draw)));
done:
    return status;
}
