"""Functions that read or write through index arrays."""

import math
from typing import Any, Literal, SupportsIndex

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_axis, read_integer, read_tensor, read_tensors
from tinycuda._common.composing import MAX_DIMS, deliver
from tinycuda._common.methods import add_methods
from tinycuda._common.typing import Operand
from tinycuda._core import Tensor
from tinycuda._functions.sorting.ordering import searchsorted

__all__ = [
    "argwhere",
    "bincount",
    "flatnonzero",
    "nonzero",
    "put_along_axis",
    "repeat",
    "take",
    "take_along_axis",
]


def _integers(name: str, what: str, values: Operand, device: Any) -> Tensor:
    """Lists and NumPy arrays go to `device`. Bools count as 0 and 1."""
    x = values if isinstance(values, Tensor) else _core.asarray(values, device=device)
    if x.dtype.kind in "iu":
        return x
    if x.dtype.kind != "b" and x.size > 0:
        raise TypeError(f"{name}: the {what} must be integers, not {x.dtype}")
    return x.astype(np.int64)


def _along(name: str, x: Operand, axis: SupportsIndex | None) -> tuple[Tensor, int]:
    x = read_tensor(name, x)
    if axis is None or x.ndim == 0:
        x, axis = x.reshape(-1), axis or 0
    return x, read_axis(name, axis, x.ndim)


def take(
    x: Operand,
    indices: Operand,
    /,
    axis: SupportsIndex | None = None,
    out: Tensor | None = None,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Tensor:
    """The elements at these indices along an axis, or of the flattened tensor."""
    x, axis = _along("take", x, axis)
    positions = _integers("take", "indices", indices, "cpu")
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"take: the mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    if mode != "raise":
        positions, length = positions.astype(np.int64, copy=False), x.shape[axis]
        positions = positions % length if mode == "wrap" else positions.clip(0, length - 1)
    return deliver("take", x[(*[slice(None)] * axis, positions)], out)


def take_along_axis(x: Operand, indices: Operand, /, axis: SupportsIndex | None = -1) -> Tensor:
    """For each line along the axis, its elements at that line of `indices`, as from argsort."""
    x = read_tensor("take_along_axis", x)
    if axis is None:
        return _core._along_axis(x.reshape(-1), indices, 0)
    return _core._along_axis(x, indices, axis)


def put_along_axis(
    arr: Tensor, indices: Operand, values: Operand, axis: SupportsIndex | None
) -> None:
    """Assign to the elements that take_along_axis would read. Of repeated indices the last wins."""
    if axis is not None or not isinstance(arr, Tensor):
        _core._along_axis(arr, indices, axis or 0, values)
        return
    flat = arr.reshape(-1)
    _core._along_axis(flat, indices, 0, values)
    arr[...] = flat.reshape(arr.shape)  # nothing to do, unless reshaping had to copy


def flatnonzero(a: Operand) -> Tensor:
    """The positions of the nonzero elements of the flattened tensor. Waits for their number."""
    return _core._flatnonzero(read_tensor("flatnonzero", a))


def nonzero(x: Operand, /) -> tuple[Tensor, ...]:
    """The indices of the nonzero elements, one tensor for each axis. Waits for their number."""
    x = read_tensor("nonzero", x)
    if x.ndim == 0:
        raise ValueError("nonzero: a 0-d tensor has no indices; use atleast_1d first")
    rest, indices = _core._flatnonzero(x), []
    for length in x.shape[:0:-1]:
        indices.append(rest % length)
        rest = rest // length
    return (rest, *reversed(indices))


def argwhere(a: Operand) -> Tensor:
    """The indices of the nonzero elements, one row for each element."""
    x = read_tensor("argwhere", a)
    columns = [index[:, None] for index in nonzero(x if x.ndim else x[None])]
    return _core.concat(columns, 1)[:, : x.ndim]


def repeat(x: Operand, repeats: Operand, /, axis: SupportsIndex | None = None) -> Tensor:
    """Repeat each element along an axis, or of the flattened tensor, once or a count for each."""
    x, axis = _along("repeat", x, axis)
    counts = _integers("repeat", "counts", repeats, "cpu").astype(np.int64, copy=False)
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if counts.ndim > 1 or counts.size not in (1, length):
        raise ValueError(f"repeat: counts of shape {counts.shape} do not fit an axis of {length}")
    least = lowest_end = total = 0
    if counts.size > 0:
        ends = _core._scan(counts.reshape(-1), False, 0, None)
        summary = [counts.min()[None], ends.min()[None], ends[-1:]]
        least, lowest_end, total = _core.concat(summary).tolist()
    if least < 0:
        raise ValueError(f"repeat: cannot repeat an element {least} times")
    if lowest_end < 0:  # the total may have wrapped all the way round
        raise ValueError("repeat: the counts add up to more than a tensor can hold")
    if counts.size > 1:
        owners = searchsorted(ends.to(x.device), _core._iota(total, x.device), side="right")
        return take(x, owners, axis)
    shape = (*before, length * total, *after)
    if x.ndim == MAX_DIMS:  # there is no room for another axis
        before, after = (math.prod(before),), (math.prod(after),)
    spread = _core.broadcast_to(
        x.reshape(*before, length, 1, *after), (*before, length, total, *after)
    )
    return _core.reshape(spread, shape, copy=True)


def bincount(x: Operand, /, weights: Operand | None = None, minlength: SupportsIndex = 0) -> Tensor:
    """How often each of 0, 1, 2, ... occurs, or its total weight. Waits for the largest value."""
    values, *given = read_tensors("bincount", x, *([] if weights is None else [weights]))
    values = _integers("bincount", "values", values, None)
    length = read_integer("bincount", "minlength", minlength)
    if values.ndim != 1:
        raise ValueError(f"bincount: needs a vector, not a tensor of shape {values.shape}")
    if given and given[0].shape != values.shape:
        raise ValueError(f"bincount: weights of shape {given[0].shape} for {values.size} values")
    if given and given[0].dtype.kind == "c":
        raise TypeError(f"bincount: the weights must be real, not {given[0].dtype}")
    if length < 0:
        raise ValueError(f"bincount: minlength must not be negative, but is {length}")
    if values.size > 0:
        least, most = _core.concat([values.min()[None], values.max()[None]]).tolist()
        if least < 0:
            raise ValueError(f"bincount: the values must not be negative, but one is {least}")
        length = max(length, most + 1)
    counts = _core.zeros(length, np.float64 if given else np.int64, device=values.device)
    _core._update_at("add", counts, values, given[0] if given else 1)
    return counts


add_methods(nonzero=nonzero, repeat=repeat, take=take)
