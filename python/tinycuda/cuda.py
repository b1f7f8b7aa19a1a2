"""GPUs and their memory.

A `device` is a Device, a name such as "cuda:1" or an index. None means the current GPU.
"""

from collections.abc import Sequence as _Sequence
from os import PathLike as _PathLike
from types import SimpleNamespace as _SimpleNamespace
from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinycuda import _core
from tinycuda._common.typing import GpuLike as _GpuLike
from tinycuda._interop.pickled_names import publish as _publish
from tinycuda._runtime.streams import Event, Stream, current_stream

if _TYPE_CHECKING:
    from tinycuda._compiling.module import Module as _Module

__all__ = [
    "Event",
    "Stream",
    "compile",
    "current_device",
    "current_stream",
    "device_count",
    "empty_cache",
    "get_device_properties",
    "is_available",
    "memory_stats",
    "set_device",
    "set_memory_limit",
    "synchronize",
]

_publish(globals())


class _DeviceProperties(_SimpleNamespace):
    name: str
    major: int
    minor: int
    multiprocessor_count: int
    total_memory: int
    l2_cache_size: int
    shared_memory_per_block: int


def is_available() -> bool:
    """Whether there is a usable GPU. If not, `.cuda()` raises an error that says why."""
    return device_count() > 0


def device_count() -> int:
    """The number of usable GPUs. Asking starts none of them."""
    return _core._gpu_count()


def current_device() -> int:
    """The index of the GPU that "cuda" stands for on this thread."""
    return _core._gpu("current_device", None).index or 0


def set_device(device: _GpuLike) -> None:
    """Choose the GPU that "cuda" stands for on this thread. Threads start with the first."""
    _core._set_device(device)


def get_device_properties(device: _GpuLike | None = None) -> _DeviceProperties:
    """A GPU's name, compute capability (major, minor) and multiprocessor_count.

    Also its total_memory, l2_cache_size and shared_memory_per_block, in bytes.
    """
    return _DeviceProperties(**_core._describe_gpu(device))


def synchronize(device: _GpuLike | None = None) -> None:
    """Wait until the GPU has finished all the work given to it, on every stream."""
    _core._synchronize(_core._gpu("synchronize", device))


def memory_stats(device: _GpuLike | None = None) -> dict[str, int]:
    """The pool's live_bytes, peak_bytes and cached_bytes; the GPU's free_bytes and total_bytes."""
    return _core._memory_stats(_core._gpu("memory_stats", device))


def empty_cache(device: _GpuLike | None = None) -> None:
    """Give the pool's unused memory back to the driver, for other libraries and processes."""
    _core._empty_cache(_core._gpu("empty_cache", device))


def set_memory_limit(nbytes: int | None, device: _GpuLike | None = None) -> None:
    """Raise OutOfMemoryError rather than hold more than `nbytes`. None lifts the limit."""
    _core._set_memory_limit(_core._gpu("set_memory_limit", device), nbytes)


def compile(
    source: str | _PathLike[str], options: _Sequence[str] = (), *, arch: int | str | None = None
) -> "_Module":
    """Compile CUDA C++, given as text or as a Path, with NVRTC's `options`.

    Launch a kernel of the result as `module.name[blocks, threads](*arguments)`. The code is for
    the current GPU, or for an `arch` such as 90, which needs none.
    """
    from tinycuda._compiling import module, unit  # few programs need them

    return module.Module(unit.read_unit(source, options, arch))
