"""Programs that each library writes in its own way, for the rows that have `own`.

A set-up gets the row's arguments on the GPU, is not timed, and returns the function that is. That
must give what the row's NumPy program gives, and leave the arguments as they are.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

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


GRAPH_KERNELS = 200


def many_adds(x: Array, y: Array) -> Array:
    for _ in range(GRAPH_KERNELS):
        x = x + y
    return x


def graph_in_tinycuda(x: Array, y: Array) -> Program:
    import tinycuda as tc

    return tc.graph(many_adds)


def graph_in_torch(x: Array, y: Array) -> Program:
    """Its result is valid only until the next replay, which spares it a copy."""
    import torch

    graph = torch.cuda.CUDAGraph()
    many_adds(x, y)
    with torch.cuda.graph(graph):
        result = many_adds(x, y)

    def replay(x: Array, y: Array) -> Array:
        graph.replay()
        return result

    return replay


GRAPH = {"tinycuda": graph_in_tinycuda, "torch": graph_in_torch}

ESCAPE_LIMIT = 500
ESCAPE_SOURCE = """
extern "C" __global__ void escape(const float *xs, const float *ys, int *out, int size, int limit) {
    int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= size || j >= size) return;
    float cx = xs[j], cy = ys[i], x = 0, y = 0;
    int n = 0;
    for (; n < limit && x * x + y * y <= 4; n++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    out[i * size + j] = n;
}
"""


def mandelbrot_in_numpy(xp: Any, xs: Array, ys: Array) -> Array:
    cx, cy = (grid.ravel() for grid in np.meshgrid(xs, ys))
    counts, live = np.zeros(cx.size, np.int32), np.arange(cx.size)
    x = y = np.zeros_like(cx)
    for _ in range(ESCAPE_LIMIT):
        counts[live] += 1
        x, y = x * x - y * y + cx, 2 * x * y + cy
        stays = x * x + y * y <= 4
        live, x, y, cx, cy = (values[stays] for values in (live, x, y, cx, cy))
    return counts.reshape(ys.size, xs.size)


def mandelbrot_in_tinycuda(xs: Array, ys: Array) -> Program:
    import tinycuda as tc

    @tc.kernel
    def escape(xs: Array, ys: Array, out: Array, limit: int) -> None:
        i, j = tc.index()
        cx, cy = xs[j], ys[i]
        x, y, n = 0.0, 0.0, 0
        while n < limit and x * x + y * y <= 4:
            x, y = x * x - y * y + cx, 2 * x * y + cy
            n += 1
        out[i, j] = n

    out = tc.empty((ys.size, xs.size), tc.int32, device=xs.device)

    def draw(xs: Array, ys: Array) -> Array:
        escape[out.shape](xs, ys, out, ESCAPE_LIMIT)
        return out

    return draw


def mandelbrot_in_raw_kernel(xs: Array, ys: Array) -> Program:
    """With contraction off, since it must round as NumPy does."""
    import cupy

    kernel, size = cupy.RawKernel(ESCAPE_SOURCE, "escape", ("--fmad=false",)), xs.size
    out, numbers = cupy.empty((size, size), np.int32), (np.int32(size), np.int32(ESCAPE_LIMIT))

    def draw(xs: Array, ys: Array) -> Array:
        kernel((size // 32, size // 8), (32, 8), (xs, ys, out, *numbers))
        return out

    return draw


MANDELBROT = {"tinycuda": mandelbrot_in_tinycuda, "cupy": mandelbrot_in_raw_kernel}
