"""What `python -m tinycuda info` reports: the state of each part, and how to fix each problem."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tinycuda import _core, cuda

_LIBRARIES = {
    "nvrtc": "fusion and your own kernels",
    "cublasLt": "matrix products",
    "cublas": "tc.linalg",
    "cusolver": "tc.linalg",
    "cufft": "tc.fft",
    "cusparse": "tc.sparse",
    "cudnn": "tc.nn.conv2d and flash attention",
}


class Problem(str):
    """Says what is wrong, and how to fix it."""


def _version(number: int) -> str:
    return f"{number // 1000}.{number % 1000 // 10}"


def _cards() -> Iterator[str]:
    # With none, the attempt to use the first says why.
    for index in range(max(cuda.device_count(), 1)):
        try:
            card = cuda.get_device_properties(index)
            yield (
                f"cuda:{index}: {card.name}, sm_{card.major}{card.minor}, "
                f"{card.multiprocessor_count} multiprocessors, {card.total_memory / 2**30:.1f} GiB"
            )
            _core.ones(8, device=f"cuda:{index}").sum().item()
        except (_core.CudaError, _core.OutOfMemoryError) as error:
            yield Problem(error)


def _ask_version(name: str, path: str) -> str:
    library, numbers = (
        ctypes.CDLL(path),
        [ctypes.c_int() for _ in range(2 if name == "nvrtc" else 3)],
    )
    if name == "nvrtc":
        library.nvrtcVersion(*map(ctypes.byref, numbers))
    else:
        for part, number in enumerate(numbers):
            library[f"{name}GetProperty"](part, ctypes.byref(number))
    return ".".join(str(number.value) for number in numbers)


def _library(name: str) -> Iterator[str]:
    try:
        path = _core._open_library(name)
    except _core.CudaError as error:
        yield f"{name}: missing"
        yield Problem(f"{name} is needed on a GPU for {_LIBRARIES[name]}; {error}")
        return
    version = _ask_version(name, path)
    yield f"{name}: {version} at {path}"
    built = _version(_core._describe_build()["runtime"])
    if name == "nvrtc" and version != built:
        yield Problem(
            f"NVRTC is {version} but tinycuda was built with CUDA {built}, so math functions do "
            "not fuse; run `pip install 'tinycuda[cuda13]'`, or build tinycuda again"
        )


def _fusion(cache: str) -> Iterator[str]:
    mode = os.environ.get("TINYCUDA_FUSION") or "auto"
    yield f"fusion: {mode}"
    if mode == "off":
        yield Problem("fusion is off, which is slow; unset TINYCUDA_FUSION")
    if os.environ.get("TINYCUDA_DEBUG") == "1":
        yield Problem("every launch is awaited, which is slow; unset TINYCUDA_DEBUG")
    folder = Path(os.path.realpath(cache))
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if cache and nearest.is_dir() and os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        sizes = [file.stat().st_size for file in folder.glob("*.kernel")]
        yield f"cache: {folder}, {len(sizes)} kernels in {sum(sizes) / 2**20:.1f} MiB"
    else:
        yield Problem(
            f"the cache {cache and folder} cannot be written, so each run compiles its kernels "
            "again; set TINYCUDA_CACHE_DIR to a folder that can"
        )


def _findings(version: str) -> Iterator[str]:
    build = _core._describe_build()
    yield f"tinycuda: {version} at {Path(__file__).parents[1]}"
    yield f"python: {platform.python_version()} at {sys.executable}, with NumPy {np.__version__}"
    if build["runtime"]:
        names = ", ".join(f"sm_{arch}" for arch in build["architectures"].split(","))
        yield f"built: with CUDA {_version(build['runtime'])} for {names}, and PTX for newer cards"
        yield f"driver: for CUDA {_version(build['driver'])}" if build["driver"] else "driver: none"
    else:
        yield "built: without CUDA"
    yield from _cards()
    if build["runtime"]:
        for name in _LIBRARIES:
            yield from _library(name)
        yield from _fusion(build["cache"])


def report(version: str) -> str:
    findings = list(_findings(version))
    facts = [finding for finding in findings if not isinstance(finding, Problem)]
    problems = [f"problem: {finding}" for finding in findings if isinstance(finding, Problem)]
    return "\n".join([*facts, "", *(problems or ["No problem was found."])])
