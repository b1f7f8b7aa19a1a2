"""NumPy's order in memory, for results that tinycuda lays out as is quickest.

A script sees it wherever `reshape` or `ravel` gives a view of one and a copy of the other.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from tinycuda import _core
from tinycuda._core import Tensor

Function: TypeAlias = Callable[..., Any]


def _axis_order(x: Any) -> list[int]:
    """From the slowest axis to the quickest."""
    strides = x.strides
    return sorted(range(x.ndim), key=lambda axis: -abs(strides[axis]))


def _inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _in_order(result: Tensor, order: Sequence[int]) -> Tensor:
    return _core.ascontiguousarray(result.transpose(order)).transpose(_inverse(order))


def _has_choice(result: Any, *arguments: Any) -> bool:
    return (
        isinstance(result, Tensor) and result.ndim > 1 and all(result is not x for x in arguments)
    )


def in_c_order(twin: Function, /, *args: Any, **kwargs: Any) -> Any:
    result = twin(*args, **kwargs)
    has_choice = _has_choice(result, *args, *kwargs.values())
    return _core.ascontiguousarray(result) if has_choice else result


def like_input(twin: Function, /, a: Any, *args: Any, **kwargs: Any) -> Any:
    result = twin(a, *args, **kwargs)
    if not _has_choice(result, *args, *kwargs.values()):
        return result
    return _in_order(result, _axis_order(a) if isinstance(a, Tensor) else range(result.ndim))


def _miniature(x: Any) -> Any:
    if not isinstance(x, Tensor):
        return np.zeros([min(extent, 2) for extent in np.shape(x)])
    order = _axis_order(x)
    return np.zeros([min(x.shape[axis], 2) for axis in order]).transpose(_inverse(order))


def as_joined(name: str, twin: Function, /, arrays: Any, *args: Any, **kwargs: Any) -> Any:
    """NumPy's rule for inputs in other orders is intricate, so it joins miniatures of them."""
    result = twin(arrays, *args, **kwargs)
    if not _has_choice(result, *args, *kwargs.values()) or all(
        not isinstance(x, Tensor) or x.ndim < 2 or x.flags.c_contiguous
        for x in ([arrays] if isinstance(arrays, Tensor) else arrays)
    ):
        return result
    axis = args[:1] or ([kwargs["axis"]] if "axis" in kwargs else [])
    model = getattr(np, name)([_miniature(x) for x in arrays], *axis)
    return _in_order(result, _axis_order(model))
