"""Finding the places where the host waits for a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager

from tinycuda import _core


@contextmanager
def forbid_sync() -> Iterator[None]:
    """Inside this block, whatever would make this thread wait for a GPU raises RuntimeError.

    That is reading values, a result whose size depends on them, and `cuda.synchronize`. Copies to
    a GPU are allowed.
    """
    before = _core._forbid_sync(True)
    try:
        yield
    finally:
        _core._forbid_sync(before)
