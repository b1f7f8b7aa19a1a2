"""The gradients of the rows of the operator table, and of casts and assignments."""

import cmath
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import cast, widened
from tinycuda._core import Tensor, _special
from tinycuda._gradients.densities import beta_density, f_density, gamma_density, parameter_error
from tinycuda._gradients.levels import this_thread
from tinycuda._gradients.tracing import Rule, spared

_ROOT_PI, _ROOT_TWO_PI = math.sqrt(math.pi), math.sqrt(2 * math.pi)


def _like(g: Tensor, value: Any) -> Tensor:
    """A number alone in a function would become a float64 on the default device."""
    return value if type(value) is Tensor else _core.full((), value, g.dtype, device=g.device)


def zero_absorbing_product(a: Tensor, b: Tensor) -> Tensor:
    """a * b, where zero times an infinity or NaN is zero."""
    if this_thread.levels:  # the product's own rule must not meet them either
        return spared(b == 0, a) * spared(a == 0, b)
    return _core.where((a == 0) | (b == 0), 0, a * b)


def _where_used(g: Tensor, x: Any) -> Any:
    """x, but 0 where the result had no effect, so that an infinity or NaN there spoils nothing."""
    return x if type(x) is not Tensor and cmath.isfinite(x) else spared(g == 0, _like(g, x))


def _scaled(g: Tensor, slope: Any) -> Any:
    return g * _where_used(g, slope)


def _over(g: Tensor, divisor: Tensor) -> Tensor:
    """A zero g passes a NaN, but not a pole."""
    return _core.where((g == 0) & _core.isnan(divisor), 0, g / divisor)


def _power_base(g: Tensor, a: Tensor, b: Any) -> Any:
    if isinstance(b, Tensor):
        return spared((b == 0) | (g == 0) & (b.real >= 1), g * b * a ** (b - 1))
    if b == 0:
        return _core.zeros_like(g)
    if b.real >= 1:
        a = spared(g == 0, a)
    return g * b * (a * a if b == 3 else a if b == 2 else a ** (b - 1))


def _power_exponent(g: Tensor, a: Any, b: Tensor, y: Tensor) -> Tensor:
    a = _like(g, a)
    return spared((a == 0) & (b.real >= 0) | (g == 0), g * y * _core.log(a))


def _is_complex(x: Any) -> bool:
    return type(x) is Tensor and x.dtype.kind == "c"


def conjugate(x: Any) -> Any:
    return _core.conj(x) if _is_complex(x) else x


def _plus_one(a: Tensor) -> Tensor:
    """Unlike a + 1, it keeps an imaginary part of -0, which picks the side of a branch cut."""
    return a - -1


def _cosine_from_sine(a: Tensor) -> Tensor:
    if _is_complex(a):
        return _core.sqrt(-(a - 1)) * _core.sqrt(_plus_one(a))
    return _core.sqrt((1 - a) * (1 + a))


def _turn(g: Tensor, a: Tensor, y: Tensor) -> Tensor | None:
    """Of the sign of a complex number, which follows only the part of a change across it."""
    return (
        _core.where(a == 0, 0, (g - y * y * _core.conj(g)) / (2 * abs(a)))
        if _is_complex(a)
        else None
    )


def _share(g: Tensor, winner: Any, loser: Any) -> Tensor:
    """Equals get half each."""
    return _core.where(winner < loser, 0, _core.where(winner == loser, g / 2, g))


def _log_share(g: Tensor, own: Tensor, other: Any) -> Tensor:
    """Of logaddexp. An impossible term gets nothing, even beside another."""
    lead = spared(own == other, own - other)  # infinities too
    return _core.where(own == -math.inf, 0, _scaled(g, _core.sigmoid(lead)))


def _over_norm(g: Tensor, a: Any, norm: Tensor) -> Tensor:
    return _core.where(norm == 0, 0, g * (a / norm))


def _angle(g: Tensor, a: Any, b: Any) -> Tensor:
    norm = _core.hypot(a, b)
    return _over_norm(g / norm, b, norm)


def _over_argument(y: Tensor, a: Tensor, sign: int, is_scaled: bool = False) -> Tensor:
    """Of J1 (sign -1) or I1. Near zero it is a series, whose derivatives do not cancel."""
    is_near = abs(a) < 0.125
    near = _core.where(is_near, a, 0)
    square, series = near * near * (sign / 4), _core.ones_like(a)
    for k in range(5, 0, -1):
        series = 1 + series * square / (k * (k + 1))
    series = series * _core.exp(-abs(near)) if is_scaled else series
    return _core.where(is_near, series / 2, y / _core.where(is_near, 1, a))


def _erfcx_slope(a: Tensor) -> Tensor:
    """The closed form cancels for a large argument, where the asymptotic series takes over."""
    a = cast(a, np.float64)
    z = 0.5 / _core.square(_core.maximum(a, 99))
    far = z * (1 - 3 * z * (1 - 5 * z * (1 - 7 * z))) * (-2 / _ROOT_PI)
    return _core.where(a > 100, far, 2 * a * _special["erfcx"](a) - 2 / _ROOT_PI)


def _betaln_slope(own: Tensor, other: Any) -> Tensor:
    own = cast(own, np.float64)
    return _special["digamma"](own) - _special["digamma"](own + other)


def _by_parameter(name: str, count: int = 1) -> tuple[Callable[..., Any], ...]:
    def refuse(g: Tensor) -> Tensor:
        raise parameter_error(name)

    return (refuse,) * count


# For each operand, g times the derivative by it; or None, where that is zero. So a rule serves both
# modes: g is the result's gradient, or the operand's tangent. The other
# parameters say what the tape must keep: the operands a, b and c, which may be Python numbers if
# they are not the one in question, and the result y.
# Rules that meet masks and missing values keep a zero g at zero. At a pole, as of log or sqrt at
# zero, they must not: the true gradient of exp(log(x)) is 1 there, and NaN is better than 0.
Partial = Callable[..., Any]
RULES: dict[str, tuple[Partial | None, ...]] = {
    "abs": (lambda g, a: _scaled(g, conjugate(_core.sign(a))),),
    "acos": (lambda g, a: -g / _cosine_from_sine(a),),
    "acosh": (lambda g, a: g / (_core.sqrt(a - 1) * _core.sqrt(_plus_one(a))),),
    "add": (lambda g: g, lambda g: g),
    "asin": (lambda g, a: g / _cosine_from_sine(a),),
    "asinh": (
        lambda g, a: g / (_core.sqrt(_plus_one(a * a)) if _is_complex(a) else _core.hypot(a, 1)),
    ),
    "atan": (lambda g, a: g / (1 + a * a),),
    "atan2": (_angle, lambda g, a, b: -_angle(g, b, a)),
    "atanh": (lambda g, a: g / ((1 - a) * (1 + a)),),
    "cast": (lambda g: g,),
    "cbrt": (lambda g, y: _over(g, 3 * y * y),),
    "ceil": (None,),
    "clip": (
        lambda g, a, b, c: _core.where((a >= b) & (a <= c), g, 0),
        lambda g, a, b, c: _core.where((a < b) & (b <= c), g, 0),
        lambda g, a, b, c: _core.where((a > c) | (b > c), g, 0),
    ),
    "conj": (lambda g: conjugate(g),),
    "copysign": (lambda g, a, y: g * _core.sign(a) * _core.sign(y), None),
    "cos": (lambda g, a: -g * _core.sin(a),),
    "cosh": (lambda g, a: g * _core.sinh(a),),
    "divide": (lambda g, b: g / b, lambda g, a, b: -g * (_where_used(g, a) / b / b)),
    "exp": (lambda g, y: _scaled(g, y),),
    "exp2": (lambda g, y: _scaled(g, y * math.log(2)),),
    "expm1": (lambda g, a: _scaled(g, _core.exp(a)),),
    "floor": (None,),
    "floor_divide": (None, None),
    "fmax": (
        lambda g, a, b: _core.where(_core.isnan(a), 0, _share(g, a, b)),
        lambda g, a, b: _core.where(_core.isnan(b), 0, _share(g, b, a)),
    ),
    "fmin": (
        lambda g, a, b: _core.where(_core.isnan(a), 0, _share(g, b, a)),
        lambda g, a, b: _core.where(_core.isnan(b), 0, _share(g, a, b)),
    ),
    "fmod": (lambda g: g, lambda g, a, b, y: -g * _core.round((a - y) / b)),
    "hypot": (lambda g, a, y: _over_norm(g, a, y), lambda g, b, y: _over_norm(g, b, y)),
    "log": (lambda g, a: _over(g, a),),
    "log10": (lambda g, a: _over(g, a * math.log(10)),),
    "log1p": (lambda g, a: _over(g, 1 + a),),
    "log2": (lambda g, a: _over(g, a * math.log(2)),),
    "logaddexp": (lambda g, a, b: _log_share(g, a, b), lambda g, a, b: _log_share(g, b, a)),
    "maximum": (lambda g, a, b: _share(g, a, b), lambda g, a, b: _share(g, b, a)),
    "minimum": (lambda g, a, b: _share(g, b, a), lambda g, a, b: _share(g, a, b)),
    "multiply": (lambda g, b: _scaled(g, b), lambda g, a: _scaled(g, a)),
    "negative": (lambda g: -g,),
    "nextafter": (lambda g: g, None),
    "positive": (lambda g: g,),
    "pow": (_power_base, _power_exponent),
    "reciprocal": (lambda g, y: -g * y * y,),
    "relu": (lambda g, y: _core.where(y <= 0, 0, g),),
    "remainder": (lambda g: g, lambda g, a, b: -g * (a // b)),
    "round": (None,),
    "sigmoid": (lambda g, y: g * y * (1 - y),),
    "sign": (None,),
    "sin": (lambda g, a: g * _core.cos(a),),
    "sinh": (lambda g, a: g * _core.cosh(a),),
    "sqrt": (lambda g, y: _over(g, 2 * y),),
    "square": (lambda g, a: _scaled(g, 2 * a),),
    "subtract": (lambda g: g, lambda g: -g),
    "tan": (lambda g, y: g * (1 + y * y),),
    "tanh": (lambda g, y: g * (1 - y * y),),
    "trunc": (None,),
    "where": (None, lambda g, a: _core.where(a, g, 0), lambda g, a: _core.where(a, 0, g)),
    "erf": (lambda g, a: g * _core.exp(-a * a) * (2 / _ROOT_PI),),
    "erfc": (lambda g, a: g * _core.exp(-a * a) * (-2 / _ROOT_PI),),
    "erfinv": (lambda g, y: g * _core.exp(y * y) * (_ROOT_PI / 2),),
    "expit": (lambda g, y: g * y * (1 - y),),
    "gamma": (lambda g, a, y: g * y * _special["digamma"](a),),
    "gammaln": (lambda g, a: g * _special["digamma"](a),),
    "logit": (lambda g, a: g / (a * (1 - a)),),
    "ndtr": (lambda g, a: g * _core.exp(a * a * -0.5) / _ROOT_TWO_PI,),
    "ndtri": (lambda g, y: g * _core.exp(y * y * 0.5) * _ROOT_TWO_PI,),
    "xlogy": (
        lambda g, a, b: _core.where((a == 0) & (b.real <= 0), 0, g * _core.log(_like(g, b))),
        lambda g, a, b: spared(_like(g, a) == 0, g * a / b),
    ),
    "erfcx": (lambda g, a: g * _erfcx_slope(a),),
    "digamma": (lambda g, a: g * _special["zeta"](2, a),),
    "zeta": (*_by_parameter("zeta"), lambda g, a, b: -g * a * _special["zeta"](a + 1, b)),
    "betaln": (lambda g, a, b: g * _betaln_slope(a, b), lambda g, a, b: g * _betaln_slope(b, a)),
    "gammainc": (*_by_parameter("gammainc"), lambda g, a, b: _scaled(g, gamma_density(a, b))),
    "gammaincc": (*_by_parameter("gammaincc"), lambda g, a, b: _scaled(g, -gamma_density(a, b))),
    "gammaincinv": (*_by_parameter("gammaincinv"), lambda g, a, y: _over(g, gamma_density(a, y))),
    "gammainccinv": (
        *_by_parameter("gammainccinv"),
        lambda g, a, y: _over(g, -gamma_density(a, y)),
    ),
    "betainc": (*_by_parameter("betainc", 2), lambda g, a, b, c: _scaled(g, beta_density(a, b, c))),
    "betaincc": (
        *_by_parameter("betaincc", 2),
        lambda g, a, b, c: _scaled(g, -beta_density(a, b, c)),
    ),
    "betaincinv": (
        *_by_parameter("betaincinv", 2),
        lambda g, a, b, y: _over(g, beta_density(a, b, y)),
    ),
    "fdtr": (*_by_parameter("fdtr", 2), lambda g, a, b, c: _scaled(g, f_density(a, b, c))),
    "fdtri": (*_by_parameter("fdtri", 2), lambda g, a, b, y: _over(g, f_density(a, b, y))),
    "j0": (lambda g, a: -g * _special["j1"](a),),
    "j1": (lambda g, a, y: g * (_special["j0"](a) - _over_argument(y, a, -1)),),
    "y0": (lambda g, a: -g * _special["y1"](a),),
    "y1": (lambda g, a, y: g * (_special["y0"](a) - y / a),),
    "i0": (lambda g, a: _scaled(g, _special["i1"](a)),),
    "i1": (lambda g, a, y: _scaled(g, _special["i0"](a) - _over_argument(y, a, 1)),),
    "i0e": (lambda g, a, y: g * (_special["i1e"](a) - _core.sign(a) * y),),
    "i1e": (lambda g, a, y: g * (_special["i0e"](a) - abs(y) - _over_argument(y, a, 1, True)),),
    "k0e": (lambda g, a, y: g * (y - _special["k1e"](a)),),
    "k1e": (lambda g, a, y: g * (y - _special["k0e"](a) - y / a),),
}
# These round at most once, so half types need not go through float32.
_SHORT = {"add", "cast", "exp", "multiply", "negative", "positive", "relu", "subtract", "where"}
# For complex numbers the other rules multiply, and an adjoint needs the conjugate of their factor.
_SELF_ADJOINT = {"add", "cast", "conj", "negative", "positive", "sign", "subtract", "where"}


def widen(x: Any) -> Any:
    return widened(x) if type(x) is Tensor else x


def _needs(partial: Partial) -> tuple[str, ...]:
    return partial.__code__.co_varnames[1 : partial.__code__.co_argcount]


@functools.cache
def elementwise(name: str, pattern: tuple[bool | None, ...]) -> Rule | None:
    """The rule, with the positions of what to save in its place; None for a constant.

    For each operand, the pattern has whether it is complex, or None if it is not traced.
    """
    traced, is_complex = [each is not None for each in pattern], any(pattern)
    rules = (_turn,) if name == "sign" and is_complex else RULES[name]
    partials: list[Partial | None] = [
        p if is_traced else None for p, is_traced in zip(rules, traced, strict=True)
    ]
    if not any(partials):
        return None
    letters = sorted({letter for partial in partials if partial for letter in _needs(partial)})
    picks = [[letters.index(letter) for letter in _needs(p)] if p else [] for p in partials]
    widens, conjugates = name not in _SHORT, is_complex and name not in _SELF_ADJOINT

    def apply(factors: Sequence[Any], saved: Sequence[Any]) -> list[Any]:
        if widens:
            factors, saved = [*map(widen, factors)], [*map(widen, saved)]
        return [
            None if p is None or g is None else p(g, *[saved[i] for i in pick])
            for p, pick, g in zip(partials, picks, factors, strict=True)
        ]

    def backward(g: Tensor, wanted: Sequence[bool], *saved: Any) -> list[Any]:
        if conjugates:
            return [*map(conjugate, apply([conjugate(g)] * len(partials), saved))]
        return apply([widen(g) if widens else g] * len(partials), saved)

    def push(tangents: Sequence[Tensor | None], *saved: Any) -> Tensor | None:
        terms = [term for term in apply(tangents, saved) if term is not None]
        return functools.reduce(operator.add, terms) if terms else None

    def directly(g: Tensor, wanted: Sequence[bool], *saved: Any) -> list[Any]:
        return [p and p(g) for p in partials]

    is_direct = not (letters or widens or conjugates)
    return Rule(directly if is_direct else backward, ["yabc".index(x) for x in letters], push)
