"""NumPy's `outer`, `reduce` and `at`, for the functions of two operands."""

from collections.abc import Callable
from types import MethodType
from typing import Any

from tinycuda import _core
from tinycuda._common.arguments import read_tensor, read_tensors
from tinycuda._common.typing import Axes, DTypeLike, Operand
from tinycuda._core import Tensor

_REDUCTIONS: dict[str, Callable[..., Tensor]] = {
    "add": _core.sum,
    "maximum": _core.max,
    "minimum": _core.min,
}


def outer(function: Any, x1: Operand, x2: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """Apply the function to every pair of elements. The result has the shape of x1, then of x2."""
    a, b = read_tensors(f"{function.__name__}.outer", x1, x2)
    result: Tensor = function(a[..., *[None] * b.ndim], b, out)
    return result


def reduce(
    function: Any,
    x: Operand,
    /,
    axis: Axes | None = 0,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Combine the values over the axes with the function; by default over the first axis."""
    x = read_tensor(f"{function.__name__}.reduce", x)
    if function is _core.add:
        return _core.sum(x, axis, dtype, out, keepdims)
    if dtype is not None:
        x = x.astype(dtype, copy=False)
    return _REDUCTIONS[function.__name__](x, axis, out, keepdims)


def at(function: Any, x: Tensor, index: Any, values: Operand, /) -> None:
    """x[index] = function(x[index], values), where a repeated index counts every time."""
    _core._update_at(function.__name__, x, index, values)


def install() -> None:
    for name, arity in _core._operators:
        if arity != 2:
            continue
        function = _core._special.get(name) or getattr(_core, name)
        for method in (outer, reduce, at) if name in _REDUCTIONS else (outer,):
            setattr(function, method.__name__, MethodType(method, function))
