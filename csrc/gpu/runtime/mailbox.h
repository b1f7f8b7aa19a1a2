// Small reads from the GPU. A kernel writes the bytes to mapped host memory, which the host polls.
// That takes half as long as a copy and a wait for the stream.
#pragma once

#include "gpu/runtime/gpu.h"

enum { TC_MAILBOX_BYTES = 128 };

// Waits for the current stream, under the host's lock. If not *delivered, the caller must copy.
TC_CHECKED tc_gpu_read_by_mailbox(tc_gpu *gpu, void *target, const void *source, int nbytes,
                                  bool *delivered);
