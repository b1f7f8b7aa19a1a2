"""Users' kernels on a GPU."""

import gc
import importlib.util

import numpy as np
import pytest

import tinycuda as tc
from support.processes import ROOT, run_python, run_script

pytestmark = pytest.mark.cuda

SOURCE = """
#include "cuda/array.cuh"

__global__ void vecAdd(const float *A, const float *B, float *C, int N) {
    int i = blockDim.x * blockIdx.x + threadIdx.x;
    if (i < N) C[i] = A[i] + B[i];
}

template <class T>
__global__ void scale(T *x, T by) { x[threadIdx.x] = x[threadIdx.x] * by; }

struct Pair { double x; int n; };
__global__ void echo(double *out, signed char a, double b, short c, float4 d, bool e, Pair f,
                     size_t g, float2 h, const void *nothing) {
    double all[] = {1. * a, b, 1. * c, d.x, d.w, 1. * e, f.x, 1. * f.n, 1. * g, h.y, 1. * !nothing};
    for (int i = 0; i < 11; i++) out[i] = all[i];
}

__global__ void shape(long *out) {
    long all[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
    for (int i = 0; i < 6; i++) out[i] = all[i];
}

__global__ void shift(tc::Array<double, 2> to, tc::Array<const double, 2> from,
                      tc::Array<const double, 0> by) {
    for (long i = 0; i < to.shape[0]; i++)
        for (long j = 0; j < to.shape[1]; j++)
            to.data[i * to.strides[0] + j * to.strides[1]] =
                from.data[i * from.strides[0] + j * from.strides[1]] + *by.data;
}

__global__ void reverse(int *x, int n) {
    __shared__ int last;
    extern __shared__ int tile[];
    if (threadIdx.x == 0) last = n - 1;
    for (int i = threadIdx.x; i < n; i += blockDim.x) tile[i] = x[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = tile[last - i];
}

__global__ void __launch_bounds__(64) narrow() {}
__global__ void wide_loads(float4 *x) { x->w = 1; }
__global__ void complain(tc::Faults faults, bool bad) { if (bad) *faults.flag = faults.INDEX; }

__global__ void slowly(int *x) {
    for (long start = clock64(); clock64() - start < 50'000'000;) {}
    *x = 7;
}
"""


@pytest.fixture(scope="module")
def module():
    return tc.cuda.compile(SOURCE)


def test_a_kernel_takes_its_turn_among_pending_operators(module):
    x = tc.arange(1000, dtype=tc.float32, device="cuda")
    for _ in range(5):  # until the operators are fused
        c = tc.ones_like(x)
        before = c * 2 + 1
        module.vecAdd[4, 256](x * 2 + 1, x, c, 1000)
        after = c * 2 + 1
        assert before.tolist() == [3] * 1000
        assert after.tolist() == [6 * i + 3 for i in range(1000)]
        tc.fusion.wait()


def test_a_launch_counts_once_and_does_not_wait(module):
    x = tc.ones(4, tc.float32, device="cuda")
    tc.fusion.flush()
    before = tc.stats()
    with tc.forbid_sync():
        module.vecAdd[1, 4](x, x, x, 4)
        module.vecAdd[0, 4](x, x, x, 4)
        module.vecAdd[(1, 1, 0), 4](x, x, x, 4)
    assert [tc.stats()[name] - before[name] for name in ("launches", "syncs")] == [1, 0]
    assert x.tolist() == [2] * 4


def test_empty_tensors_and_offset_views(module):
    x = tc.ones(4, tc.float32, device="cuda")
    empty = tc.empty(0, tc.float32, device="cuda")
    module.vecAdd[1, 4](empty, empty, x[4:], 0)
    module.vecAdd[1, 4](x, x, x[3:], 1)
    assert x.tolist() == [1, 1, 1, 2]


def test_values_arrive(module):
    out = tc.zeros(11, device="cuda")
    pair = np.array((6.5, -7), np.dtype("f8,i4", align=True))[()]
    module.echo[1, 1](out, -1, 2, np.int64(-3), (4, 0, 0, 5.5), True, pair, 2**63, 9j, None)
    assert out.tolist() == [-1, 2, -3, 4, 5.5, 1, 6.5, -7, 2**63, 9, 1]


def test_the_shape_arrives(module):
    out = tc.zeros(6, tc.int64, device="cuda")
    module.shape[(2, 3, 4), (5, 6, 7)](out)
    assert out.tolist() == [2, 3, 4, 5, 6, 7]
    module.shape[np.int32(8), [9, 10]](out)
    assert out.tolist() == [8, 1, 1, 9, 10, 1]


@pytest.mark.parametrize("dtype", ["int8", "int64", "float16", "bfloat16", "float32", "complex64"])
def test_a_template_is_deduced(module, dtype):
    x = tc.asarray([1, 2, 3], getattr(tc, dtype), device="cuda")
    module.scale[1, 3](x, 2)
    assert x.astype(tc.complex64).tolist() == [2, 4, 6]


def test_a_template_is_named(module):
    x = tc.ones(2, device="cuda")
    module["scale<double>"][1, 2](x, 0.1)
    assert x.tolist() == [0.1, 0.1]


def test_kernels_share_the_variables_of_their_module():
    module = tc.cuda.compile("""
        __device__ int total;
        __global__ void count() { atomicAdd(&total, 1); }
        template <class T> __global__ void get(T *x) { *x = total; }
        template __global__ void get<double>(double *);
    """)
    x = tc.zeros(1, device="cuda")
    module.count[3, 32]()
    module.get[1, 1](x)
    assert x.item() == 96


def test_arrays_have_any_strides(module):
    x, row = tc.zeros((6, 4), device="cuda"), tc.arange(3.0, device="cuda")
    module.shift[1, 1](x[::-2].T, tc.broadcast_to(row, (4, 3)), tc.full((), 10.0, device="cuda"))
    expected = np.zeros((6, 4))
    expected[::-2].T[...] = np.arange(3) + 10
    assert x.tolist() == expected.tolist()


def test_dynamic_shared_memory_beyond_48_kib(module):
    for count in (100, 15_000, 13_000, 16_000):  # every GPU has 64 KiB
        x = tc.arange(count, dtype=tc.int32, device="cuda")
        module.reverse[1, 256, x.nbytes](x, count)
        assert x.tolist() == list(reversed(range(count)))
    with pytest.raises(ValueError, match=r"can have \d+ bytes of dynamic shared") as caught:
        module.reverse[1, 256, 1 << 20](x, count)
    module.reverse[1, 256, int(str(caught.value).split("have ")[1].split()[0])](x, count)
    assert x.tolist() == list(range(count))


def test_the_kernels_own_limit_on_threads(module):
    module.narrow[1, 64]()
    with pytest.raises(ValueError, match=r"narrow: .* allow 64 threads .* not 128"):
        module.narrow[1, (8, 16)]()


def test_a_misaligned_view(module):
    x = tc.zeros(8, tc.float32, device="cuda")
    with pytest.raises(ValueError, match="argument 1 must be aligned to 16 bytes"):
        module.wide_loads[1, 1](x[1:])
    module.wide_loads[1, 1](x[4:])
    assert x.tolist() == [0] * 7 + [1]


def test_tensors_on_two_devices(module):
    x = tc.zeros(1, tc.float32, device="cuda:0")
    with pytest.raises(ValueError, match="argument 2 is on the CPU"):
        module.vecAdd[1, 1](x, x.cpu(), x, 1)
    if tc.cuda.device_count() > 1:
        with pytest.raises(ValueError, match="argument 3 is on cuda:1, but an earlier one"):
            module.vecAdd[1, 1](x, x, x.to("cuda:1"), 1)


def test_code_for_another_architecture():
    arch = 90 if tc.cuda.get_device_properties().major == 8 else 80
    with pytest.raises(ValueError, match=f"narrow was compiled for sm_{arch}, but cuda:0 is"):
        tc.cuda.compile(SOURCE, arch=arch).narrow[1, 1]()


def test_a_flagged_fault_raises_once(module):
    module.complain[1, 1](False)
    tc.cuda.synchronize()
    with pytest.raises(IndexError):
        module.complain[1, 1](True)
        tc.cuda.synchronize()
    tc.cuda.synchronize()


def test_a_launch_outlives_its_module_and_its_kernel():
    x = tc.zeros(1, tc.int32, device="cuda")
    launch = tc.cuda.compile(SOURCE).slowly[1, 1]
    gc.collect()
    launch(x)
    del launch
    assert (x + 1).item() == 8


FAULT = """
module = tc.cuda.compile("__global__ void crash(int *x) { *x = 1; }")
try:
    module.crash[1, 1](None)
    print("launched")
    tc.cuda.synchronize()
except tc.CudaError as error:
    print(error)
"""


def test_a_kernel_that_faults_points_to_debugging():
    output = run_script(FAULT, TINYCUDA_DEBUG="")
    assert output.startswith("launched\n")
    assert "cudaErrorIllegalAddress" in output and "TINYCUDA_DEBUG=1" in output


def test_debugging_names_the_kernel_at_its_launch():
    output = run_script(FAULT, TINYCUDA_DEBUG="1")
    assert output.startswith("crash: ") and "cudaErrorIllegalAddress" in output


def test_a_forked_child_is_refused_and_may_drop_the_module():
    run_script("""
        module = tc.cuda.compile("__global__ void f() {}")
        module.f[1, 1]()
        if os.fork() == 0:
            try:
                module.f[1, 1]()
            except tc.CudaError as error:
                del module
                os._exit("forked" not in str(error))
            os._exit(1)
        assert os.wait()[1] == 0
    """)


@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton")
def test_a_triton_kernel_works_in_place(tmp_path):
    """The example checks its own result, and fails if anything was copied."""
    output = run_python(ROOT / "examples/triton_kernel.py", TRITON_CACHE_DIR=str(tmp_path))
    assert "agrees with tc.softmax" in output
