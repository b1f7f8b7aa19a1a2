"""The checks, casts and `out` handling that the composed functions share."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from tinycuda import _core
from tinycuda._common.arguments import read_integers
from tinycuda._common.typing import Axes, DTypeLike, Operand
from tinycuda._core import Tensor

Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]

MAX_DIMS = _core._MAX_DIMS
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_COMPLEX: dict[np.dtype[Any], np.dtype[Any]] = {
    _FLOAT32: np.dtype(np.complex64),
    _FLOAT64: np.dtype(np.complex128),
}
_PARTS = {whole: part for part, whole in _COMPLEX.items()}
_KIND_ORDER = "buifc"


def setting(name: str, value: Operand, data: Tensor) -> Tensor:
    """A small argument, such as a list of bins. It stays on the host, to be checked there."""
    if isinstance(value, list | tuple) and any(isinstance(item, Tensor) for item in value):
        value = _core.asarray(value)
    result = _core._on_host(name, value)
    if result.is_cuda and result.device != data.device:
        raise ValueError(
            f"{name}: the tensors are on different devices, {data.device} and {result.device}; "
            "move one with .cuda(), .cpu() or .to(device)"
        )
    return result


def axes_of(name: str, axis: Axes | None, ndim: int) -> tuple[int, ...]:
    """Distinct axes counted from the front. None stands for all."""
    if axis is None:
        return tuple(range(ndim))
    return tuple(normalize_axis_tuple(read_integers(name, "axis", axis), ndim, name))


def kind(dtype: np.dtype[Any]) -> str:
    """NumPy's letter, but "f" for all of ml_dtypes' floats."""
    return "f" if dtype.kind == "V" else dtype.kind


def is_float8(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize == 1 and dtype.kind in "Vf"


def working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Half types work in float32, and round once."""
    if is_float8(dtype):
        raise _core.NotSupportedError(
            f"arithmetic is not supported for {dtype}; cast with astype first"
        )
    return _FLOAT32 if dtype.itemsize == 2 and kind(dtype) == "f" else dtype


def inexact_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """What factorisations and transforms compute in: integers count as float64."""
    return _FLOAT64 if dtype.kind in "biu" else working_dtype(dtype)


def real_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return _PARTS.get(dtype, dtype)


def complex_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return _COMPLEX.get(inexact_dtype(dtype), dtype)


def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    return x.astype(dtype, copy=False)


def widened(x: Tensor) -> Tensor:
    return cast(x, working_dtype(x.dtype))


def check_cast(name: str, source: np.dtype[Any], target: np.dtype[Any], casting: Any) -> None:
    if casting == "safe":
        allowed = _core.result_type(source, target) == target
    elif casting == "same_kind":
        allowed = _KIND_ORDER.index(kind(source)) <= _KIND_ORDER.index(kind(target))
    else:
        allowed = np.can_cast(source, target, casting)
    if not allowed:
        raise TypeError(f"{name}: cannot cast {source} to {target} with casting rule {casting!r}")


def check_computes(name: str, *values: Tensor) -> None:
    for x in values:
        if is_float8(x.dtype):
            raise _core.NotSupportedError(
                f"{name} is not supported for {x.dtype}; cast with astype first"
            )


def check_real(name: str, *values: Tensor) -> None:
    check_computes(name, *values)
    for x in values:
        if x.dtype.kind == "c":
            raise _core.NotSupportedError(f"{name}: needs real values, not {x.dtype}")


def require(condition: Tensor, error: Exception) -> None:
    """Raise `error` unless the condition holds everywhere.

    A GPU is not waited for. There, its next wait raises ValueError instead.
    """
    if condition.is_cuda:
        _core._fault_if_any(~condition)
    elif not condition.all():
        try:
            raise error
        finally:
            del error  # or its traceback would keep the callers' tensors in a cycle


def check_out(name: str, out: object) -> None:
    if out is not None and not isinstance(out, Tensor):
        raise _core.NotSupportedError(f"{name}: out must be a tensor, not {type(out).__name__}")


def deliver(name: str, result: Tensor, out: Tensor | None, casting: str = "same_kind") -> Tensor:
    """The result, written to `out` if there is one."""
    if out is None:
        return _core._as_scalar(result)
    check_out(name, out)
    if out.device != result.device:
        raise ValueError(f"{name}: out is on {out.device}, but the result on {result.device}")
    if out.shape != result.shape:
        raise ValueError(
            f"{name}: out has shape {out.shape}, but the result has shape {result.shape}"
        )
    try:
        check_cast(name, result.dtype, out.dtype, casting)
    except TypeError as error:  # some of NumPy's functions cast to `out` by any rule
        raise _core.NotSupportedError(error) from None
    out[...] = result
    return out
