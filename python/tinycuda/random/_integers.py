"""Integers between bounds, each as likely as the next."""

import math
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import cast, require
from tinycuda._common.typing import DeviceLike, DTypeLike, Operand, Shape
from tinycuda._core import Tensor
from tinycuda.random._parameters import as_asked, read_request, together
from tinycuda.random._stream import Stream


def _read_bound(name: str, bound: Any) -> int | Tensor:
    """NumPy takes 1e6 for an integer. Tensors of floats stay such until their range is checked."""
    if isinstance(bound, Tensor):
        return bound if bound.dtype.kind in "iu" else _core.trunc(cast(bound, np.float64))
    if isinstance(bound, float) and not math.isfinite(bound):
        raise ValueError(f"{name}: the bounds must be finite, but one is {bound}")
    return int(bound)


def _require(name: str, condition: Any, message: str) -> None:
    if isinstance(condition, Tensor):
        require(condition, ValueError(f"{name}: {message}"))
    elif not condition:
        raise ValueError(f"{name}: {message}")


def _wrapped(bound: int | Tensor) -> Any:
    """Modulo 2**64, in which differences and sums of any integer dtypes come out right."""
    if not isinstance(bound, Tensor):
        return bound % 2**64
    if bound.dtype.kind == "f":
        bound = cast(_core.where(bound < 2.0**63, bound, bound - 2.0**64), np.int64)
    return cast(bound, np.uint64)


def draw_integers(
    name: str,
    stream: Stream,
    bounds: tuple[Operand, Operand | None],
    size: Shape | None,
    wanted: DTypeLike | None,
    endpoint: bool,
    device: DeviceLike | None,
) -> Tensor:
    first, second = bounds
    request = read_request(name, size, device, *((0, first) if second is None else (first, second)))
    dtype = _core.result_type(np.int64 if wanted is None else wanted)
    if dtype.kind not in "biu":
        raise TypeError(f"{name}: needs an integer dtype or bool, not {dtype}")
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    low, high = (_read_bound(name, bound) for bound in together(request))
    if 0 in request.shape:
        return _core.empty(request.shape, dtype, device=request.device)
    beyond = 0 if endpoint else 1
    shown = f", but they are {low} and {high}" if type(low) is type(high) is int else ""
    end = most + 1  # which a float holds exactly
    high_fits = high < end if endpoint else high <= end
    _require(name, (low >= least) & high_fits, f"the bounds must fit {dtype}{shown}")
    _require(
        name,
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
    return as_asked(values.view(dtype) if dtype.itemsize == 8 else values.astype(dtype), size)
