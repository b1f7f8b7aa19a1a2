"""Functions that are a few operators each, and fuse like any other chain."""

import math

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_tensor
from tinycuda._common.composing import check_computes
from tinycuda._common.typing import Axes, Operand
from tinycuda._core import Tensor

__all__ = ["angle", "count_nonzero", "deg2rad", "fabs", "fix", "rad2deg", "rint"]


def _as_float(name: str, x: Operand) -> Tensor:
    """Integers become the smallest float that holds them, as they do in `sin`."""
    x = read_tensor(name, x)
    check_computes(name, x)
    if x.dtype.kind == "c":
        raise TypeError(f"{name} is not supported for {x.dtype}; cast with astype first")
    return x.astype(_core.result_type(x, np.float16)) if x.dtype.kind in "biu" else x


def _scaled_angle(name: str, x: Operand, top: float, bottom: float, out: Tensor | None) -> Tensor:
    x = _as_float(name, x)
    if x.itemsize > 2:
        return _core.multiply(x, x.dtype.type(top) / x.dtype.type(bottom), out)
    # The factor itself would lose too much in a half type.
    scaled = _scaled_angle(name, x.astype(np.float32), top, bottom, None).astype(x.dtype)
    return scaled if out is None else _core.positive(scaled, out)


def deg2rad(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Degrees as radians."""
    return _scaled_angle("deg2rad", x, math.pi, 180, out)


def rad2deg(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Radians as degrees."""
    return _scaled_angle("rad2deg", x, 180, math.pi, out)


def fabs(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Absolute value of real numbers, as floats."""
    return _core.abs(_as_float("fabs", x), out)


def rint(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Nearest integer, as a float; halves go to the even one."""
    x = read_tensor("rint", x)
    return _core.round(x if x.dtype.kind == "c" else _as_float("rint", x), 0, out)


def angle(z: Operand, deg: bool = False) -> Tensor:
    """The argument of complex numbers, in radians or with `deg` in degrees."""
    z = read_tensor("angle", z)
    radians = _core.atan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / math.pi) if deg else radians


def count_nonzero(a: Operand, axis: Axes | None = None, *, keepdims: bool = False) -> Tensor:
    """How many values over the axes are not zero."""
    x = read_tensor("count_nonzero", a)
    check_computes("count_nonzero", x)
    return x.astype(bool, copy=False).sum(axis, keepdims=keepdims)


def fix(x: Operand, out: Tensor | None = None) -> Tensor:
    """Rounds towards zero, as `trunc` does."""
    return _core.trunc(x, out)
