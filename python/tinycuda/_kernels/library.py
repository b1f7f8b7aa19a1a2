"""The functions of Python and of `math` that kernels may call on numbers."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from tinycuda import _core
from tinycuda._kernels import ir
from tinycuda._kernels.arithmetic import cast, complex_of, operate, real_function, type_of
from tinycuda._kernels.typesystem import BOOL, FLOAT, INT, Refusal, number_type, promote

# The rows of the operator table that `math` has too. It means something else by these two.
_IN_MATH = [
    (name, arity)
    for name, arity in _core._operators
    if hasattr(math, name) and name not in ("gcd", "remainder")
]


def _log(x: ir.Value, base: ir.Value | None = None) -> ir.Value:
    if base is None:
        return real_function("log", x)
    dtype = promote(type_of(x), type_of(base), FLOAT)
    return operate("divide", _log(cast(x, dtype)), _log(cast(base, dtype)))


def _scale(factor: float, x: ir.Value) -> ir.Value:
    return real_function("multiply", x, ir.Constant(FLOAT, factor))


def _extreme(name: str, *values: ir.Value) -> ir.Value:
    return reduce(partial(operate, name), values)


_ONE, _TWO, _EITHER, _MANY = range(1, 2), range(2, 3), range(1, 3), range(2, 256)

# How many arguments each function takes, and what it becomes.
_FUNCTIONS: dict[Any, tuple[range, Callable[..., ir.Value]]] = {
    **{
        getattr(math, name): (_ONE if arity == 1 else _TWO, partial(real_function, name))
        for name, arity in _IN_MATH
    },
    math.degrees: (_ONE, partial(_scale, 180 / math.pi)),
    math.fabs: (_ONE, partial(real_function, "abs")),
    math.lgamma: (_ONE, partial(real_function, "log_gamma")),
    math.log: (_EITHER, _log),
    math.radians: (_ONE, partial(_scale, math.pi / 180)),
    abs: (_ONE, partial(operate, "abs")),
    bool: (_ONE, partial(cast, to=BOOL)),
    complex: (_TWO, complex_of),
    float: (_ONE, partial(cast, to=FLOAT)),
    int: (_ONE, partial(cast, to=INT)),
    max: (_MANY, partial(_extreme, "maximum")),
    min: (_MANY, partial(_extreme, "minimum")),
    round: (_ONE, lambda x: cast(real_function("round", x), INT)),
}


def find(function: Any, name: str, count: int) -> Callable[..., ir.Value]:
    """What makes the value of a call with so many arguments. `name` is for messages."""
    entry = next((entry for known, entry in _FUNCTIONS.items() if known is function), None)
    if isinstance(function, type) and (to := number_type(function)) and not to.weak:
        entry = _ONE, partial(cast, to=to)
    if entry is None:
        raise Refusal(
            f"{name}() is not available in a kernel, which can call most of math, dtypes, "
            "and functions decorated with @tc.kernel"
        )
    counts, make = entry
    if count not in counts:
        expected = "2 or more" if counts is _MANY else " or ".join(map(str, counts))
        raise Refusal(f"in a kernel, {name}() takes {expected} argument(s), not {count}")
    return make
