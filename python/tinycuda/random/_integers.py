"""Integers between bounds, each as likely as the next."""

import math
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import cast, require
from tinycuda._core import Tensor
from tinycuda.random._parameters import Request, together
from tinycuda.random._stream import Stream


def _read_bound(bound: Any) -> int | Tensor:
    """NumPy takes 1e6 for an integer. Tensors of floats stay such until their range is checked."""
    if isinstance(bound, Tensor):
        return bound if bound.dtype.kind in "iu" else _core.trunc(cast(bound, np.float64))
    if isinstance(bound, float) and not math.isfinite(bound):
        raise ValueError(f"integers: the bounds must be finite, but one is {bound}")
    return int(bound)


def _require(condition: Any, message: str) -> None:
    if isinstance(condition, Tensor):
        require(condition, ValueError(f"integers: {message}"))
    elif not condition:
        raise ValueError(f"integers: {message}")


def _wrapped(bound: int | Tensor) -> Any:
    """Modulo 2**64, in which differences and sums of any integer dtypes come out right."""
    if not isinstance(bound, Tensor):
        return bound % 2**64
    if bound.dtype.kind == "f":
        bound = cast(_core.where(bound < 2.0**63, bound, bound - 2.0**64), np.int64)
    return cast(bound, np.uint64)


def draw_integers(stream: Stream, request: Request, dtype: np.dtype[Any], endpoint: bool) -> Tensor:
    if dtype.kind not in "biu":
        raise TypeError(f"integers: needs an integer dtype or bool, not {dtype}")
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    low, high = map(_read_bound, together(request))
    if 0 in request.shape:
        return _core.empty(request.shape, dtype, device=request.device)
    beyond = 0 if endpoint else 1
    shown = f", but they are {low} and {high}" if type(low) is type(high) is int else ""
    end = most + 1  # which a float holds exactly
    high_fits = high < end if endpoint else high <= end
    _require((low >= least) & high_fits, f"the bounds must fit {dtype}{shown}")
    _require(
        low <= high if endpoint else low < high,
        f"low must {'not be above' if endpoint else 'be below'} high{shown}",
    )
    start = _wrapped(low)
    limit = _wrapped(_wrapped(high) - start - beyond)
    if isinstance(limit, Tensor):
        limit = limit.to(request.device)
    values = stream.draw("integers", request.shape, np.uint64, request.device, limit)
    if isinstance(start, Tensor):
        values += start.to(request.device)
    elif start:
        values += start
    return values.view(dtype) if dtype.itemsize == 8 else values.astype(dtype)
