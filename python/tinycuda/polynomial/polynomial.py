"""Power series, whose coefficients begin with the constant term: c[0] + c[1] * x + ...

Integers count as float64. Functions that drop zeros from the end of a series wait for a GPU.
"""

from tinycuda import _core
from tinycuda._functions.polynomials.ascending import *  # noqa: F403
from tinycuda._functions.polynomials.ascending import __all__ as _FUNCTIONS
from tinycuda._interop.pickled_names import publish as _publish

# Made on each use, so that they are on the default device of that moment.
_CONSTANTS = {"polydomain": [-1.0, 1.0], "polyone": [1], "polyx": [0, 1], "polyzero": [0]}

__all__ = sorted([*_FUNCTIONS, *_CONSTANTS])


def __getattr__(name: str) -> _core.Tensor:
    if name in _CONSTANTS:
        return _core.array(_CONSTANTS[name])
    message = f"module {__name__!r} has no attribute {name!r}"
    if name == "Polynomial":
        message += (
            ": tinycuda leaves out the classes of polynomials; use this module's functions, "
            "tinycuda.poly1d, or numpy.polynomial.Polynomial on the host"
        )
    raise AttributeError(message)


def __dir__() -> list[str]:
    return sorted({*globals(), *_CONSTANTS})


_publish(globals())
