"""The functions that have a meaning only inside a kernel."""

import threading
from typing import Any

from tinycuda._core import Tensor


class _Running(threading.local):
    """The point for which this thread is running a kernel as Python."""

    point: Any = None


running = _Running()


def index() -> Any:
    """Inside a kernel, its point of the index space: an int in one dimension, else a tuple."""
    point = running.point
    if point is None:
        raise RuntimeError("index: this works only inside a function decorated with @tc.kernel")
    return tuple(map(int, point)) if isinstance(point, tuple) else int(point)


def atomic_add(x: Tensor, index: int | tuple[int, ...], value: Any) -> Any:
    """Inside a kernel, does x[index] += value as one step, and returns what was there before."""
    raise RuntimeError(
        "atomic_add: this works only inside a function decorated with @tc.kernel; "
        "elsewhere, use tc.add_at"
    )
