"""Functions that place values among sorted edges: histogram, digitize and interp."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_integer, read_tensor, read_tensors
from tinycuda._common.composing import (
    cast,
    check_computes,
    check_real,
    kind,
    require,
    setting,
    working_dtype,
)
from tinycuda._common.typing import Operand
from tinycuda._core import Tensor
from tinycuda._functions.indexing.index_arrays import take
from tinycuda._functions.sorting.ordering import argsort, searchsorted
from tinycuda._functions.statistics.quantiles import percentile
from tinycuda._gradients.places import Scattered
from tinycuda._gradients.tracing import primitive

__all__ = ["digitize", "histogram", "interp"]

_MAX_COPIES = 1024
_ESTIMATORS = ("auto", "fd", "rice", "scott", "sqrt", "sturges")


def _outer_edges(x: Tensor, limits: Any) -> tuple[Tensor, Tensor, np.dtype[Any]]:
    """The ends of the range, where they are known, and the dtype of the edges between them."""
    if limits is None and x.size > 0:
        ends = _core.concat([x.min()[None], x.max()[None]])
        dtype = _core.result_type(x, 1.0)
        working = working_dtype(dtype) if x.dtype.kind == "V" else dtype
    else:
        limits = (0, 1) if limits is None else limits
        ends = setting("histogram", limits, x)
        if ends.shape != (2,):
            raise ValueError(f"histogram: range must be a pair of numbers, not {limits!r}")
        check_real("histogram", ends)
        dtype = _core.result_type(_core.result_type(x, *limits), 1.0)
        working = _core.result_type(_core.result_type(*limits), 1.0)
    first, last = cast(ends, working)
    require(
        _core.isfinite(first) & _core.isfinite(last) & (first <= last),
        ValueError("histogram: the range must be finite and must not decrease"),
    )
    margin = cast(first == last, working) / 2
    return first - margin, last + margin, dtype


def _estimate_count(estimator: str, x: Tensor, first: float, last: float) -> int:
    """The number of bins, which is a size, so this reads a few statistics back."""
    if estimator not in _ESTIMATORS:
        error = NotImplementedError if estimator in ("doane", "stone") else ValueError
        raise error(f"histogram: bins may be {', '.join(_ESTIMATORS)}, but not {estimator!r}")
    is_integer = x.dtype.kind in "iu"
    x = cast(x, np.float64)
    x = x[(x >= first) & (x <= last)]
    if x.size == 0:
        return 1
    spread = float(x.max() - x.min())
    widths = {
        "sqrt": spread / math.sqrt(x.size),
        "sturges": spread / (math.log2(x.size) + 1),
        "rice": spread / (2 * x.size ** (1 / 3)),
    }
    if estimator == "scott":
        widths["scott"] = (24 * math.sqrt(math.pi) / x.size) ** (1 / 3) * float(x.std())
    elif estimator in ("fd", "auto"):
        low, high = percentile(x, [25, 75]).tolist()
        widths["fd"] = 2 * (high - low) * x.size ** (-1 / 3)
        widths["auto"] = min(max(widths["fd"], widths["sqrt"] / 2), widths["sturges"])
    width = widths[estimator]
    return math.ceil((last - first) / (max(width, 1) if is_integer else width)) if width else 1


def _even_edges(x: Tensor, bins: Any, limits: Any) -> Tensor:
    first, last, dtype = _outer_edges(x, limits)
    if isinstance(bins, str):
        bins = _estimate_count(bins, x, float(first), float(last))
    count = read_integer("histogram", "number of bins", bins)
    if count < 1:
        raise ValueError(f"histogram: the number of bins must be positive, not {count}")
    # In the steps of linspace, which cannot take its ends from a GPU without waiting.
    edges = (
        cast(_core._iota(count + 1, first.device), first.dtype) * ((last - first) / count) + first
    )
    edges[-1] = last
    edges = cast(edges, dtype)
    require(
        edges[:-1] < edges[1:],
        ValueError(f"histogram: {dtype} cannot divide this range into {count} bins"),
    )
    return edges


def _tally(slots: Tensor, count: int, weights: Tensor | None) -> Tensor:
    """The sum of the weights in each of `count` slots. `slots` is overwritten."""
    # Neighbours add to different copies, since a GPU's threads take turns at one address.
    copies = max(min(len(slots) // (8 * count), _MAX_COPIES), 1)
    if copies > 1:
        rounds = slots[: len(slots) // copies * copies].reshape(-1, copies)
        rounds += _core._iota(copies, slots.device) * count
    wide: dict[str, Any] = {"f": np.float64, "c": np.complex128}
    dtype = np.int64 if weights is None else wide.get(kind(weights.dtype), np.int64)
    totals = _core.zeros(copies * count, dtype, device=slots.device)
    _core.add_at(totals, slots, 1 if weights is None else cast(weights, dtype))
    return totals.reshape(copies, count).sum(0)


def histogram(
    a: Operand,
    bins: Operand | str = 10,
    range: tuple[Operand, Operand] | None = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Tensor, Tensor]:
    """The count or weight of the values in each bin, and the bins' edges.

    `bins` is the edges, a number of equal bins over `range`, or the name of a rule for that number.
    Only the last bin includes its right edge.
    """
    x, *given = (
        read_tensors("histogram", a) if weights is None else read_tensors("histogram", a, weights)
    )
    check_real("histogram", x)
    check_computes("histogram", *given)
    if given and given[0].shape != x.shape:
        raise ValueError(f"histogram: weights of shape {given[0].shape} do not fit shape {x.shape}")
    if given and isinstance(bins, str):
        raise TypeError(f"histogram: the rule {bins!r} takes no weights")
    x = (cast(x, np.uint8) if x.dtype == np.bool else x).reshape(-1)
    if isinstance(bins, str) or (edges := setting("histogram", bins, x)).ndim == 0:
        edges = _even_edges(x, bins, range)
    elif edges.ndim == 1 and edges.size > 0:
        check_real("histogram", edges)
        require(~(edges[:-1] > edges[1:]), ValueError("histogram: bins must not decrease"))
    else:
        raise ValueError(f"histogram: bins must be a vector of edges, not of shape {edges.shape}")

    edges = edges.to(x.device)
    # The first slot and the last take what lies outside, and NaN.
    slots = _core.where(x == edges[-1, ...], len(edges) - 1, searchsorted(edges, x, "right"))
    counts = _tally(slots, len(edges) + 1, given[0].reshape(-1) if given else None)[1:-1]
    if density:
        bounds = cast(edges, np.float64)
        return counts / (bounds[1:] - bounds[:-1]) / counts.sum(), edges
    return (cast(counts, given[0].dtype) if given else counts), edges


def digitize(x: Operand, bins: Operand, right: bool = False) -> Tensor:
    """The bin of each value, for edges that increase or decrease.

    Bin i is from bins[i - 1] up to bins[i], which `right` includes in place of the former.
    """
    follows_bins = isinstance(bins, Tensor) and (bins.is_cuda or not isinstance(x, Tensor))
    values = read_tensors("digitize", x, bins)[0] if follows_bins else read_tensor("digitize", x)
    edges = setting("digitize", bins, values)
    check_real("digitize", values, edges)
    if edges.ndim != 1:
        raise ValueError(f"digitize: bins must be a vector, not of shape {edges.shape}")
    decreases = (edges[:1] > edges[-1:]).any()
    rising = _core.where(decreases, edges[::-1], edges)
    require(~(rising[:-1] > rising[1:]), ValueError("digitize: bins must be monotonic"))
    places = searchsorted(rising.to(values.device), values, "left" if right else "right")
    if not decreases.is_cuda and not decreases:
        return places
    return _core._as_scalar(_core.where(decreases, len(edges) - places, places))


def _between(x: Tensor, xp: Tensor, fp: Tensor, segment: Tensor) -> Tensor:
    x0, x1, y0, y1 = (take(v, segment) for v in (xp[:-1], xp[1:], fp[:-1], fp[1:]))
    slope = (y1 - y0) / (x1 - x0)
    # An infinite end gives NaN from one side, but may have a value from the other.
    y = slope * (x - x0) + y0
    y = _core.where(y == y, y, slope * (x - x1) + y1)
    return _core.where((x == x0) | (y != y) & (y0 == y1) & (x == x), y0, y)


def _interpolate(x: Tensor, xp: Tensor, fp: Tensor, left: Any, right: Any) -> Tensor:
    first, last = xp[0, ...], xp[-1, ...]
    y = fp[0, ...]
    if len(xp) > 1:
        y = _core.where(
            x == last, fp[-1, ...], _between(x, xp, fp, searchsorted(xp[1:-1], x, "right"))
        )
    return _core.where(x < first, left, _core.where(x > last, right, y))


def _interpolation_gradients(
    g: Tensor, wanted: Sequence[bool], x: Tensor, xp: Tensor, fp: Tensor
) -> list[Any]:
    """For x, xp, fp, left and right. A knot counts to the segment on its right, if it has one.

    The steps of `_interpolate` would not do: they pick a knot's value, which has no slope.
    """
    is_left, is_right = x < xp[0, ...], x > xp[-1, ...]
    lower = searchsorted(xp[1:-1], x, "right")
    upper = _core.minimum(lower + 1, len(xp) - 1)
    x0, x1, y0, y1 = (take(v, end) for v in (xp, fp) for end in (lower, upper))
    is_unused, is_step = is_left | is_right | (g == 0), x0 == x1
    slope = _core.where(is_step, 0, (y1 - y0) / (x1 - x0))
    share = _core.where(is_step, 1, (x - x0) / (x1 - x0))  # of the upper knot

    def to_knots(values: Tensor) -> Scattered:
        parts = [_core.where(is_unused, 0, values * each)[None] for each in (1 - share, share)]
        return Scattered(_core.concat([lower[None], upper[None]]), _core.concat(parts))

    return [
        lambda: _core.where(is_unused, 0, g * slope),
        to_knots(-g * slope) if wanted[1] else None,
        to_knots(g) if wanted[2] else None,
        lambda: _core.where(is_left, g, 0).sum(),
        lambda: _core.where(is_right, g, 0).sum(),
    ]


def _end_value(given: Operand | None, default: Tensor) -> Tensor:
    if given is None:
        return default
    value = setting("interp", given, default)
    if value.ndim > 0 or (value.dtype.kind == "c" and default.dtype.kind != "c"):
        raise TypeError(f"interp: left and right must be scalars that fit {default.dtype}")
    return cast(value, default.dtype)


def interp(
    x: Operand,
    xp: Operand,
    fp: Operand,
    left: Operand | None = None,
    right: Operand | None = None,
    period: float | None = None,
) -> Tensor:
    """The piecewise linear function through the points (xp, fp) at x, in double precision.

    `xp` must increase, unless there is a `period`. Beyond its ends lie `left` and `right`, which
    default to the end values.
    """
    at, knots, values = read_tensors("interp", x, xp, fp)
    check_real("interp", at, knots)
    if knots.ndim != 1 or knots.shape != values.shape or knots.size == 0:
        raise ValueError(
            "interp: xp and fp must be equally long vectors that are not empty, "
            f"not of shapes {knots.shape} and {values.shape}"
        )
    at, knots = cast(at, np.float64), cast(knots, np.float64)
    values = cast(values, _core.result_type(values, np.float64))
    if period is not None:
        if period == 0:
            raise ValueError("interp: period must not be zero")
        period, left, right = abs(period), None, None
        at, knots = at % period, knots % period
        order = argsort(knots)
        knots, values = take(knots, order), take(values, order)
        knots = _core.concat([knots[-1:] - period, knots, knots[:1] + period])
        values = _core.concat([values[-1:], values, values[:1]])

    before, after = _end_value(left, values[0, ...]), _end_value(right, values[-1, ...])
    if values.dtype.kind != "c":
        inputs = at, knots, values, before, after
        result = primitive(
            "interp", inputs, lambda: (_interpolate(*inputs), inputs[:3], _interpolation_gradients)
        )
        return _core._as_scalar(result)
    result = _core.empty_like(at, values.dtype)
    result.real = _interpolate(at, knots, values.real, before.real, after.real)
    result.imag = _interpolate(at, knots, values.imag, before.imag, after.imag)
    return _core._as_scalar(result)
