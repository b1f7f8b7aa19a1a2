// Small reads from the GPU. They are copied to pinned memory, and the host watches the bytes
// change, which it sees sooner than the end of the stream's work.
#pragma once

#include "gpu/runtime/gpu.h"

enum { TC_MAILBOX_BYTES = 128 };

// Waits for the current stream, under the host's lock. If not *delivered, the caller must copy.
TC_CHECKED tc_gpu_read_by_mailbox(tc_gpu *gpu, void *target, const void *source, int nbytes,
                                  bool *delivered);
