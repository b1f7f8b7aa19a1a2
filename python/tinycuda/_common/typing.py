"""The kinds of argument that annotations speak of."""

from collections.abc import Sequence
from types import EllipsisType
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from tinycuda._core import Device, Tensor

__all__ = ["Axes", "DTypeLike", "DeviceLike", "GpuLike", "Index", "Operand", "Scalar", "Shape"]

Scalar: TypeAlias = complex | np.generic
Operand: TypeAlias = Tensor | Scalar | np.ndarray[Any, Any] | Sequence[Any]
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
DeviceLike: TypeAlias = Device | str
GpuLike: TypeAlias = Device | str | int
_IndexEntry: TypeAlias = (
    SupportsIndex | slice | EllipsisType | Tensor | np.ndarray[Any, Any] | Sequence[Any] | None
)
Index: TypeAlias = _IndexEntry | tuple[_IndexEntry, ...]
