"""The gradients of reductions, statistics and scans."""

import math
from collections.abc import Sequence
from typing import Any

from tinycuda import _core
from tinycuda._common.composing import cast, deliver
from tinycuda._core import Tensor
from tinycuda._gradients.elementwise import widen, zero_absorbing_product
from tinycuda._gradients.long_products import cumprod_gradient, prod_gradient
from tinycuda._gradients.tracing import Backward, carries_gradient, part_of, primitive, record


def reduction(name: str, operands: tuple[Tensor, Tensor]) -> None:
    """For a node that is about to be submitted, with a new result that keeps the reduced axes."""
    result, x = operands
    part = part_of(name, x)
    if part is None or not carries_gradient(name, result):
        return
    shape, count = x.shape, x.size // result.size
    axes = tuple([axis for axis, n in enumerate(result.shape) if n != shape[axis]])

    def backward(g: Tensor, wanted: Sequence[bool], *saved: Tensor) -> list[Tensor]:
        if name in ("sum", "mean"):
            return [
                _core.broadcast_to(g if name == "sum" else cast(widen(g) / count, g.dtype), shape)
            ]
        if name == "prod":
            return [prod_gradient(g, saved[0], axes)]
        x, extreme = saved
        chosen, g = (x == extreme) | _core.isnan(x), widen(g)  # equals share it
        return [_core.where(chosen, g / chosen.sum(axes, g.dtype, keepdims=True), 0)]

    saved = {"sum": (), "mean": (), "prod": (x,), "max": (x, result), "min": (x, result)}[name]
    record(name, result, [part], backward, saved, is_written=False)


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
            return [_core.where((saved == -math.inf) | (g == 0), 0, g * _core.softmax(saved, axes))]
        centred = saved - saved.mean(axes, keepdims=True)
        if name == "var":
            return [2 * g * centred / freedom]
        deviation = _core.sqrt((centred * centred).sum(axes, keepdims=True) / freedom)
        return [_core.where(deviation == 0, 0, g * (centred / deviation) / freedom)]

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
        rows = [each.swapaxes(axis, -1) for each in (g, *saved)]
        return [cumprod_gradient(*rows).swapaxes(axis, -1)]

    def forward() -> tuple[Tensor, list[Tensor], Backward]:
        y = _core._scan(_core._alias(x), multiplies, axis, dtype)
        return y, [x] if multiplies else [], backward

    return primitive("cumprod" if multiplies else "cumsum", [x], forward)
