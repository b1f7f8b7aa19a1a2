// The kernel for TC_DECODING. It takes a tc_layer, and a block for each head of each batch.
#pragma once

#include "core/backend/layer.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TC_DECODING_THREADS = 512 };

// For a half type. Heads have a multiple of 8 elements, up to 256, alike in keys and values.
const void *tc_decoding_kernel_for(tc_dtype dtype);

#ifdef __cplusplus
}
#endif
