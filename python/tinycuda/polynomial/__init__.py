"""NumPy's package of polynomials, of which tinycuda has the functions for power series."""

from typing import NoReturn as _NoReturn

from tinycuda.polynomial import polynomial

__all__ = ["polynomial"]

_CLASSES = ("Polynomial", "Chebyshev", "Hermite", "HermiteE", "Laguerre", "Legendre")
_OTHER_BASES = ("chebyshev", "hermite", "hermite_e", "laguerre", "legendre")


def __getattr__(name: str) -> _NoReturn:
    message = f"module {__name__!r} has no attribute {name!r}"
    if name in (*_CLASSES, *_OTHER_BASES, "polyutils", "set_default_printstyle"):
        message += (
            ": tinycuda leaves out the classes of polynomials and the other bases; use the "
            f"functions of tinycuda.polynomial.polynomial, or numpy.polynomial.{name} on the host"
        )
    raise AttributeError(message)
