"""Draws the Mandelbrot set by a kernel in Python, and on a GPU races it against CUDA C."""

import sys
import time
from collections.abc import Callable

import tinycuda as tc

LEFT, TOP, WIDTH, HEIGHT = -2.1, -1.2, 2.8, 2.4


@tc.kernel
def mandelbrot(out, left, top, dx, dy, limit):
    i, j = tc.index()
    cx, cy = left + j * dx, top + i * dy
    x, y, n = 0.0, 0.0, 0
    while n < limit and x * x + y * y <= 4:
        x, y = x * x - y * y + cx, 2 * x * y + cy
        n += 1
    out[i, j] = n


CUDA_C = """
__global__ void mandelbrot(int *out, int rows, int columns, float left, float top, float dx,
                           float dy, int limit) {
    int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows || j >= columns) return;
    float cx = left + j * dx, cy = top + i * dy, x = 0, y = 0;
    int n = 0;
    while (n < limit && x * x + y * y <= 4) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        n++;
    }
    out[i * columns + j] = n;
}
"""


def view(rows: int, columns: int) -> list[tc.float32]:
    """These make the kernel compute in float32. Python's floats would make it float64."""
    return [tc.float32(x) for x in (LEFT, TOP, WIDTH / columns, HEIGHT / rows)]


def milliseconds(launch: Callable[[], None], repeats: int = 20) -> float:
    launch()
    tc.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        launch()
    tc.cuda.synchronize()
    return (time.perf_counter() - start) / repeats * 1e3


def race(size: int = 4096, limit: int = 1000) -> None:
    ours, theirs = tc.empty((size, size), tc.int32), tc.empty((size, size), tc.int32)
    arguments = (*view(size, size), limit)
    print(f"tc.kernel: {milliseconds(lambda: mandelbrot[ours.shape](ours, *arguments)):.3f} ms")

    def time_c(*options: str) -> float:
        launch = tc.cuda.compile(CUDA_C, options)["mandelbrot"][(size // 32, size // 8), (32, 8)]
        return milliseconds(lambda: launch(theirs, size, size, *arguments))

    # By default CUDA C rounds a * b + c only once, which NumPy and tc.kernel never do.
    print(f"CUDA C: {time_c():.3f} ms")
    print(f"CUDA C, rounding as NumPy does: {time_c('--fmad=false'):.3f} ms")
    if not tc.array_equal(ours, theirs):
        sys.exit("The two kernels disagree.")


def main() -> None:
    tc.set_default_device("cuda" if tc.cuda.is_available() else "cpu")
    print(f"Device: {tc.get_default_device()}")
    picture, shades = tc.empty((24, 72), tc.int32), " .:-=+*#%@"
    mandelbrot[picture.shape](picture, *view(*picture.shape), 3 * (len(shades) - 1))
    for row in (picture // 3).tolist():
        print("".join(shades[n] for n in row))
    if picture.is_cuda:
        race()


if __name__ == "__main__":
    main()
