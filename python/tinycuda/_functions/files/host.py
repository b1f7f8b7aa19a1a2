"""Between tensors and the NumPy arrays that files and text are made from."""

import os
from typing import IO, Any, TypeAlias

import numpy as np

from tinycuda import _core
from tinycuda._common.typing import DeviceLike
from tinycuda._core import Device, Tensor

File: TypeAlias = str | bytes | os.PathLike[str] | IO[Any]


def stays_numpys(value: object) -> bool:
    """Whether this is an array of text, dates, records, objects or whatever else tensors lack."""
    if not isinstance(value, np.ndarray):
        return False
    try:
        _core.result_type(value.dtype.newbyteorder("="))
    except TypeError:
        return True
    return False


def without_upload(name: str, value: Any) -> Tensor:
    """A tensor stays where it is, and anything else becomes one on the CPU."""
    if isinstance(value, list | tuple) and any(isinstance(item, Tensor) for item in value):
        return _core.asarray(value)
    return _core._on_host(name, value)


def storable(name: str, value: Any) -> Any:
    """A tensor if `value` is numeric, and otherwise NumPy's array of it."""
    if stays_numpys(value):
        return value
    try:
        return without_upload(name, value)
    except TypeError:
        return np.asarray(value)


def on_host(name: str, value: Any) -> Any:
    """NumPy's array of a value. Objects are taken only in one that is made already."""
    if isinstance(value, np.ndarray):
        return value
    array = np.asarray(storable(name, value))
    if array.ndim == 0 and array.dtype.hasobject:
        raise TypeError(f"{name}: expected an array, not {type(value).__name__}")
    return array


def destination(name: str, device: DeviceLike | None, like: object = None) -> Device:
    if like is not None and not isinstance(like, Tensor | np.ndarray):
        raise TypeError(f"{name}: like must be a tensor, not {type(like).__name__}")
    if device is not None:
        return Device(device)
    return like.device if isinstance(like, Tensor) else _core.get_default_device()


def uploaded(value: Any, device: Device) -> Any:
    """A tensor, if one can hold what was read."""
    if type(value) is not np.ndarray or stays_numpys(value):
        return value
    return _core.tensor(value, device=device)
