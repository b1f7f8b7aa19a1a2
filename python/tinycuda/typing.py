"""Annotations, under the names of numpy.typing. `NDArray[float32]` stands for a Tensor."""

from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from tinycuda._common.typing import DTypeLike, Operand as ArrayLike
from tinycuda._core import Tensor

__all__ = ["ArrayLike", "DTypeLike", "NDArray"]

_Scalar = TypeVar("_Scalar")

if TYPE_CHECKING:
    from typing_extensions import TypeAliasType

    NDArray = TypeAliasType("NDArray", Tensor, type_params=(_Scalar,))
else:
    NDArray = Tensor[tuple[Any, ...], np.dtype[_Scalar]]
