"""The inputs of `asarray` that the extension does not read itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._core import Device, Tensor
from tinycuda._runtime.host_memory import making_room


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
