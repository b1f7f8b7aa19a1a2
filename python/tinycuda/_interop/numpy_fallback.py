"""Leaving a call to NumPy, where we have nothing of that meaning."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tinycuda._core import NotSupportedError, Tensor


def _tensors_in(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _tensors_in(item)


def first_on_gpu(arguments: object) -> Tensor | None:
    return next((x for x in _tensors_in(arguments) if x.is_cuda), None)


def refuse_gpu(name: str, arguments: object, cause: str | None) -> None:
    """The work of a CUDA tensor never moves to the CPU unasked."""
    if (x := first_on_gpu(arguments)) is not None:
        reason = f" ({cause})" if cause else ""
        raise NotSupportedError(
            f"this call of NumPy's {name} cannot run on {x.device}{reason}; "
            "move the tensor with .cpu() first"
        ) from None


def _as_arrays(value: Any) -> Any:
    if isinstance(value, Tensor):
        return np.asarray(value)
    if next(_tensors_in(value), None) is None:
        return value
    return (list if isinstance(value, list) else tuple)(map(_as_arrays, value))


def call_in_numpy(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    return function(*_as_arrays(args), **{key: _as_arrays(x) for key, x in kwargs.items()})
