"""Programs that each library writes in its own way, for the rows that have `own`.

A set-up gets the row's arguments on the GPU, is not timed, and returns the function that is. That
must give what the row's NumPy program gives, and leave the arguments as they are.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

Array: TypeAlias = Any
Program: TypeAlias = Callable[..., Array]
SetUp: TypeAlias = Callable[..., Program]

THREADS = 256
ADD_SOURCE = """
extern "C" __global__ void add(const float *x, const float *y, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = x[i] + y[i];
}
"""


def add_in_tinycuda(x: Array, y: Array) -> Program:
    import tinycuda as tc

    module, out, n = tc.cuda.compile(ADD_SOURCE), tc.empty_like(x), x.size
    blocks = -(-n // THREADS)

    def add(x: Array, y: Array) -> Array:
        module.add[blocks, THREADS](x, y, out, n)
        return out

    return add


def add_in_raw_kernel(x: Array, y: Array) -> Program:
    import cupy

    kernel, out, n = cupy.RawKernel(ADD_SOURCE, "add"), cupy.empty_like(x), cupy.int32(x.size)
    grid, block = (-(-x.size // THREADS),), (THREADS,)

    def add(x: Array, y: Array) -> Array:
        kernel(grid, block, (x, y, out, n))
        return out

    return add


def add_in_triton(x: Array, y: Array) -> Program:
    from benchmarks import triton_kernels

    kernel, out, n = triton_kernels.add, x.new_empty(x.shape), x.numel()
    grid = (-(-n // THREADS),)

    def add(x: Array, y: Array) -> Array:
        kernel[grid](x, y, out, n, THREADS)
        return out

    return add


ADD = {"tinycuda": add_in_tinycuda, "cupy": add_in_raw_kernel, "triton": add_in_triton}
