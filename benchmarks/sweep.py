"""Hunts for cliffs: single operators over sizes, dtypes, views and axes, on a GPU.

Each point is timed beside PyTorch eager and CuPy in this one process, and checked against the
faster of the two. A peer that cannot run a point is left out of it.
"""

import argparse
import contextlib
import functools
import json
import math
import re
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import cupy
import torch
from cupyx.scipy import special

import tinycuda as tc
from benchmarks.workloads import Array, Namespace

TARGET = 0.9
SAMPLES, SAMPLE_SECONDS = 15, 0.01
MIDDLING = 16_777_259  # a prime


def _namespace(module: Any, **own: Any) -> Namespace:
    names = ("argmax", "concatenate", "cumsum", "exp", "from_dlpack", "max", "sort", "sum", "where")
    numpy_like = {
        "cast": lambda x, dtype: x.astype(dtype),
        "dense": lambda x: x.copy(order="C"),
        "transpose": lambda x, *axes: x.transpose(axes),
    }
    return SimpleNamespace(**({name: getattr(module, name) for name in names} | numpy_like | own))


LIBRARIES = {
    "tinycuda": _namespace(tc, softmax=tc.softmax, finish=tc.cuda.synchronize),
    "PyTorch": _namespace(
        torch,
        cast=lambda x, dtype: x.to(getattr(torch, dtype)),
        dense=lambda x: x.clone(memory_format=torch.contiguous_format),
        transpose=torch.Tensor.permute,
        max=torch.amax,
        sort=lambda x, axis: torch.sort(x, axis).values,
        softmax=lambda x, axis: torch.softmax(x, axis),
        finish=torch.cuda.current_stream().synchronize,
    ),
    "CuPy": _namespace(cupy, softmax=special.softmax, finish=cupy.cuda.Stream.null.synchronize),
}


class Point(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: str
    operation: Callable[[Namespace, Array], Array]
    view: Callable[[Array], Array] = lambda x: x

    def __str__(self) -> str:
        return f"{self.name} {self.dtype} {'x'.join(map(str, self.shape))}"


def along(name: str, axis: int | None) -> Callable[[Namespace, Array], Array]:
    if axis is None:
        return lambda xp, x: getattr(xp, name)(x)
    return lambda xp, x: getattr(xp, name)(x, axis=axis)


BASICS = {
    "add": lambda xp, x: x + x,
    "copy": lambda xp, x: xp.dense(x),
    "sum": along("sum", None),
    "max": along("max", None),
}
MORE = {
    "exp": lambda xp, x: xp.exp(x),
    "cast": lambda xp, x: xp.cast(x, "float16"),
    "argmax": along("argmax", None),
    "cumsum": along("cumsum", 0),
}
DTYPES = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
DTYPES += ["bool", "float16", "bfloat16", "float64", "complex64", "complex128"]
VIEWS = {
    "unaligned": lambda x: x.reshape(-1)[1:],
    "inner": lambda x: x[1:-1, 1:-1],
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::-1],
    "alternate": lambda x: x[:, ::2],
    "narrow": lambda x: x.reshape(-1, 17)[:, :3],
}
MIXTURES = {
    "x + x.T": lambda xp, x: x + x.T,
    "x + row": lambda xp, x: x + x[0],
    "x + column": lambda xp, x: x + x[:, :1],
    "concatenate": lambda xp, x: xp.concatenate([x, x], axis=1),
}
PERMUTATIONS = {
    (2001, 2003, 3): (2, 0, 1),
    (3, 2001, 2003): (1, 2, 0),
    (31, 67, 89, 91): (0, 2, 3, 1),
}
SHAPES = [
    (5_000_011, 3),
    (500_009, 31),
    (16_411, 1021),
    (1021, 16_411),
    (31, 500_009),
    (3, 5_000_011),
]
SHAPES += [(257, 251, 263), (100_003, 5, 33), (5, 100_003, 33), (33, 5, 100_003), (2001, 2003, 3)]
SHAPES += [(61, 67, 59, 71), (128, 3, 211, 223), (20_011, 7, 11, 13), (32, 512, 32, 32)]
ROWS = [2, 3, 5, 17, 33, 100, 257, 1000, 1025, 4099, 16_385, 50_257, 200_000]


def points() -> Iterator[Point]:
    for size in (1009, 65_537, 1_000_003, MIDDLING, 1_000_000_007):
        yield from (Point(name, (size,), "float32", f) for name, f in (BASICS | MORE).items())
    for dtype in DTYPES:
        operations = BASICS | {
            "equal": lambda xp, x: x == x,
            "cast": lambda xp, x: xp.cast(
                x,
                "complex128"
                if str(x.dtype).endswith("complex64")
                else "complex64"
                if "complex" in str(x.dtype)
                else "float32",
            ),
        }
        yield from (Point(name, (4 * MIDDLING,), dtype, f) for name, f in operations.items())
    for dtype in ("float32", "float16", "uint8"):
        for kind, view in VIEWS.items():
            for name, f in BASICS.items():
                yield Point(f"{name} {kind}", (8177, 4099), dtype, f, view)
        for name, f in MIXTURES.items():
            yield Point(name, (4097, 4097), dtype, f)
        for shape, axes in PERMUTATIONS.items():
            yield Point(
                "permute", shape, dtype, lambda xp, x, a=axes: xp.dense(xp.transpose(x, *a))
            )
    for shape in SHAPES:
        for axis in range(len(shape)):
            for name in ("sum", "max", "argmax"):
                yield Point(f"{name} axis {axis}", shape, "float32", along(name, axis))
    for shape in SHAPES[:6]:
        for name in ("cumsum", "softmax"):
            yield Point(f"{name} axis 0", shape, "float32", along(name, 0))
    for length in ROWS:
        shape = (MIDDLING // length, length)
        for name in ("sum", "softmax", "cumsum", "sort"):
            yield Point(f"{name} rows", shape, "float32", along(name, -1))
        for name in ("sum", "softmax"):
            yield Point(f"{name} rows", shape, "float16", along(name, -1))


@functools.lru_cache(maxsize=1)
def values(shape: tuple[int, ...], dtype: str) -> tc.Tensor:
    x = tc.random.default_rng(0).random(shape, tc.float32, device="cuda")
    if "int" in dtype or dtype == "bool":
        return tc.floor(x * (2 if dtype == "bool" else 100)).astype(dtype)
    # Small enough for a sum in float16.
    return ((x - 0.4995) if dtype == "float16" else x).astype(getattr(tc, dtype))


def prepare(point: Point, name: str) -> Callable[[], Array] | None:
    xp, x = LIBRARIES[name], values(point.shape, point.dtype).copy()
    if name == "tinycuda":
        return functools.partial(point.operation, xp, point.view(x))
    with contextlib.suppress(Exception):
        call = functools.partial(point.operation, xp, point.view(xp.from_dlpack(x)))
        call()
        return call
    return None


def measure(call: Callable[[], Array], finish: Callable[[], None]) -> float:
    result = call()  # and the wait for whatever came before
    finish()
    del result
    samples: list[float] = []
    while len(samples) < 3 or (len(samples) < SAMPLES and sum(samples) < SAMPLE_SECONDS):
        start = time.perf_counter()
        result = call()
        finish()
        samples.append(time.perf_counter() - start)
        del result
    return statistics.median(samples)


def agrees(ours: tc.Tensor, theirs: Array, dtype: str) -> bool:
    other = tc.from_dlpack(theirs)
    if ours.dtype.kind in "biu":
        return bool((ours == other).all())
    tolerance = 0.01 if "float16" in (dtype[-7:], ours.dtype.name) else 1e-3
    return bool(abs(ours - other).max() <= tolerance * abs(other).max())


def run(point: Point) -> dict[str, Any]:
    calls = {name: call for name in LIBRARIES if (call := prepare(point, name))}
    with tc.fusion.mode("blocking"):
        ours = calls["tinycuda"]()
    tc.fusion.wait()
    times = {name: measure(call, LIBRARIES[name].finish) for name, call in calls.items()}
    own = times.pop("tinycuda")
    if not times:
        return {}
    best = min(times, key=times.__getitem__)
    is_right = agrees(ours, calls[best](), point.dtype)
    return {
        "point": str(point),
        "us": own * 1e6,
        "peer": best,
        "speedup": times[best] / own,
        "right": is_right,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the points to run")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every figure here too")
    options = parser.parse_args()
    chosen = [point for point in points() if re.search(options.pattern, str(point))]
    # CuPy compiles a kernel for almost every point, so they go side by side first.
    with ThreadPoolExecutor(12) as pool:
        small = (point for point in chosen if math.prod(point.shape) <= 4 * MIDDLING)
        list(pool.map(lambda point: bool(prepare(point, "CuPy")), small))
    cupy.get_default_memory_pool().free_all_blocks()

    rows = []
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):  # a run that is cut short reports what it has
        for row in filter(None, map(run, chosen)):
            rows.append(row)
    if options.json:
        options.json.write_text(json.dumps(rows, indent=0))
    for row in sorted(rows, key=lambda row: row["speedup"]):
        if row["speedup"] < TARGET or not row["right"]:
            note = "" if row["right"] else ", and the results differ"
            print(f"{row['point']}: {row['us']:,.0f} us, {row['speedup']:.2f}x {row['peer']}{note}")
    speedups = [row["speedup"] for row in rows]
    print(
        f"On {tc.cuda.get_device_properties().name}, {sum(s >= TARGET for s in speedups)} of "
        f"{len(rows)} points reach {TARGET}x the best peer. The least is {min(speedups):.2f}x, and "
        f"the geometric mean {statistics.geometric_mean(speedups):.2f}x."
    )


if __name__ == "__main__":
    main()
