"""Reads the arguments of functions that are written in Python. `name` is the function's."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from tinycuda import _core
from tinycuda._common.typing import Operand
from tinycuda._core import Tensor

_MOST_ITEMS = 2**24


def read_tensor(name: str, x: Operand) -> Tensor:
    return x if isinstance(x, Tensor) else _core._tensors(name, (x,))[0]


def read_tensors(name: str, *operands: Operand) -> list[Tensor]:
    """A 0-d CPU tensor goes with any device, but would no longer once it has an axis: it moves."""
    anchor = next((x for x in operands if isinstance(x, Tensor) and x.is_cuda), None)
    if anchor is None:
        return _core._tensors(name, operands)
    # The first tensor is where lists and numbers go.
    gpu = anchor.device
    tensors = _core._tensors(name, (anchor, *operands))[1:]
    tensors = [x if x.is_cuda or x.ndim > 0 else x.to(gpu) for x in tensors]
    for x in tensors:
        if x.device != gpu:
            raise ValueError(
                f"{name}: the tensors are on different devices, {gpu} and {x.device}; "
                "move one with .cuda(), .cpu() or .to(device)"
            )
    return tensors


def read_integer(name: str, what: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        # Many of NumPy's functions truncate a float, and a few take None.
        may_suit_numpy = isinstance(value, float | np.floating | Tensor | None)
        error = _core.NotSupportedError if may_suit_numpy else TypeError
        raise error(f"{name}: expected an integer for the {what}, got {value!r}") from None


def check_count(name: str, what: str, count: int) -> None:
    """For what takes a Python object each: memory would run out only after minutes."""
    if count > _MOST_ITEMS:
        raise ValueError(f"{name}: {count} {what} are too many; the limit is {_MOST_ITEMS}")


def read_integers(name: str, what: str, values: Any) -> list[int]:
    """Takes one integer or a sequence of them."""
    if hasattr(values, "tolist"):
        values = values.tolist()
    if not isinstance(values, list | tuple | range):
        values = [values]
    check_count(name, f"entries for the {what}", len(values))
    return [read_integer(name, what, value) for value in values]


def read_axis(name: str, axis: Any, ndim: int) -> int:
    return normalize_axis_index(read_integer(name, "axis", axis), ndim, name)


def read_axes(name: str, axes: Any, ndim: int) -> list[int]:
    return [normalize_axis_index(axis, ndim, name) for axis in read_integers(name, "axis", axes)]
