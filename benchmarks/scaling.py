"""How time and memory grow from the benchmark's sizes to ten times the work."""

import argparse
import functools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import tinycuda as tc
from benchmarks.workloads import M, gelu, heat, layer_norm, mlp
from tinycuda import _core

GROWTH = 10
SMALLER_ON_CPU = 64
SAMPLES = 3

rng = tc.random.default_rng(0)


class Row(NamedTuple):
    size: int
    program: Callable[..., object]
    inputs: Callable[
        [int], list[Any]
    ]  # for a size, on the default device; the work is linear in it


def floats(*shape: int, dtype: Any = tc.float32) -> tc.Tensor:
    return (rng.random(shape, tc.float32) - 0.5).astype(dtype)


def sparse_matrix(rows: int) -> Any:
    band = rows // 10
    columns = rng.integers(band, size=(rows, 10)) + tc.arange(10) * band
    parts = floats(10 * rows), columns.ravel(), tc.arange(rows + 1) * 10
    return tc.sparse.csr_array(parts, (rows, rows))


def systems(count: int) -> list[tc.Tensor]:
    return [floats(count, 16, 16) + 8 * tc.eye(16, dtype=tc.float32), floats(count, 16, 1)]


def layers(batch: int) -> list[Any]:
    return [[floats(784, 256), floats(256), floats(256, 10), floats(10)], floats(batch, 784)]


def plain(program: Callable[..., object]) -> Callable[..., object]:
    return functools.partial(program, tc)


DEVICE_ROWS = {
    "add": Row(64 * M, tc.add, lambda n: [floats(n), floats(n)]),
    "transpose": Row(8192, lambda x: tc.ascontiguousarray(x.T), lambda n: [floats(n, 8192)]),
    "sum": Row(64 * M, tc.sum, lambda n: [floats(n)]),
    "sum of columns": Row(8192, lambda x: x.sum(0), lambda n: [floats(n, 8192)]),
    "gelu, fused": Row(64 * M, plain(gelu), lambda n: [floats(n)]),
    "layer norm, fused": Row(16384, plain(layer_norm), lambda n: [floats(n, 4096), 2.0, 1.0]),
    "stencil, fused": Row(8192, plain(heat), lambda n: [floats(n, 8192)]),
    "cumsum": Row(64 * M, tc.cumsum, lambda n: [floats(n)]),
    "sort": Row(16 * M, tc.sort, lambda n: [floats(n)]),
    "gather": Row(
        65_536, lambda x, i: x[i], lambda n: [floats(50_000, 768), rng.integers(50_000, size=n)]
    ),
    "mask": Row(64 * M, lambda x: x[x > 0], lambda n: [floats(n)]),
    "add_at": Row(16 * M, tc.add_at, lambda n: [floats(M), rng.integers(M, size=n), floats(n)]),
    "matmul": Row(4096, tc.matmul, lambda n: [floats(n, 4096), floats(4096, 4096)]),
    "solve": Row(10_000, tc.linalg.solve, systems),
    "fft": Row(4096, tc.fft.fft, lambda n: [floats(n, 4096, dtype=tc.complex64)]),
    "random": Row(64 * M, lambda n: rng.standard_normal(n, tc.float32), lambda n: [n]),
    "sparse product": Row(1_000_000, lambda a, x: a @ x, lambda n: [sparse_matrix(n), floats(n)]),
    "conv2d": Row(
        128,
        tc.nn.conv2d,
        lambda n: [floats(*shape, dtype=tc.float16) for shape in [(n, 64, 56, 56), (64, 64, 3, 3)]],
    ),
    "attention": Row(
        64,
        lambda x: tc.nn.scaled_dot_product_attention(x, x, x),
        lambda n: [floats(n, 1, 4096 if tc.ones(1).is_cuda else 1024, 128, dtype=tc.bfloat16)],
    ),
    "grad": Row(65_536, tc.grad(lambda w, x: mlp(tc, x, *w).sum()), layers),
}


def vectors(count: int) -> list[tc.Tensor]:
    return [tc.ones(4) for _ in range(count)]


def chain(x: tc.Tensor, length: int) -> tc.Tensor:
    for _ in range(length):
        x = tc.sin(x)
    return x.sum()


def train(params: dict[int, tc.Tensor]) -> None:
    tc.optim.AdamW(params).step(params)


# The host does most of their work.
HOST_ROWS = {
    "list of numbers": Row(100_000, tc.asarray, lambda n: [np.ones(n).tolist()]),
    "list of tensors": Row(1000, tc.asarray, lambda n: [vectors(n)]),
    "operands of concat": Row(1000, tc.concat, lambda n: [vectors(n)]),
    "operands of stack": Row(1000, tc.stack, lambda n: [vectors(n)]),
    "operands of einsum": Row(6, tc.einsum, lambda n: [",".join("i" * n), *vectors(n)]),
    "sections of split": Row(1000, tc.split, lambda n: [tc.ones(n), n]),
    "length of a tape": Row(200, tc.grad(chain), lambda n: [tc.ones(4), n]),
    "leaves for grad": Row(200, tc.grad(lambda xs: tc.stack(xs).sum()), lambda n: [vectors(n)]),
    "leaves for AdamW": Row(100, train, lambda n: [dict(enumerate(vectors(n)))]),
}


def measure(row: Row, size: int, device: str) -> tuple[float, int]:
    """The best time in seconds, and the pool's peak in bytes beyond the inputs."""
    inputs = row.inputs(size)
    _core._reset_peak(device)
    before = _core._memory_stats(device)["live_bytes"]
    times = []
    for _ in range(1 + SAMPLES):  # the first one compiles
        _core._synchronize(device)
        start = time.perf_counter()
        result = row.program(*inputs)
        _core._synchronize(device)
        times.append(time.perf_counter() - start)
        del result
    return min(times), _core._memory_stats(device)["peak_bytes"] - before


def report(name: str, row: Row, size: int, device: str) -> None:
    (t1, m1), (t2, m2) = (measure(row, n, device) for n in (size, GROWTH * size))
    _core._empty_cache(device)
    times = f"{t1 * 1e3:,.2f} | {t2 * 1e3:,.2f} | {t2 / t1:.1f}"
    print(f"| {name} | {size:,} | {times} | {m1 / M:,.1f} | {m2 / M:,.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    device = parser.parse_args().device
    tc.set_default_device(device)
    print(f"| row | size | ms | ms at {GROWTH}x | ratio | peak MiB | MiB at {GROWTH}x |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tc.fusion.mode("blocking"):
        for name, row in DEVICE_ROWS.items():
            report(name, row, row.size // (SMALLER_ON_CPU if device == "cpu" else 1), device)
    for name, row in HOST_ROWS.items():
        report(name, row, row.size, device)


if __name__ == "__main__":
    main()
