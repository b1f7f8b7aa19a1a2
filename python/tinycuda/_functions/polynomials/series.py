"""Arithmetic on coefficients, which run along the first axis from the constant term upwards."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import check_count, read_tensors
from tinycuda._common.composing import (
    cast,
    check_computes,
    deliver,
    real_dtype,
    setting,
    widened,
    working_dtype,
)
from tinycuda._common.typing import Operand
from tinycuda._core import Tensor
from tinycuda._functions.creation.ranges import arange, eye
from tinycuda._functions.shapes.windows import convolve
from tinycuda._functions.sorting.ordering import argsort, sort
from tinycuda._gradients.tracing import is_traced


def read_evaluation(name: str, c: Operand, x: Operand) -> tuple[Tensor, Tensor]:
    """A host's vector of coefficients stays there, and its values become a kernel's arguments."""
    if isinstance(x, Tensor) and x.is_cuda:
        c = setting(name, c, x)
        c = c.to(x.device) if c.ndim > 1 else c
    else:
        c, x = read_tensors(name, c, x)
    check_computes(name, c, x)
    return c, x


def horner(terms: Sequence[Any], x: Tensor) -> Tensor:
    """A chain of operators, which fuses. As in NumPy, an infinite x gives NaN."""
    total: Tensor = x * x.dtype.type(0) + terms[-1]
    for term in terms[-2::-1]:
        total = total * x + term
    return total


def evaluate(name: str, c: Tensor, x: Tensor, dtype: np.dtype[Any]) -> Tensor:
    check_count(name, "coefficients", len(c))
    working = working_dtype(dtype)
    c = cast(c, working)
    values = horner([c[k, ...] for k in range(len(c))], cast(x, working))
    return deliver(name, cast(values, dtype), None)


def powers(x: Tensor, count: int) -> Tensor:
    """x**0 to x**(count - 1), along a new first axis."""
    factors = _core.empty((count, *x.shape), x.dtype, device=x.device)
    factors[:1], factors[1:] = 1, x
    return _core._scan(factors, True, 0, x.dtype)


def count_through_last(is_kept: Tensor) -> int:
    """The length of a vector without the False values at its end. This waits."""
    return int((is_kept * arange(1, len(is_kept) + 1, device=is_kept.device)).max())


def refuse_dropping(name: str, c: Tensor) -> None:
    if is_traced(c):
        raise RuntimeError(
            f"grad: {name} drops a traced coefficient that is zero, and would lose its gradient; "
            "use polyval and convolve, which keep all coefficients"
        )


def trimmed(name: str, c: Tensor, tolerance: float = 0) -> Tensor:
    """A view without the zeros at the end, but for the first value. This waits."""
    if len(c) < 2:
        return c
    count = max(count_through_last(~(abs(c) <= tolerance) if tolerance else c != 0), 1)
    if count < len(c):
        refuse_dropping(name, c)
    return c[:count]


def _padded(c: Tensor, length: int) -> Tensor:
    if len(c) == length:
        return c
    return _core.concat([c, _core.zeros((length - len(c), *c.shape[1:]), c.dtype, device=c.device)])


def termwise(operator: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor) -> Tensor:
    length = max(len(a), len(b))
    return operator(_padded(a, length), _padded(b, length))


def power(name: str, c: Tensor, exponent: Any) -> Tensor:
    """By repeated squaring."""
    count = int(exponent)
    if count != exponent or count < 0:
        raise ValueError(f"{name}: the power must be a non-negative integer, not {exponent}")
    check_count(name, "coefficients", (len(c) - 1) * count + 1)
    if count == 0:
        return _core.ones(1, c.dtype, device=c.device)
    result = base = widened(c)
    for bit in f"{count:b}"[1:]:
        result = convolve(result, result)
        if bit == "1":
            result = convolve(result, base)
    return result.astype(c.dtype)


def divide(name: str, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """The quotient and the untrimmed remainder, of vectors of one inexact dtype."""
    check_count(name, "coefficients", len(u))
    degree, zero = len(v) - 1, _core.zeros(1, u.dtype, device=u.device)
    if degree == 0:
        return u / v, zero
    if len(u) <= degree:
        return zero, u.copy()
    # Long division. Each term of the quotient takes the place of the term that it cancels.
    work, divisor = widened(u).copy(), widened(v)
    for k in reversed(range(degree, len(u))):
        factor = work[k] / divisor[-1, ...]
        work[k] = factor
        work[k - degree : k] -= factor * divisor[:-1]
    return work[degree:].astype(u.dtype), work[:degree].astype(u.dtype)


def _counting(c: Tensor) -> Tensor:
    """1, 2, 3 ..., one for each coefficient."""
    numbers = arange(1, len(c) + 1, dtype=real_dtype(c.dtype), device=c.device)
    return numbers[:, *[None] * (c.ndim - 1)]


def derivative(c: Tensor) -> Tensor:
    return c[1:] * _counting(c[1:])


def with_constant(constant: Operand, higher: Tensor) -> Tensor:
    """The polynomial constant + x * higher, in the dtype of `higher`."""
    result = _core.empty((len(higher) + 1, *higher.shape[1:]), higher.dtype, device=higher.device)
    result[0], result[1:] = constant, higher
    return result


def antiderivative(c: Tensor, constant: Operand) -> Tensor:
    return with_constant(constant, c / _counting(c))


def from_roots(name: str, roots: Tensor) -> Tensor:
    """The polynomial with these inexact roots whose highest coefficient is 1."""
    check_count(name, "roots", len(roots))
    if len(roots) == 0:
        return _core.ones(1, roots.dtype, device=roots.device)
    ordered = sort(roots)
    if roots.dtype.kind == "c":
        ordered = ordered[argsort(_core.atan2(ordered.imag, ordered.real))]
    factors = _core.ones((len(roots), 2), roots.dtype, device=roots.device)
    factors[:, 0] = 0 - ordered

    def product(rows: Tensor) -> Tensor:
        if len(rows) % 2:
            return rows[0] if len(rows) == 1 else convolve(product(rows[:-1]), rows[-1])
        # A product over neighbouring roots would have large coefficients, which cancel later.
        return convolve(product(rows[::2]), product(rows[1::2]))

    return product(factors)


def companion(c: Tensor) -> Tensor:
    """The matrix whose eigenvalues are the roots."""
    matrix = eye(len(c) - 1, k=-1, dtype=c.dtype, device=c.device)
    matrix[:, -1] = 0 - c[:-1] / c[-1, ...]
    return matrix


def eigenvalues(matrix: Tensor) -> Tensor:
    """They are real if the matrix and all of them are. This waits."""
    from tinycuda.linalg import eigvals

    values = eigvals(matrix)
    is_real = matrix.dtype.kind != "c" and not values.imag.any()
    return values.real.copy() if is_real else values
