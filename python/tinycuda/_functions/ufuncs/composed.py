"""NumPy's ufuncs that are a few operators each. They fuse like any other chain."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import cast, widened
from tinycuda._core import Tensor, ufunc
from tinycuda._functions.ufuncs.calling import operand_tensors
from tinycuda._functions.ufuncs.loops import cast_for_loop

__all__ = [
    "bitwise_count",
    "deg2rad",
    "divmod",
    "fabs",
    "float_power",
    "frexp",
    "heaviside",
    "lcm",
    "ldexp",
    "logaddexp2",
    "modf",
    "rad2deg",
    "rint",
    "spacing",
]


def _composed(body: Callable[..., Any]) -> ufunc:
    """The body gets tensors on one device, in the dtypes of NumPy's loop."""
    name = body.__name__
    nin, nout = body.__code__.co_argcount, getattr(np, name).nout

    def plain_call(*inputs: Any) -> Any:
        tensors = operand_tensors(name, inputs)
        result = body(*cast_for_loop(made, inputs, tensors, [None] * nout))
        return _core._as_scalar(result) if nout == 1 else tuple(map(_core._as_scalar, result))

    made: ufunc = _core._compose_ufunc(name, body.__doc__, nin, nout, plain_call)
    return made


def _scaled(x: Tensor, top: float, bottom: float) -> Tensor:
    wide = widened(x)  # the factor itself would lose too much in a half type
    return cast(wide * (wide.dtype.type(top) / wide.dtype.type(bottom)), x.dtype)


@_composed
def deg2rad(x: Tensor) -> Tensor:
    """Convert angles from degrees to radians."""
    return _scaled(x, math.pi, 180)


@_composed
def rad2deg(x: Tensor) -> Tensor:
    """Convert angles from radians to degrees."""
    return _scaled(x, 180, math.pi)


@_composed
def fabs(x: Tensor) -> Tensor:
    """Return the absolute value of real numbers, as floats."""
    return _core.abs(x)


@_composed
def rint(x: Tensor) -> Tensor:
    """Round to the nearest integer, as a float; halves go to the even one."""
    return _core.round(x)


@_composed
def float_power(a: Tensor, b: Tensor) -> Tensor:
    """Return `x1 ** x2`, computed in float64 or complex128."""
    return _core.pow(a, b)


@_composed
def heaviside(x: Tensor, at_zero: Tensor) -> Tensor:
    """Return the step function: 0 for negative x1, x2 at zero, and 1 for positive x1."""
    return _core.where(x == 0, at_zero, _core.relu(_core.sign(x)))


@_composed
def lcm(a: Tensor, b: Tensor) -> Tensor:
    """Return the least common multiple of `abs(x1)` and `abs(x2)`."""
    divisor = _core.gcd(a, b)
    return abs(a // divisor) * abs(b)


@_composed
def logaddexp2(x1: Tensor, x2: Tensor) -> Tensor:
    """Return `log2(2**x1 + 2**x2)`, without overflow."""
    a, b = widened(x1), widened(x2)
    gap = _core.where(a == b, 0, abs(a - b))  # equal infinities have no difference
    rise = _core.where(a == b, 1, _core.log1p(_core.exp2(-gap)) / math.log(2))
    return cast(_core.maximum(a, b) + rise, x1.dtype)


@_composed
def divmod(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Return the quotient and the remainder, `(x1 // x2, x1 % x2)`."""
    return a // b, a % b


@_composed
def modf(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return the fractional and the whole part, both with the sign of x."""
    whole = _core.trunc(x)
    rest = _core.where(_core.isinf(x), 0, x - whole)
    # copysign alone would lose the gradient at whole numbers.
    return _core.where((rest == 0) & _core.signbit(x), -(0 - rest), rest), whole


@_composed
def spacing(x: Tensor) -> Tensor:
    """Return the step from x to the next number away from zero; for float16, upwards."""
    infinity = x.dtype.type(math.inf)
    towards = infinity if x.dtype == np.float16 else _core.where(x < 0, -infinity, infinity)
    return _core.where(_core.isinf(x), math.nan, _core.nextafter(x, towards) - x)


def _times_power_of_two(x: Tensor, exponent: Tensor) -> Tensor:
    """For float64. Of the three factors only the last can round, or else the result is zero."""
    exponent = _core.clip(exponent, -2200, 2200)
    last = _core.clip(exponent, -1022, 1023)
    middle = _core.clip(exponent - last, -1022, 1023)
    return x * _core.exp2(exponent - last - middle) * _core.exp2(middle) * _core.exp2(last)


@_composed
def ldexp(x: Tensor, exponent: Tensor) -> Tensor:
    """Return `x1 * 2**x2`, for integers x2."""
    wide, power = cast(x, np.float64), cast(exponent, np.float64)
    if x.dtype == np.float64:
        return _times_power_of_two(wide, power)
    # Within these limits the product is exact, and they span a narrower dtype's whole range.
    return cast(wide * _core.exp2(_core.clip(power, -400, 400)), x.dtype)


@_composed
def frexp(x: Tensor) -> tuple[Tensor, Tensor]:
    """Split x into a mantissa in [0.5, 1) and an exponent: `x = mantissa * 2**exponent`."""
    wide = cast(x, np.float64)
    is_regular = _core.isfinite(wide) & (wide != 0)
    # The logarithm may round across a whole number, so this can be off by one.
    guess = _core.where(
        is_regular, _core.floor(_core.log2(_core.where(is_regular, abs(wide), 1))) + 1, 0
    )
    size = abs(_times_power_of_two(wide, -guess))
    exponent = guess + (is_regular & (size >= 1)) - (is_regular & (size < 0.5))
    return cast(_times_power_of_two(wide, -exponent), x.dtype), cast(exponent, np.int32)


@_composed
def bitwise_count(x: Tensor) -> Tensor:
    """Return the number of set bits in abs(x), as uint8."""
    bits = cast(abs(x), f"u{x.itemsize}")
    ones = (1 << 8 * x.itemsize) - 1
    bits = bits - (bits >> 1 & ones // 3)  # counts for each two bits, then four, then eight
    bits = (bits & ones // 5) + (bits >> 2 & ones // 5)
    bits = bits + (bits >> 4) & ones // 17
    return cast(bits * (ones // 255) >> 8 * (x.itemsize - 1), np.uint8)
