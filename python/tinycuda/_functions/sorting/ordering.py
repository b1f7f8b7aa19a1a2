"""Sorting and searching. Every sort is stable, and puts NaNs last in either direction."""

from contextlib import suppress
from typing import Literal, SupportsIndex

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_axis, read_tensor, read_tensors
from tinycuda._common.methods import add_methods
from tinycuda._common.typing import Operand
from tinycuda._core import Tensor
from tinycuda._functions.results import TopK

__all__ = ["argsort", "searchsorted", "sort", "top_k"]

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


def order_by(keys: list[Tensor], axis: int, descending: bool = False) -> Tensor:
    """The positions that sort by several real keys, of which the last matters most."""
    order = _core._sort(keys[0], axis, descending, keys[0].shape[axis])
    for key in keys[1:]:
        ordered = _core._along_axis(key, order, axis)
        order = _core._along_axis(order, order_by([ordered], axis, descending), axis)
    return order


def real_keys(x: Tensor, descending: bool = False) -> list[Tensor]:
    """Complex numbers order by their real parts first, and those with a NaN come last."""
    if x.dtype.kind != "c":
        return [x]
    flaws = _core.isnan(x.real).astype(np.int32) * 2 + _core.isnan(x.imag)
    return [x.imag, x.real, -flaws if descending else flaws]


def _lines(name: str, x: Tensor, axis: SupportsIndex | None, kind: object) -> tuple[Tensor, int]:
    if kind not in _KINDS:
        raise ValueError(f"{name}: kind must be one of {_KINDS}, not {kind!r}")
    return (x.reshape(-1), 0) if axis is None else (x, read_axis(name, axis, x.ndim))


def sort(
    x: Operand,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Tensor:
    """A sorted copy. NaNs come last. `kind` and `stable` change nothing."""
    x, axis = _lines("sort", read_tensor("sort", x), axis, kind)
    if x.dtype.kind != "c":
        return _core._sort(x, axis, descending)
    return _core._along_axis(x, order_by(real_keys(x, descending), axis, descending), axis)


def argsort(
    x: Operand,
    /,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Tensor:
    """The indices that sort the tensor. Equal elements keep their order, and NaNs come last."""
    x = read_tensor("argsort", x)
    x, axis = _lines("argsort", x if x.ndim else x[None], axis, kind)
    return order_by(real_keys(x, descending), axis, descending)


def sort_in_place(
    x: Tensor, /, axis: SupportsIndex = -1, kind: str | None = None, *, stable: bool | None = True
) -> None:
    """Sort the tensor in place."""
    x[...] = sort(x, read_axis("sort", axis, x.ndim), kind)


def top_k(
    x: Operand, k: SupportsIndex, /, *, axis: SupportsIndex = -1, largest: bool = True
) -> TopK:
    """The k largest or smallest values along an axis, in order, and their indices.

    Of equal values the first are taken, and NaNs only when nothing else is left.
    """
    x = read_tensor("top_k", x)
    axis = read_axis("top_k", axis, x.ndim)
    if x.dtype.kind == "c":
        raise TypeError(f"top_k is not supported for {x.dtype}; it needs real values")
    indices = _core._sort(x, axis, largest, k)
    return TopK(_core._along_axis(x, indices, axis), indices)


def _queries(sorted_values: Tensor, x2: Operand) -> Tensor:
    """A Python number takes the other's dtype where it can, as in a comparison."""
    if type(x2) in (bool, int, float):
        with suppress(OverflowError):
            dtype = _core.result_type(sorted_values, x2)
            return _core.asarray(x2, dtype, device=sorted_values.device)
    return read_tensors("searchsorted", sorted_values, x2)[1]


def searchsorted(
    x1: Operand,
    x2: Operand,
    /,
    side: Literal["left", "right"] = "left",
    sorter: Operand | None = None,
) -> Tensor:
    """Where each element of x2 would go in the sorted vector x1: before its equals, or after."""
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', not {side!r}")
    values = x1 if isinstance(x1, Tensor) else read_tensors("searchsorted", x1, x2)[0]
    if sorter is not None:
        if np.shape(sorter) != values.shape:
            raise ValueError(
                f"searchsorted: the sorter has shape {np.shape(sorter)}, not {values.shape}"
            )
        values = _core._along_axis(values, sorter, 0)
    queries = _queries(values, x2)
    dtype = _core.result_type(values, queries)
    values, queries = values.astype(dtype, copy=False), queries.astype(dtype, copy=False)
    return _core._search(values, queries, side == "right")


add_methods(argsort=argsort, searchsorted=searchsorted, sort=sort_in_place)
