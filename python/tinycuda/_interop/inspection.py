"""How other libraries find this namespace, and what they may ask about it."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.methods import add_methods
from tinycuda._common.typing import DeviceLike
from tinycuda._core import Device, Tensor
from tinycuda._functions.tensor.dtypes import isdtype

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_STANDARD_DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float32", "float64", "complex64", "complex128"),
)


def array_namespace(self: Tensor, /, *, api_version: str | None = None) -> ModuleType:
    """The module tinycuda, which serves every version of the Array API standard."""
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(
            f"__array_namespace__: version {api_version!r} is not one of {', '.join(API_VERSIONS)}"
        )
    return sys.modules["tinycuda"]


def _check_device(device: DeviceLike | None) -> None:
    if device is not None:
        Device(device)


class __array_namespace_info__:
    """The Array API's description of this library. Every device has the same dtypes."""

    def capabilities(self) -> dict[str, bool | int]:
        """Which of the standard's optional features exist."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 16}

    def default_device(self) -> Device:
        """Where new tensors go."""
        return _core.get_default_device()

    def devices(self) -> tuple[Device, ...]:
        """The CPU and every usable GPU."""
        return (Device("cpu"), *(Device(f"cuda:{i}") for i in range(_core._gpu_count())))

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, np.dtype[Any]]:
        """The dtypes that Python numbers and indices become."""
        _check_device(device)
        return {
            "real floating": np.dtype(np.float64),
            "complex floating": np.dtype(np.complex128),
            "integral": np.dtype(np.int64),
            "indexing": np.dtype(np.int64),
        }

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, np.dtype[Any]]:
        """The standard's dtypes of a kind, by name. It does not count the half types."""
        _check_device(device)
        dtypes = map(np.dtype, _STANDARD_DTYPES)
        return {dtype.name: dtype for dtype in dtypes if kind is None or isdtype(dtype, kind)}


add_methods(__array_namespace__=array_namespace)
