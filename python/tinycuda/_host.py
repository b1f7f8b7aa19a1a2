"""What the extension calls back into: NumPy's work for the CPU, and rare paths."""

import contextvars
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._core import Device, Tensor
from tinycuda._functions.indexing import nonzero as nonzero  # where(condition)
from tinycuda._interop import numpy_ufuncs, sharing
from tinycuda._runtime.host_memory import making_room
from tinycuda._runtime.toolkit import library_paths as library_paths

# NumPy keeps its error state in a context variable. Calls run in a copy of this context give no
# floating-point warnings, at a fraction of the cost of np.errstate.
_quiet_context = contextvars.Context()
_quiet_context.run(np.seterr, all="ignore")
copy_quiet_context = _quiet_context.copy

borrow = sharing.borrow
call_ufunc = numpy_ufuncs.call_ufunc

matmul = np.matmul
half_matmul = making_room(functools.partial(np.matmul, dtype=np.float32, casting="unsafe"))


@making_room
def multiply_and_add(a: Any, b: Any, out: Any, bias: Any) -> None:
    with np.errstate(all="ignore"):
        product = half_matmul(a, b) if out.itemsize == 2 else matmul(a, b, out)
        np.add(product, bias, out, dtype=product.dtype, casting="unsafe")


@making_room
def to_ndarray(obj: object, dtype: Any, copy: bool | None) -> np.ndarray[Any, Any]:
    with np.errstate(all="ignore"):
        return np.asarray(obj, dtype=dtype, copy=copy)


def _leaves(nested: object) -> Iterator[Any]:
    if isinstance(nested, list | tuple):
        for item in nested:
            yield from _leaves(item)
    else:
        yield nested


def stack_nested(nested: object, dtype: np.dtype[Any] | None, device: Device | None) -> Tensor:
    """asarray for nested lists that hold tensors, whose values never leave their device."""
    leaves = list(_leaves(nested))
    if dtype is None:
        dtype = _core.result_type(
            *{(x if isinstance(x, Tensor) else np.asarray(x)).dtype for x in leaves}
        )
    if device is None:
        tensors = [x for x in leaves if isinstance(x, Tensor)]
        devices = {x.device for x in tensors if x.is_cuda or x.ndim > 0} or {tensors[0].device}
        if len(devices) > 1:
            names = " and ".join(sorted(map(str, devices)))
            raise ValueError(f"asarray: the tensors are on {names}; choose one with device=")
        (device,) = devices

    def build(item: object) -> Tensor:
        if not isinstance(item, list | tuple) or not item:
            return _core.asarray(item, dtype, device=device)
        parts = [build(part) for part in item]
        for part in parts:
            if part.shape != parts[0].shape:
                raise ValueError(
                    f"asarray: ragged sequence, with shapes {parts[0].shape} and {part.shape}"
                )
        return _core.concat([_core.expand_dims(part) for part in parts])

    return build(nested)


def round_to_decimals(x: Tensor, decimals: int, out: Tensor | None) -> Tensor:
    """Scale, round and scale back, in the steps that give NumPy's values."""
    if x.dtype.kind == "b":
        raise TypeError(f"round: cannot round bool to {decimals} decimals; cast it first")
    if x.dtype.kind == "c":
        result = _core.empty_like(x)
        result.real = round_to_decimals(x.real, decimals, None)
        result.imag = round_to_decimals(x.imag, decimals, None)
    elif x.dtype.kind in "iu" and decimals > 0:
        result = x
    else:
        scale = float(f"1e{abs(decimals)}")
        rounded = (x * scale).round() / scale if decimals > 0 else (x / scale).round() * scale
        result = rounded.astype(x.dtype, copy=False)
    return _core.positive(result, out)
