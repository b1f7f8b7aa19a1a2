"""Distinct elements, found by sorting. Each function but `isin` waits for their number."""

import math
from typing import Any, SupportsIndex

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_axis, read_tensor, read_tensors
from tinycuda._common.typing import Operand
from tinycuda._core import Tensor
from tinycuda._functions.results import UniqueAll, UniqueCounts, UniqueInverse
from tinycuda._functions.sorting.ordering import order_by, real_keys, searchsorted, sort

__all__ = ["isin", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]

_FEW_CANDIDATES = 16  # up to which comparing with each beats sorting them


def _sorted_with_order(items: Tensor) -> tuple[Tensor, Tensor]:
    """Items are elements, or rows that compare from left to right."""
    columns = [items] if items.ndim == 1 else list(items.T)[::-1]
    keys = [key for column in columns for key in real_keys(column)]
    order = order_by(keys, 0) if keys else _core._iota(len(items), items.device)
    return items[order], order


def _starts_of_runs(ordered: Tensor, equal_nan: bool) -> Tensor:
    differs = ordered[1:] != ordered[:-1]
    if ordered.ndim > 1:
        differs = differs.any(1)
    elif equal_nan:
        differs &= ~_core.isnan(ordered[:-1])  # NaNs come last
    is_start = _core.ones(len(ordered), np.bool, device=ordered.device)
    is_start[1:] = differs
    return is_start


def _ranks(is_start: Tensor, order: Tensor) -> Tensor:
    """For each item in its first place, the number of its run."""
    ranks = _core.zeros_like(order)
    _core.add_at(ranks, order, _core._scan(is_start, False, 0, None) - 1)  # cheaper than assigning
    return ranks


def unique(
    ar: Operand,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along an axis, in order.

    A tuple if asked also for the index of each one's first occurrence, for the indices that rebuild
    the input, or for the counts.
    """
    x = read_tensor("unique", ar)
    along = None if axis is None else read_axis("unique", axis, x.ndim)
    if along is None or x.ndim == 1:
        along, slices, items = None, x, x.reshape(-1)
    else:
        slices = _core.moveaxis(x, along, 0)
        items = slices.reshape(len(slices), math.prod(slices.shape[1:]))
    if return_index or return_inverse or along is not None:
        ordered, order = _sorted_with_order(items)
    else:
        ordered = sort(items)
    is_start = _starts_of_runs(ordered, equal_nan)
    starts = _core._flatnonzero(is_start)

    results = [ordered[starts]]
    if along is not None:
        results = [_core.moveaxis(results[0].reshape(len(starts), *slices.shape[1:]), 0, along)]
    if return_index:
        results.append(order[starts])
    if return_inverse:
        results.append(_ranks(is_start, order).reshape(x.shape if along is None else -1))
    if return_counts:
        ends = _core.full_like(starts, len(items))
        ends[:-1] = starts[1:]
        results.append(ends - starts)
    return tuple(results) if len(results) > 1 else results[0]


def unique_all(x: Operand, /) -> UniqueAll:
    """The distinct values, their first indices, the indices that rebuild x, and their counts."""
    return UniqueAll(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: Operand, /) -> UniqueCounts:
    """The distinct values in order, and their counts. Every NaN is distinct."""
    return UniqueCounts(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Operand, /) -> UniqueInverse:
    """The distinct values in order, and the indices that rebuild x. Every NaN is distinct."""
    return UniqueInverse(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: Operand, /) -> Tensor:
    """The distinct values in order. Every NaN is distinct."""
    values: Tensor = unique(x, equal_nan=False)
    return values


def _is_among(x: Tensor, candidates: Tensor) -> Tensor:
    if len(candidates) <= _FEW_CANDIDATES:
        return (x.reshape(-1, 1) == candidates).any(1).reshape(x.shape)
    if "c" in (x.dtype.kind, candidates.dtype.kind):
        ordered, order = _sorted_with_order(_core.concat([x.reshape(-1), candidates]))
        ranks = _ranks(_starts_of_runs(ordered, False), order)
        return _is_among(ranks[: x.size].reshape(x.shape), ranks[x.size :])
    if {x.dtype.kind, candidates.dtype.kind} == {"i", "u"}:
        # Their common dtype may be float64. Those that wrap here can equal nothing, and are
        # replaced by one that can, if there is any.
        narrowed = candidates.astype(x.dtype)
        fits = narrowed == candidates
        stand_in = narrowed[fits.argmax()]
        return _is_among(x, _core.where(fits, narrowed, stand_in)) & fits.any()
    ordered = sort(candidates)
    return ordered[searchsorted(ordered, x).clip(max=len(ordered) - 1)] == x


def isin(x1: Operand, x2: Operand, /, assume_unique: bool = False, invert: bool = False) -> Tensor:
    """Whether each element of x1 is among those of x2 or, with `invert`, is not."""
    x, candidates = read_tensors("isin", x1, x2)
    found = _is_among(x, candidates.reshape(-1))
    return ~found if invert else found
