"""The scalar functions of csrc/ops, on NumPy's scalars. Callers turn NumPy's warnings off."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tinycuda._common.locks import fork_safe_lock
from tinycuda._kernels.typesystem import Number

Function = Callable[..., Any]

_adding = fork_safe_lock()


def _by_python(function: Callable[[float], float], pole: Callable[[float], float]) -> Function:
    """For what NumPy lacks. `pole` gives the result where Python raises."""

    def apply(x: Any) -> Any:
        try:
            return type(x)(function(x))
        except (ValueError, OverflowError):
            return type(x)(pole(x))

    return apply


# Operators are ten times as fast on scalars as ufuncs are. Any other name is NumPy's.
_FUNCTIONS: dict[str, Function] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "pow": operator.pow,
    "negative": operator.neg,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "real": operator.attrgetter("real"),
    "imag": operator.attrgetter("imag"),
    "round": np.rint,
    "complex": lambda re, im: np.result_type(re, np.complex64).type(complex(re, im)),
    "erf": _by_python(math.erf, float),
    "erfc": _by_python(math.erfc, float),
    "log_gamma": _by_python(math.lgamma, lambda x: math.inf),
    "gamma": _by_python(math.gamma, lambda x: math.nan if x <= -1 else math.copysign(math.inf, x)),
}


def function(name: str) -> Function:
    return _FUNCTIONS.get(name) or getattr(np, name)


def _truncate(x: float, to: Number) -> Any:
    """NumPy leaves this to the processor. As in float.inc, it is what x86 gives."""
    if to.dtype == np.uint64 and x >= 2**63:
        return np.uint64(int(x) if x < 2**64 else 0)
    bound = 2**63 if to.dtype.itemsize == 8 or to.dtype == np.uint32 else 2**31
    return np.int64(int(x) if abs(x) < bound else -bound).astype(to.dtype)


def caster(source: Number, to: Number) -> Function:
    if source.kind == "f" and to.kind in "iu":
        return lambda x: _truncate(float(x), to)
    if source.is_half or (to.is_half and (source.kind != "f" or to.dtype != np.float16)):
        return lambda x: np.float32(x).astype(to.dtype)
    return operator.methodcaller("astype", to.dtype) if to.kind in "iu" else to.dtype.type


def count(start: int, stop: int, step: int) -> Any:
    return map(np.int64, range(start, stop, step))


def atomic_add(array: Any, index: tuple[int, ...], value: Any) -> Any:
    with _adding:
        old = array[index]
        array[index] = old + value
    return old
