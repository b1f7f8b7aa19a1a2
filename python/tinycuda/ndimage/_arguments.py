"""Reads the arguments that the functions of ndimage share, with SciPy's types of error."""

import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_tensors
from tinycuda._common.composing import axes_of, cast, kind
from tinycuda._common.typing import Axes, DTypeLike, Operand
from tinycuda._core import Tensor
from tinycuda._scipy.dispatch import device_of, on_host

_T = TypeVar("_T")

Array: TypeAlias = np.ndarray[Any, Any]
DType: TypeAlias = np.dtype[Any]
Output: TypeAlias = Tensor | DTypeLike | None
PerAxis: TypeAlias = _T | Sequence[_T]

FLOAT32, FLOAT64, BOOL = np.dtype(np.float32), np.dtype(np.float64), np.dtype(bool)

# As Mode of cuda/templates/ndimage/boundaries.cuh counts.
MODES = ("reflect", "mirror", "nearest", "grid-wrap", "grid-constant", "wrap", "constant")
REFLECT, MIRROR, NEAREST, GRID_WRAP, GRID_CONSTANT, WRAP, CONSTANT = range(len(MODES))
_CODES = {name: code for code, name in enumerate(MODES)} | {"grid-mirror": REFLECT}


def read_mode(mode: Any) -> int:
    if not isinstance(mode, str) and np.iterable(mode):
        raise RuntimeError("A sequence of modes is not supported here; give one for all axes")
    if mode not in _CODES:
        raise RuntimeError(f"boundary mode not supported: {mode!r}; use one of {', '.join(_CODES)}")
    return _CODES[mode]


def read_filter_mode(mode: Any) -> int:
    """A filter stays on the grid, where "wrap" and "constant" are what their twins are."""
    code = read_mode(mode)
    return code if code < WRAP else code - WRAP + GRID_WRAP


def _check_dtype(dtype: DType) -> None:
    if kind(dtype) not in "biufc" or (kind(dtype) == "f" and dtype.itemsize < 4):
        raise RuntimeError(f"array type {dtype} not supported; cast it to float32")


def read_image(name: str, image: Operand, *others: Any) -> Tensor:
    """One that is no tensor goes to where the other arguments are."""
    if not isinstance(image, Tensor):
        image = _core.asarray(image, device=device_of(image, *others))
    elif not image.is_cuda:
        image = read_tensors(name, image, *(x for x in others if isinstance(x, Tensor)))[0]
    _check_dtype(image.dtype)
    return image


def read_real_image(name: str, image: Operand, *others: Any) -> Tensor:
    x = read_image(name, image, *others)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: Complex type not supported")
    return x


def read_small(value: Any, dtype: DTypeLike | None = None) -> Array:
    """Weights and footprints choose the kernel, so they are read on the host."""
    array = np.asarray(on_host(value), dtype)
    if array.dtype.kind in "OSU":
        raise TypeError(f"expected an array of numbers, not {type(value).__name__}")
    return array


def per_axis(value: Any, count: int) -> list[Any]:
    if type(value) not in (int, float, str, type(None)):
        value = on_host(value)
        if np.iterable(value) and not isinstance(value, str):
            if len(values := list(value)) != count:
                raise RuntimeError(
                    f"sequence argument must have length equal to input rank, {count}: {values}"
                )
            return values
    return [value] * count


def output_dtype(output: Output, x: Tensor, *, is_complex: bool = False) -> DType:
    is_complex = is_complex or x.dtype.kind == "c"
    if output is None:
        return np.promote_types(x.dtype, np.complex64) if is_complex else x.dtype
    if isinstance(output, np.ndarray):
        raise _core.NotSupportedError("output must be a tensor or a dtype, not a NumPy array")
    dtype = output.dtype if isinstance(output, Tensor) else np.dtype(output).newbyteorder("=")
    _check_dtype(dtype)
    if is_complex and dtype.kind != "c":
        if isinstance(output, Tensor | str):
            raise RuntimeError("output must have complex dtype")
        warnings.warn("promoting specified output dtype to complex", stacklevel=4)
        return np.promote_types(dtype, np.complex64)
    if dtype.kind == "c" and not is_complex:
        raise RuntimeError(f"array type {dtype} not supported for the output of a real input")
    return dtype


def deliver(result: Tensor, output: Output, source: Tensor | None = None) -> Tensor:
    """In `output` if that is a tensor, and never the very tensor that was given."""
    if not isinstance(output, Tensor):
        return result.copy() if result is source else result
    if output.shape != result.shape:
        raise RuntimeError(f"output shape not correct: {output.shape} for {result.shape}")
    output[...] = result
    return output


def truncated(x: Tensor, dtype: DType) -> Tensor:
    """The cast of SciPy's filters, in which an integer wraps around."""
    if x.dtype == dtype or dtype.kind == "f":
        return cast(x, dtype)
    if dtype.kind == "b":
        return truncated(x, np.dtype(np.uint8)) != 0
    if x.dtype.kind == "f" and dtype == np.uint64:
        return _core.where(x >= 0, cast(x, dtype), cast(cast(x, np.int64), dtype))
    return cast(cast(x, np.int64) if x.dtype.kind == "f" else x, dtype)


def joined(real: Tensor, imag: Tensor, dtype: DType) -> Tensor:
    z = _core.empty(real.shape, dtype, device=real.device)
    z.real[...], z.imag[...] = real, imag
    return z


def by_parts(
    function: Callable[[Tensor, DType, float], Tensor], x: Tensor, dtype: DType, cval: Any
) -> Tensor:
    """`function(x, dtype, cval)`, for the real and imaginary parts apart if there are both."""
    cval = on_host(cval)
    if x.dtype.kind != "c":
        return function(x, dtype, float(cval))
    part, cval = np.finfo(dtype).dtype, complex(cval)
    return joined(function(x.real, part, cval.real), function(x.imag, part, cval.imag), dtype)


def working_dtype(source: DType, result: DType) -> DType:
    """SciPy always takes float64, at which most GPUs are slow."""
    return FLOAT32 if result == FLOAT32 and np.can_cast(source, FLOAT32) else FLOAT64


def read_size(size: Any) -> int:
    if (size := operator.index(size)) < 1:
        raise RuntimeError(f"incorrect filter size: {size}")
    return int(size)


def box_passes(
    name: str, x: Tensor, axes: Axes | None, size: Any, mode: Any, origin: Any
) -> list[tuple[int, int, Any, Any]]:
    """The axis, size, mode and origin for each side of a box that is longer than one."""
    filtered = axes_of(name, axes, x.ndim)
    sides = zip(filtered, *(per_axis(v, len(filtered)) for v in (size, mode, origin)), strict=True)
    return [(axis, int(n), own, shift) for axis, n, own, shift in sides if n > 1]
