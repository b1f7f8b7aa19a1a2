"""Reads indices, masks and assigned values, which may be on the host whatever the data's device."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_tensor
from tinycuda._common.composing import cast, require, setting
from tinycuda._common.typing import Operand
from tinycuda._core import Device, Tensor

Mode: TypeAlias = Literal["raise", "wrap", "clip"]

_MODES: tuple[Mode, ...] = ("clip", "wrap", "raise")  # in the order of NumPy's numbers for them


def is_number(value: object) -> bool:
    """Whether it is one of Python's, which take the dtype of the tensors beside them."""
    return type(value) in (bool, int, float, complex)


def device_among(*values: object) -> Device:
    """That of the first tensor on a GPU, or else of any tensor, or else the default one."""
    tensors = [x for x in values if isinstance(x, Tensor)]
    if not tensors:
        return _core.get_default_device()
    return next((x for x in tensors if x.is_cuda), tensors[0]).device


def read_data(name: str, data: Operand, *indices: object) -> Tensor:
    """Data that is not yet a tensor goes to the GPU that its indices are on."""
    for x in () if isinstance(data, Tensor) else indices:
        if isinstance(x, Tensor) and x.is_cuda:
            return _core.asarray(data, device=x.device)
    return read_tensor(name, data)


def read_target(name: str, target: object) -> Tensor:
    """What a function writes to. A NumPy array is written through a tensor that shares it."""
    if isinstance(target, Tensor):
        return target
    if not isinstance(target, np.ndarray):
        raise TypeError(f"{name}: can only write to a tensor, not to a {type(target).__name__}")
    try:
        return _core.asarray(target, device="cpu", copy=False)
    except ValueError as error:
        raise _core.NotSupportedError(f"{name}: cannot write to this array: {error}") from None


def left_in_place(values: Operand) -> Tensor:
    """A tensor stays where it is, as does a list of them. All else stays on the host."""
    if isinstance(values, Tensor):
        return values
    items = values if isinstance(values, list | tuple) else ()
    gpu = next((x.device for x in items if isinstance(x, Tensor) and x.is_cuda), None)
    return _core.asarray(values, device=gpu or "cpu")


def read_indices(name: str, what: str, values: Operand) -> Tensor:
    """As integers, left in place. Bools count as 0 and 1, and Python's floats must be whole."""
    x = left_in_place(values)
    if x.dtype.kind == "f" and not hasattr(values, "dtype") and not x.is_cuda:
        whole = cast(x, np.int64)
        if (whole == x).all():
            return whole
    if x.dtype.kind not in "biu" and x.size > 0:
        raise _core.NotSupportedError(f"{name}: the {what} must be integers, not {x.dtype}")
    return x if x.dtype.kind in "iu" else cast(x, np.int64)


def read_mask(name: str, mask: Operand, data: Tensor) -> Tensor:
    """As bools on the data's device."""
    return cast(setting(name, mask, data), bool).to(data.device)


def read_values(name: str, values: Operand, target: Tensor) -> Tensor:
    """In the dtype and on the device of the tensor that they will be written to."""
    if isinstance(values, Tensor):
        return setting(name, values, target).to(target.device, target.dtype)
    if is_number(values):  # an assignment, which needs no upload
        number = _core.empty((), target.dtype, device=target.device)
        number[...] = values
        return number
    return _core.asarray(values, target.dtype, device=target.device)


def read_mode(name: str, mode: Any) -> Mode:
    if mode is None:
        return "raise"
    if type(mode) is int and 0 <= mode < len(_MODES):
        return _MODES[mode]
    if not isinstance(mode, str) or mode not in _MODES:
        raise ValueError(f"{name}: the mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    return mode


def into_range(name: str, indices: Tensor, length: int, mode: Mode) -> Tensor:
    """Indices from 0 to `length` - 1, as int64. The mode "raise" refuses negative ones too."""
    indices = cast(indices, np.int64)
    if mode == "wrap":
        return indices % length
    if mode == "raise":
        error = ValueError(f"{name}: an index is out of bounds for a size of {length}")
        require((indices >= 0) & (indices < length), error)
    return indices.clip(0, length - 1)


def cycled(values: Tensor, shape: Sequence[int]) -> Tensor:
    """The values in C order, over and over until they fill the shape. It may be a view."""
    line, count = values.reshape(-1), math.prod(shape)
    if len(line) == 1:
        return _core.broadcast_to(line.reshape(()), shape)
    if len(line) < count:
        line = _core.broadcast_to(line, (-(-count // len(line)), len(line))).reshape(-1)
    return line[:count].reshape(shape)


@contextmanager
def flattened(target: Tensor) -> Iterator[Tensor]:
    """A vector of the target's elements in C order, writes to which reach the target."""
    flat = target.reshape(-1)
    yield flat
    target[...] = flat.reshape(target.shape)  # nothing to do, unless reshaping had to copy
