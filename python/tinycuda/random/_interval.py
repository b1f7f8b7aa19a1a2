"""Keeps uniform numbers inside [low, high), which rounding would let them leave."""

import functools
import math
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import require
from tinycuda._core import Tensor
from tinycuda._functions.tensor.dtypes import finfo

limits_of = functools.cache(finfo)  # finfo takes longer than a small draw


def check_bounds(low: Any, high: Any, dtype: np.dtype[Any]) -> None:
    """They may reach the power of two at which the dtype's range ends."""
    if dtype == np.float64:
        return
    end = 2.0 ** limits_of(dtype).maxexp
    fits = (low >= -end) & (high <= end)
    message = f"uniform: low and high must lie in the range of {dtype}"
    if isinstance(fits, Tensor):
        require(fits, OverflowError(message))
    elif not fits:
        raise OverflowError(f"{message}, but are {low} and {high}")


def _ends(low: Any, high: Any, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The least and the greatest draw, for bounds in float64: tensors, or NumPy's scalars.

    Both lie in the interval whether a comparison rounds its bounds to the dtype or not. If the
    dtype has no number there, both are the one nearest to `low`.
    """
    infinity = dtype.type(math.inf)
    nearest = low.astype(dtype)
    above = np.nextafter(nearest, infinity)
    is_below = (nearest.astype(np.float64) < low) & (above.astype(np.float64) < high)
    least = np.where(is_below, above, nearest)
    return least, np.maximum(least, np.nextafter(high.astype(dtype), -infinity))


@functools.lru_cache(maxsize=64)
def _ends_of_numbers(low: float, high: float, dtype: np.dtype[Any]) -> tuple[float, float]:
    with np.errstate(all="ignore"):
        least, greatest = _ends(np.float64(low), np.float64(high), dtype)
    return float(least), float(greatest)


def confine(values: Tensor, low: float | Tensor, high: float | Tensor) -> Tensor:
    """Moves each draw that lies outside to the nearest number inside, in place."""
    if isinstance(low, Tensor) or isinstance(high, Tensor):
        bounds = [
            x.to(values.device)
            if isinstance(x, Tensor)
            else _core.full((), x, np.float64, device=values.device)
            for x in (low, high)
        ]
        least, greatest = _ends(bounds[0], bounds[1], values.dtype)
    elif (low, high) == (0, 1):  # nothing was rounded
        return values
    else:
        least, greatest = _ends_of_numbers(low, high, values.dtype)
    return _core.clip(values, least, greatest, out=values)
