#include "gpu/libs/library.h"

#include <dlfcn.h>
#include <limits.h>

#include "core/host.h"
#include "gpu/devices.h"

tc_status tc_library_open(tc_library *library) {
    if (library->is_open) return TC_OK;
    char path[PATH_MAX];
    tc_status status = tc_host.find_library(library->name, path, sizeof path);
    // Another thread may have run while the host looked, and be using the slots by now.
    if (status != TC_OK || library->is_open) return status;
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle) return tc_fail(TC_ERROR_CUDA, "cannot open %s: %s", library->name, dlerror());
    for (const tc_symbol *symbol = library->symbols; symbol->name; symbol++) {
        void *function = dlsym(handle, symbol->name);
        if (!function)
            return tc_fail(TC_ERROR_CUDA, "%s has no %s; install tinycuda[%s] for one that does",
                           path, symbol->name, tc_library_extra(library->name));
        memcpy(symbol->slot, &function, sizeof function);
    }
    library->is_open = true;
    return TC_OK;
}

tc_status tc_gpu_open_library(const char *name) {
    tc_library *all[] = {&tc_cublas_library,
                         &tc_cublaslt_library,
                         &tc_cufft_library,
                         &tc_cusolver_library,
                         &tc_cusparse_library,
                         &tc_cudnn_library,
                         NULL};
    for (tc_library **library = all; *library; library++)
        if (strcmp((*library)->name, name) == 0) return tc_library_open(*library);
    return tc_fail(TC_ERROR_VALUE, "tinycuda uses no library named %s", name);
}

cudaDataType_t tc_library_type(tc_dtype dtype) {
    switch (dtype) {
    case TC_I8: return CUDA_R_8I;
    case TC_I32: return CUDA_R_32I;
    case TC_E4M3: return CUDA_R_8F_E4M3;
    case TC_E5M2: return CUDA_R_8F_E5M2;
    case TC_F16: return CUDA_R_16F;
    case TC_BF16: return CUDA_R_16BF;
    case TC_F32: return CUDA_R_32F;
    case TC_F64: return CUDA_R_64F;
    case TC_C64: return CUDA_C_32F;
    default: return CUDA_C_64F;
    }
}
