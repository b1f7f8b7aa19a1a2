// Finds and starts the GPUs. The host's lock guards this file's state.
#include "gpu/api/devices.h"

#include <stdio.h>

#include "cuda/prebuilt/utility/utility.h"
#include "gpu/api/jit.h"
#include "gpu/api/sharing.h"
#include "gpu/backend.h"
#include "gpu/jit/disk_cache.h"
#include "gpu/launchers/entries.h"
#include "gpu/runtime/entries.h"

extern const char tc_built_architectures[]; // the build generates it

static tc_gpu gpus[TC_MAX_GPUS];
static bool started[TC_MAX_GPUS];
static int device_count; // 0 until the driver has started

static tc_status explain_absence(cudaError_t error) {
    int driver = 0;
    (void)cudaDriverGetVersion(&driver);
    if (driver == 0 || error == cudaErrorStubLibrary)
        return tc_fail(TC_ERROR_CUDA, "no NVIDIA driver was found (libcuda.so.1); install one, or "
                                      "keep tensors on the CPU");
    if (error == cudaErrorInsufficientDriver)
        return tc_fail(TC_ERROR_CUDA,
                       "the NVIDIA driver is too old: it supports CUDA %d.%d, and tinycuda needs "
                       "CUDA %d; update the driver to release 580 or later",
                       driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    if (error == cudaErrorNoDevice)
        return tc_fail(TC_ERROR_CUDA, "the NVIDIA driver sees no GPU; check nvidia-smi and "
                                      "CUDA_VISIBLE_DEVICES, or keep tensors on the CPU");
    if (error == cudaErrorInitializationError)
        return tc_fail(TC_ERROR_CUDA, "the NVIDIA driver could not start; if this process was "
                                      "forked after another library started CUDA, use "
                                      "multiprocessing's 'spawn' start method");
    return tc_cuda_check(error, "starting the driver");
}

tc_status tc_gpu_count(int *out) {
    tc_status status = tc_gpu_check_usable(NULL);
    if (status != TC_OK) return status;
    if (device_count == 0) {
        int count = 0;
        cudaError_t error = cudaGetDeviceCount(&count);
        if (error != cudaSuccess) return explain_absence(error);
        if (count == 0) return explain_absence(cudaErrorNoDevice);
        device_count = count < TC_MAX_GPUS ? count : TC_MAX_GPUS;
        tc_gpu_configure();
#define TC_DTYPE(id, suffix, kind, name) tc_list_kernels_##suffix(&tc_gpu_kernels[TC_##id]);
#include "ops/dtypes.def"
#undef TC_DTYPE
    }
    *out = device_count;
    return TC_OK;
}

static tc_status resolve_index(int *index) {
    int count = 0;
    tc_status status = tc_gpu_count(&count);
    if (*index < 0) *index = tc_gpu_current();
    if (status != TC_OK || *index < count) return status;
    return tc_fail(TC_ERROR_CUDA, "there is no cuda:%d: this process sees %d GPU%s", *index, count,
                   count == 1 ? "" : "s");
}

int tc_gpu_current(void) { return tc_gpu_selected; }

tc_status tc_gpu_select_device(int index) {
    tc_status status = resolve_index(&index);
    if (status == TC_OK) tc_gpu_selected = index;
    return status;
}

static tc_status start(int index) {
    tc_gpu *gpu = &gpus[index];
    int major = 0, minor = 0;
    struct cudaFuncAttributes built;
    tc_status status = tc_gpu_start_context(gpu, index);
    if (status != TC_OK) return status;
    TC_ON_GPU(gpu);
    TC_TRY(tc_cuda_check(cudaFuncGetAttributes(&built, tc_iota_kernel()), "loading the kernels"));
    TC_TRY(tc_cuda_check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index),
                         "describing the GPU"));
    TC_TRY(tc_cuda_check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index),
                         "describing the GPU"));
    gpu->architecture = 10 * major + minor;
    gpu->overlaps_launches = built.ptxVersion >= 90;
    TC_TRY(tc_gpu_prepare_launches(gpu));
    TC_TRY(tc_gpu_prepare_sharing(gpu));
    TC_TRY(tc_gpu_prepare_streams(gpu));
    TC_TRY(tc_device_init(&gpu->device, &tc_gpu_backend, index));
    gpu->device.raises_at_once = tc_gpu_is_debugging();
    started[index] = true;
done:
    return status;
}

tc_status tc_gpu_get(int index, tc_device **out) {
    tc_status status = TC_OK;
    TC_TRY(resolve_index(&index));
    if (!started[index]) TC_TRY(tc_jit_configure()); // which may let another thread start it
    if (!started[index]) TC_TRY(start(index));
    *out = &gpus[index].device;
done:
    return status;
}

tc_status tc_gpu_prepare_pinning(tc_device *device) {
    tc_status status = tc_gpu_check_usable(device);
    if (status != TC_OK || device->pinned_pool) return status;
    return tc_gpu_new_pinned_pool(tc_gpu_of(device), &device->pinned_pool);
}

tc_device *tc_gpu_get_started(int index) {
    if (index < 0) index = tc_gpu_current();
    return index < TC_MAX_GPUS && started[index] ? &gpus[index].device : NULL;
}

tc_status tc_gpu_describe(int index, tc_gpu_properties *out) {
    struct cudaDeviceProp found;
    tc_status status = TC_OK;
    TC_TRY(resolve_index(&index));
    TC_TRY(tc_cuda_check(cudaGetDeviceProperties(&found, index), "describing the GPU"));
    *out = (tc_gpu_properties){.major = found.major,
                               .minor = found.minor,
                               .multiprocessor_count = found.multiProcessorCount,
                               .total_memory = (int64_t)found.totalGlobalMem,
                               .l2_cache_size = found.l2CacheSize,
                               .shared_memory_per_block = (int64_t)found.sharedMemPerBlock};
    snprintf(out->name, sizeof out->name, "%s", found.name);
done:
    return status;
}

tc_gpu_software tc_gpu_describe_software(void) {
    tc_disk_cache_configure();
    tc_gpu_software software = {tc_built_architectures, CUDART_VERSION, 0, tc_disk_cache_folder()};
    (void)cudaDriverGetVersion(&software.driver);
    return software;
}

tc_status tc_gpu_locate(const void *address, int *out) {
    struct cudaPointerAttributes found;
    int count = 0;
    tc_status status = TC_OK;
    TC_TRY(tc_gpu_count(&count));
    TC_TRY(tc_cuda_check(cudaPointerGetAttributes(&found, address), "looking up an address"));
    bool is_mapped = found.type == cudaMemoryTypeHost && found.devicePointer == address;
    if (found.type != cudaMemoryTypeDevice && found.type != cudaMemoryTypeManaged && !is_mapped)
        return tc_fail(TC_ERROR_BUFFER, "the address %p is not in a GPU's memory", address);
    *out = found.device;
done:
    return status;
}
