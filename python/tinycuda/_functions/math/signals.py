"""The window functions of signal processing, and `sinc` and `i0`, which filters are made from."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import cast, check_real, deliver, inexact_dtype, setting
from tinycuda._common.typing import DeviceLike, Operand, Scalar
from tinycuda._core import Tensor
from tinycuda._functions.creation.ranges import _number, arange
from tinycuda._functions.math.operands import read_data
from tinycuda._functions.polynomials.series import horner

__all__ = ["bartlett", "blackman", "hamming", "hanning", "i0", "kaiser", "sinc"]

# From here on, the smallest term of i0's asymptotic series, about exp(-2 x), is below rounding.
_ASYMPTOTIC_FROM = {np.dtype(np.float32): 10.0, np.dtype(np.float64): 20.0}
_OVERFLOWED = 1000.0  # i0 of this is infinite in any dtype


def _in_floats(name: str, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Integers count as float64, and half types round once."""
    result = function(cast(x, inexact_dtype(x.dtype)))
    return deliver(name, result if x.dtype.kind in "biu" else cast(result, x.dtype), None)


def _sinc(x: Tensor) -> Tensor:
    angle = math.pi * x
    # Near zero the quotient's gradient would be all rounding error.
    is_small = abs(angle) < float(np.finfo(x.dtype).eps) ** 0.25
    divisor = _core.where(is_small, 1, angle)
    return _core.where(is_small, 1 - angle * angle / 6, _core.sin(divisor) / divisor)


def sinc(x: Operand) -> Tensor:
    """sin(pi x) / (pi x), which is 1 at zero. Integers give float64."""
    return _in_floats("sinc", _sinc, read_data("sinc", x))


def _series(ratio: Callable[[int], float], largest: float, eps: float) -> list[float]:
    """The coefficients that matter for arguments up to `largest`, from each one's ratio."""
    coefficients, term, total = [1.0], 1.0, 1.0
    while term > total * eps / 8:
        factor = ratio(len(coefficients))
        coefficients.append(coefficients[-1] * factor)
        term *= factor * largest
        total += term
    return coefficients


@cache
def _bessel_series(dtype: np.dtype[Any]) -> tuple[Sequence[float], Sequence[float]]:
    """i0 in powers of x**2, and i0 * sqrt(2 pi x) / exp(x) in powers of 1 / x."""
    border, eps = _ASYMPTOTIC_FROM[dtype], float(np.finfo(dtype).eps)
    return (
        _series(lambda k: 1 / k**2, border**2 / 4, eps),
        _series(lambda k: (2 * k - 1) ** 2 / (8 * k), 1 / border, eps),
    )


def _i0(x: Tensor) -> Tensor:
    border, (power_series, asymptotic_series) = _ASYMPTOTIC_FROM[x.dtype], _bessel_series(x.dtype)
    size = abs(x)
    near = horner(power_series, _core.square(size.clip(None, border) / 2))
    large = size.clip(border, _OVERFLOWED)
    root = _core.exp(large / 2)  # exp itself overflows before i0 does
    far = root * (horner(asymptotic_series, 1 / large) / _core.sqrt(2 * math.pi * large)) * root
    return _core.where(size <= border, near, far)


def i0(x: Operand) -> Tensor:
    """The modified Bessel function of the first kind and order 0. Integers give float64."""
    values = read_data("i0", x)
    check_real("i0", values)
    return _core.asarray(_in_floats("i0", _i0, values), device=values.device)  # never a scalar


def _window(
    name: str, points: Scalar | Tensor, device: DeviceLike | None, shape: Callable[[Tensor], Tensor]
) -> Tensor:
    """`shape` gives the window at positions from -1 to 1."""
    number = _number(name, points)
    if isinstance(number, complex | np.complexfloating):
        raise TypeError(f"{name}: the number of points must be real, not {number}")
    count = float(number)
    if count <= 1:
        return _core.ones(int(count == 1), np.float64, device=device)
    return shape(arange(1 - count, count, 2, device=device) / (count - 1))


def bartlett(M: Scalar | Tensor, *, device: DeviceLike | None = None) -> Tensor:
    """The triangular window of M points, with zeros at its ends."""
    return _window("bartlett", M, device, lambda t: 1 - abs(t))


def blackman(M: Scalar | Tensor, *, device: DeviceLike | None = None) -> Tensor:
    """The Blackman window of M points, a sum of three cosines."""

    def shape(t: Tensor) -> Tensor:
        return 0.42 + 0.5 * _core.cos(math.pi * t) + 0.08 * _core.cos(2 * math.pi * t)

    return _window("blackman", M, device, shape)


def hamming(M: Scalar | Tensor, *, device: DeviceLike | None = None) -> Tensor:
    """The Hamming window of M points, a raised cosine with 0.08 at its ends."""
    return _window("hamming", M, device, lambda t: 0.54 + 0.46 * _core.cos(math.pi * t))


def hanning(M: Scalar | Tensor, *, device: DeviceLike | None = None) -> Tensor:
    """The Hann window of M points, a raised cosine with zeros at its ends."""
    return _window("hanning", M, device, lambda t: 0.5 + 0.5 * _core.cos(math.pi * t))


def kaiser(M: Scalar | Tensor, beta: Operand, *, device: DeviceLike | None = None) -> Tensor:
    """The Kaiser window of M points. It is flat for a `beta` of 0, and narrows as that grows."""
    if device is None and isinstance(beta, Tensor) and beta.is_cuda:
        device = beta.device
    narrowness = setting("kaiser", beta, _core.empty(0, device=device))
    check_real("kaiser", narrowness)
    if narrowness.ndim:
        raise ValueError(f"kaiser: beta must be a scalar, not of shape {narrowness.shape}")
    narrowness = cast(narrowness, np.float64)
    return _window(
        "kaiser", M, device, lambda t: _i0(narrowness * _core.sqrt(1 - t * t)) / _i0(narrowness)
    )
