"""The gradients of reductions, statistics and scans."""

import math
from collections.abc import Sequence
from typing import Any

from tinycuda import _core
from tinycuda._common.composing import cast, deliver
from tinycuda._core import Tensor
from tinycuda._gradients.elementwise import conjugate, widen, zero_absorbing_product
from tinycuda._gradients.long_products import cumprod_gradient, prod_gradient
from tinycuda._gradients.tracing import (
    Backward,
    Rule,
    Sequel,
    carries_gradient,
    is_traced,
    primitive,
    record,
    spared,
)


def _shared(g: Tensor, x: Tensor, extreme: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Among the elements that equal the extreme."""
    chosen = (x == extreme) | _core.isnan(x)
    return _core.where(chosen, g / chosen.sum(axes, g.dtype, keepdims=True), 0)


def reduction(name: str, operands: tuple[Tensor, Tensor]) -> list[Sequel]:
    """For a node that is about to be submitted, with a new result that keeps the reduced axes."""
    result, x = operands
    if not is_traced(x) or not carries_gradient(name, result):
        return []
    shape, count = x.shape, x.size // result.size
    axes = tuple([axis for axis, n in enumerate(result.shape) if n != shape[axis]])

    def backward(g: Tensor, wanted: Sequence[bool], *saved: Tensor) -> list[Tensor]:
        if name in ("sum", "mean"):
            return [
                _core.broadcast_to(g if name == "sum" else cast(widen(g) / count, g.dtype), shape)
            ]
        if name == "prod":
            return [prod_gradient(g, conjugate(saved[0]), axes)]
        return [_shared(widen(g), saved[0], saved[1], axes)]

    def push(tangents: Sequence[Tensor], *saved: Tensor) -> Tensor:
        t = _shared(widen(tangents[0]), saved[0], saved[1], axes) if saved else tangents[0]
        return t.mean(axes, keepdims=True) if name == "mean" else t.sum(axes, keepdims=True)

    saved = {"sum": (), "mean": (), "prod": (x,), "max": (x, result), "min": (x, result)}[name]
    rule = Rule(backward, saved, None if name == "prod" else push)
    return record(name, operands, rule, is_written=False)


def statistic(
    name: str,
    x: Tensor,
    mask: int,
    keepdims: bool,
    dtype: Any,
    correction: float,
    out: Tensor | None,
) -> Tensor:
    axes = tuple([axis for axis in range(x.ndim) if mask >> axis & 1])
    kept_shape = [1 if axis in axes else n for axis, n in enumerate(x.shape)]
    freedom = max(math.prod(x.shape[axis] for axis in axes) - correction, 0)

    def backward(g: Tensor, wanted: Sequence[bool], saved: Tensor) -> list[Tensor]:
        g, saved = widen(g), widen(saved)
        # A masked entry has probability 0, and a row of only those has NaN.
        if name == "softmax":
            expected = zero_absorbing_product(g, saved).sum(axes, keepdims=True)
            return [zero_absorbing_product(saved, g - expected)]
        if name == "log_softmax":
            return [g - zero_absorbing_product(_core.exp(saved), g.sum(axes, keepdims=True))]
        g = g.reshape(kept_shape)
        if name == "logsumexp":
            g = _core.broadcast_to(g, saved.shape)  # so that its test fuses
            return [spared((saved == -math.inf) | (g == 0), g * _core.softmax(saved, axes))]
        centred = saved - saved.mean(axes, keepdims=True)
        if name == "var":
            return [2 * g * centred / freedom]
        variance = (centred * conjugate(centred)).real.sum(axes, keepdims=True) / freedom
        deviation = _core.sqrt(_core.where(variance == 0, 1, variance))
        return [_core.where(variance == 0, 0, g * (centred / deviation) / freedom)]

    def forward() -> tuple[Tensor, list[Tensor], Backward]:
        function, values = getattr(_core, name), _core._alias(x)
        if name.endswith("softmax"):
            y = function(values, axes)
            return y, [y], backward
        options = {} if name == "logsumexp" else {"dtype": dtype, "correction": correction}
        return function(values, axes, keepdims=bool(keepdims), **options), [x], backward

    return deliver(name, primitive(name, [x], forward), out)


def scan(x: Tensor, multiplies: bool, axis: int, dtype: Any) -> Tensor:
    def backward(g: Tensor, wanted: Sequence[bool], *saved: Tensor) -> list[Tensor]:
        if not multiplies:
            return [_core.flip(_core.flip(g, axis).cumsum(axis), axis)]
        rows = [each.swapaxes(axis, -1) for each in (g, *map(conjugate, saved))]
        return [cumprod_gradient(*rows).swapaxes(axis, -1)]

    def forward() -> tuple[Tensor, list[Tensor], Backward]:
        y = _core._scan(_core._alias(x), multiplies, axis, dtype)
        return y, [x] if multiplies else [], backward

    if multiplies:
        return primitive("cumprod", [x], forward)
    return primitive("cumsum", [x], forward, lambda t: _core._scan(t[0], False, axis, dtype))
