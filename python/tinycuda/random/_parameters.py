"""Reads a distribution's parameters, and settles the shape and the device of a draw."""

from typing import Any, NamedTuple

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_integers
from tinycuda._common.composing import check_out, check_real, kind
from tinycuda._common.typing import DeviceLike, DTypeLike, Operand, Shape
from tinycuda._core import Device, Tensor
from tinycuda._functions.shapes.manipulation import common_shape
from tinycuda._gradients.tracing import is_traced


class Request(NamedTuple):
    shape: tuple[int, ...]
    device: Device
    # Python's numbers, or tensors that are still where they were, to be checked there.
    parameters: list[Any]


def read_float_dtype(name: str, dtype: DTypeLike | None) -> np.dtype[Any]:
    found = _core.result_type(np.float64 if dtype is None else dtype)
    if kind(found) != "f":
        raise TypeError(f"{name}: needs a real floating dtype, not {found}")
    return found


def read_parameter(name: str, value: Operand) -> Any:
    if isinstance(value, int | float):
        return value
    x = _core._on_host(name, value)
    check_real(name, x)
    return x if x.ndim or x.is_cuda or is_traced(x) else x.item()


def read_device(name: str, device: DeviceLike | None, *given: object) -> Device:
    """Without one, the numbers go where a tensor among the parameters is."""
    tensors = [x for x in given if isinstance(x, Tensor) and (x.ndim or x.is_cuda)]
    if device is None and tensors:
        device = max(tensors, key=lambda x: x.is_cuda).device
    place = _core.empty(0, device=device).device  # with the index that "cuda" stands for
    for x in tensors:
        if x.is_cuda and x.device != place:
            raise ValueError(
                f"{name}: a parameter is on {x.device}, but the numbers are wanted on {place}; "
                "move it with .cuda(), .cpu() or .to(device)"
            )
    return place


def read_size(name: str, size: Shape | None) -> tuple[int, ...]:
    shape = () if size is None else tuple(read_integers(name, "size", size))
    if min(shape, default=0) < 0:
        raise ValueError(f"{name}: negative dimensions are not allowed, but the size is {shape}")
    return shape


def read_request(
    name: str, size: Shape | None, device: DeviceLike | None, *given: Operand
) -> Request:
    parameters = [read_parameter(name, value) for value in given]
    shapes = [x.shape for x in parameters if isinstance(x, Tensor)]
    least = common_shape(name, "parameters", *shapes) if shapes else ()
    shape = least if size is None else read_size(name, size)
    if shapes and common_shape(name, "the parameters and the size", least, shape) != shape:
        raise ValueError(f"{name}: parameters of shapes {shapes} do not fit the size {shape}")
    return Request(shape, read_device(name, device, *given), parameters)


def together(request: Request) -> list[Any]:
    """The parameters, on one device. That is the host if it can be, where faults raise at once."""
    if not any(isinstance(x, Tensor) and x.is_cuda for x in request.parameters):
        return request.parameters
    return [x.to(request.device) if isinstance(x, Tensor) else x for x in request.parameters]


def check_choice(name: str, what: str, value: object, *choices: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}: {what} must be one of {choices}, not {value!r}")


def settle_with_out(
    name: str,
    out: Tensor | None,
    size: Shape | None,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
) -> tuple[Shape | None, DTypeLike | None, DeviceLike | None]:
    """`out` supplies those of the three that are not given."""
    check_out(name, out)
    if out is None:
        return size, dtype, device
    return (
        out.shape if size is None else size,
        out.dtype if dtype is None else dtype,
        out.device if device is None else device,
    )


def as_asked(values: Tensor, size: Shape | None) -> Tensor:
    """Without a size a single draw is a scalar, and with the size () a 0-d array."""
    return _core._as_scalar(values) if size is None else _core.asarray(values, copy=False)
