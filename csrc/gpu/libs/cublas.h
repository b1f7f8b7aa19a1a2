// Matrix products of floats, complex numbers and int8, through cuBLASLt.
#pragma once

#include "gpu/runtime/gpu.h"

// Call these with the host's lock, which guards the cache of plans.
TC_CHECKED tc_cublas_gemm(tc_gpu *gpu, const tc_gemm *gemm);
TC_CHECKED tc_cublas_scaled_gemm(tc_gpu *gpu, const tc_scaled_gemm *work);
