// Sends layers to cuDNN, but the attention of a single token to cuda/prebuilt/layer.
#include "cuda/prebuilt/layer/decoding.h"
#include "gpu/launchers/entries.h"
#include "gpu/libs/entries.h"

tc_status tc_gpu_layer(tc_device *device, const tc_layer *work, bool *ran) {
    tc_gpu *gpu = tc_gpu_of(device);
    if (work->form.kind != TC_DECODING) return tc_cudnn_layer(gpu, work, ran);
    const tc_layer_operand *query = &work->form.operands[TC_QUERY];
    *ran = true;
    return tc_gpu_launch(gpu, tc_decoding_kernel_for((tc_dtype)query->dtype),
                         query->shape[0] * query->shape[1], TC_DECODING_THREADS,
                         (void *[]){(void *)work});
}
