#include "core/libraries/random.h"

#include "core/basics/stats.h"
#include "core/runtime/profile.h"

tc_status tc_draw_random(tc_draw draw, const tc_tensor *state, const tc_tensor *const *arrays,
                         const tc_tensor *result) {
    tc_device *device = tc_tensor_device(result);
    draw.nbytes = tc_tensor_numel(result) * tc_itemsize(result->dtype);
    if (draw.nbytes == 0) return TC_OK;
    bool rejects = (int)draw.distribution >= TC_FIRST_REJECTION;
    draw.positions = rejects ? tc_tensor_numel(result) : (draw.nbytes + 15) / 16;
    char *data = NULL;
    tc_status status = TC_OK;
    TC_TRY(tc_tensor_access(result, TC_ACCESS_WRITE, &draw.results));
    TC_TRY(tc_tensor_access(state, TC_ACCESS_WRITE, &data));
    draw.state = (tc_random_state *)data;
    for (int i = 0; i < TC_RANDOM_PARAMETERS; i++) {
        if (!arrays[i]) continue;
        TC_TRY(tc_tensor_access(arrays[i], TC_ACCESS_READ, &data));
        draw.parameters[i].values = (const tc_random_word *)data;
    }
    tc_stat_add(TC_STAT_OPERATORS, 1);
    TC_TRY(TC_TIMED(device, "random", draw.nbytes, device->backend->random(device, &draw)));
done:
    return status;
}
