// NVIDIA's run-time compiler, with this build's own headers.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "gpu/api/jit.h"

// Notes where to look for the library. Call with the host's lock, before anything else here.
TC_CHECKED tc_nvrtc_locate(void);
// Opens it at the first call, which takes long. Call without the host's lock.
TC_CHECKED tc_nvrtc_load(void);

// Whether it is loaded, and of another version than the toolkit that built the prebuilt kernels.
bool tc_nvrtc_is_foreign(void);
int tc_nvrtc_version(void); // as CUDART_VERSION counts, once loaded

// A hash of all that a compile depends on besides its request.
uint64_t tc_nvrtc_fingerprint(void);

// As tc_jit_compile, without the cache.
TC_CHECKED tc_nvrtc_compile(const tc_jit_request *request, tc_jit_result *out);
