"""Medians and quantiles, read from sorted rows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_tensor, read_tensors
from tinycuda._common.composing import (
    axes_of,
    cast,
    check_real,
    deliver,
    kind,
    require,
    setting,
    working_dtype,
)
from tinycuda._common.typing import Axes, Operand
from tinycuda._core import Tensor
from tinycuda._functions.indexing.index_arrays import take, take_along_axis
from tinycuda._functions.math.scans import cumsum
from tinycuda._functions.sorting.ordering import argsort, searchsorted, sort
from tinycuda._functions.statistics.averages import align_weights

__all__ = ["median", "percentile", "quantile"]

# Hyndman and Fan's alpha and beta.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_PICKING = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")
_METHODS = ("linear", "midpoint", "averaged_inverted_cdf", *_PICKING, *_PLOTTING_POSITIONS)


def _rows(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """x with the given axes merged into its last."""
    if not axes:  # there may be no room for another axis
        return x.reshape(-1, 1)
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    length = math.prod(x.shape[axis] for axis in axes)
    return x.transpose(*kept, *axes).reshape(*(x.shape[axis] for axis in kept), length)


def _shaped(
    result: Tensor, leading: tuple[int, ...], x: Tensor, axes: tuple[int, ...], keepdims: bool
) -> Tensor:
    """The results for the rows of x, with the axes of x that remain."""
    kept = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    shape = (*leading, *kept)
    return result if result.shape == shape else result.reshape(shape)


def _with_nan(result: Tensor, ordered: Tensor) -> Tensor:
    """NaN sorts last, and is the answer for its whole row."""
    if kind(ordered.dtype) in "biu" or ordered.shape[-1] == 0:
        return result
    last = ordered[..., -1]
    return _core.where(_core.isnan(last), last, result)


def median(
    a: Operand,
    axis: Axes | None = None,
    out: Tensor | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Tensor:
    """The middle value, or the mean of the middle two. The input is never overwritten."""
    x = read_tensor("median", a)
    axes = axes_of("median", axis, x.ndim)
    ordered = sort(_rows(x, axes))
    length = ordered.shape[-1]
    result = _with_nan(ordered[..., (length - 1) // 2 : length // 2 + 1].mean(-1), ordered)
    return deliver("median", _shaped(result, (), x, axes, keepdims), out)


def _position(method: str, q: Tensor, length: int) -> Tensor:
    """Where each quantile lies in a sorted row, in the steps that give NumPy's values."""
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return length * q + (alpha + q * (1 - alpha - beta)) - 1
    if method == "inverted_cdf":
        return _core.ceil(length * q - 1)
    if method == "averaged_inverted_cdf":
        return length * q - 1
    if method == "closest_observation":
        return _core.round(length * q) - 1
    place = (length - 1) * q
    if method == "midpoint":
        return (_core.floor(place) + _core.ceil(place)) / 2
    if method == "lower":
        return _core.floor(place)
    if method == "higher":
        return _core.ceil(place)
    return _core.round(place) if method == "nearest" else place


def _pick(ordered: Tensor, position: Tensor) -> Tensor:
    """The element at each position of every row, with the positions' axes first."""
    index = cast(position, np.int64).clip(0, ordered.shape[-1] - 1)
    if index.ndim == 0 and not index.is_cuda:
        return ordered[..., int(index)].copy()
    return take(_core.moveaxis(ordered, -1, 0), index.to(ordered.device), axis=0)


def _interpolate(ordered: Tensor, position: Tensor, method: str, dtype: np.dtype[Any]) -> Tensor:
    below = _core.floor(position)
    share = position - below
    if method == "averaged_inverted_cdf":
        share = _core.where(share == 0, 0.5, _core.ones_like(share))
    working = working_dtype(dtype)
    shares = [cast(share, working), cast(1 - share, working), share >= 0.5]
    if share.ndim > 0:
        shares = [x.to(ordered.device)[(..., *[None] * (ordered.ndim - 1))] for x in shares]
    ahead, behind, is_nearer_high = shares
    index = cast(below, np.int64)
    low, high = cast(_pick(ordered, index), working), cast(_pick(ordered, index + 1), working)
    # From the nearer end, so that both ends are exact.
    gap = high - low
    return cast(_core.where(is_nearer_high, high - gap * behind, low + gap * ahead), dtype)


def _count_below(cdf: Tensor, levels: Tensor) -> Tensor:
    """For each level and each rising row of `cdf`, how many values are below the level, or zero.

    Ranks among the levels are integers, so an offset for each row makes one sorted vector of all
    the rows without rounding, and one search serves them all.
    """
    count, length = cdf.shape
    ascending = sort(levels)
    wanted = searchsorted(ascending, levels).to(cdf.device)
    ranks = _core.where(cdf == 0, 0, searchsorted(ascending.to(cdf.device), cdf, side="right"))
    row = _core._iota(count, cdf.device)
    offsets = row * (levels.size + 1)
    keys = (ranks + offsets[:, None]).reshape(-1)
    return searchsorted(keys, wanted[:, None] + offsets, side="right") - row * length


def _weighted(name: str, rows: Tensor, weights: Tensor, q: Tensor) -> Tensor:
    length = rows.shape[-1]
    rows, weights = rows.reshape(-1, length), weights.reshape(-1, length)
    order = argsort(rows)
    ordered = take_along_axis(rows, order, axis=-1)
    cdf = cumsum(cast(take_along_axis(weights, order, axis=-1), np.float64), -1)
    cdf = cast(cdf / cdf[..., -1:], q.dtype)
    require(weights >= 0, ValueError(f"{name}: weights must not be negative or NaN"))
    require(cdf[..., -1] == 1, ValueError(f"{name}: weights must be finite, and not all zero"))
    # Leading elements of no weight are passed over even at level 0.
    index = _count_below(cdf, q.reshape(-1)).clip(0, length - 1)
    return _with_nan(take_along_axis(ordered.T, index, axis=0), ordered)


def _quantile(
    name: str,
    a: Operand,
    q: Operand,
    axis: Axes | None,
    method: str,
    keepdims: bool,
    weights: Operand | None,
) -> Tensor:
    x, *given_weights = read_tensors(name, a) if weights is None else read_tensors(name, a, weights)
    axes = axes_of(name, axis, x.ndim)
    levels = setting(name, q, x)
    check_real(name, x, levels, *given_weights)
    if method not in _METHODS:
        raise ValueError(f"{name}: method must be one of {', '.join(_METHODS)}, not {method!r}")
    if given_weights and method != "inverted_cdf":
        raise ValueError(f"{name}: only method 'inverted_cdf' takes weights, not {method!r}")
    rows = _rows(x, axes)
    if rows.shape[-1] == 0:
        raise IndexError(f"{name}: a reduced axis of shape {x.shape} is empty")

    whole = 100 if name == "percentile" else 1
    is_an_end = whole == 1 and method == "linear" and kind(levels.dtype) in "biu"
    precision = _core.result_type(levels, 1.0)
    levels = cast(levels, working_dtype(precision)) / whole
    require((levels >= 0) & (levels <= 1), ValueError(f"{name}: q must lie in [0, {whole}]"))

    if given_weights:
        spread = _core.broadcast_to(align_weights(name, given_weights[0], x, axis), x.shape)
        result = _weighted(name, rows, _rows(spread, axes), levels)
    else:
        ordered, position = sort(rows), _position(method, levels, rows.shape[-1])
        if method in _PICKING or is_an_end:
            result = _pick(ordered, position)
        else:
            dtype = _core.result_type(x, 1.0 if type(q) in (int, float) else precision)
            result = _interpolate(ordered, position, method, dtype)
        result = _with_nan(result, ordered)
    return _shaped(result, levels.shape, x, axes, keepdims)


def quantile(
    a: Operand,
    q: Operand,
    axis: Axes | None = None,
    out: Tensor | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Operand | None = None,
) -> Tensor:
    """The values below which the fractions `q` of the data lie, with the axes of `q` first.

    `method` is any of NumPy's thirteen. The input is never overwritten.
    """
    return deliver("quantile", _quantile("quantile", a, q, axis, method, keepdims, weights), out)


def percentile(
    a: Operand,
    q: Operand,
    axis: Axes | None = None,
    out: Tensor | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Operand | None = None,
) -> Tensor:
    """As `quantile`, with `q` from 0 to 100."""
    result = _quantile("percentile", a, q, axis, method, keepdims, weights)
    return deliver("percentile", result, out)
