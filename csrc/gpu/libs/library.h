// Opens NVIDIA's libraries at run time, so that the extension links none of them.
#pragma once

#include <library_types.h>
#include <stddef.h>

#include "core/device.h"

typedef struct {
    const char *name;
    void *slot; // the address of a function pointer
} tc_symbol;

typedef struct {
    const char *name;         // as cuda-pathfinder has it
    const tc_symbol *symbols; // ends with a zeroed entry
    bool is_open;
} tc_library;

extern tc_library tc_cublas_library, tc_cublaslt_library, tc_cufft_library, tc_cusolver_library,
    tc_cusparse_library, tc_cudnn_library;

// Fills in the slots at the first call. Finds the library through the host, so call it under no
// core lock. The host's lock, or one of the caller's, guards `is_open`.
TC_CHECKED tc_library_open(tc_library *library);

// Handles and plans take memory from the driver, and do not all say when there is none. So after
// any failure, `attempt` runs once more with the pool's cache given back.
#define TC_WITH_ROOM(device, attempt)                                                              \
    ((attempt) == TC_OK ? TC_OK : (tc_pool_trim((device)->pool), (attempt)))

// For a float or complex dtype.
cudaDataType_t tc_library_type(tc_dtype dtype);
