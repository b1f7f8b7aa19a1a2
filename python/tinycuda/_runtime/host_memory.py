"""NumPy allocates outside the CPU's pool, whose cache may be all that stands in its way."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tinycuda import _core

_P = ParamSpec("_P")
_R = TypeVar("_R")


def making_room(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """For a function that can be repeated: if NumPy runs out of memory, it is, with no cache."""

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return function(*args, **kwargs)
        except _core.OutOfMemoryError:
            raise  # a pool has tried this already
        except MemoryError:
            pass
        _core._empty_cache("cpu")
        return function(*args, **kwargs)

    return call
