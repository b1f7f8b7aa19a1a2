"""NumPy's functions, wrapped so that each call runs where it is quickest."""

import operator
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tinycuda._core import _Function
from tinycuda._numpy import catalog, twins
from tinycuda._numpy.catalog import Cost

# By the identity of NumPy's function, which the wrapper keeps alive.
_wrappers: dict[int, Any] = {}


def make(host: Any, cost: Cost = Cost(), find_twin: Callable[[], Any] = lambda: None) -> Any:  # noqa: B008
    function = _Function(host, *cost)
    function._find_twin = find_twin
    return function


def _listed_name(host: Any) -> str:
    """Other modules have functions of the same names."""
    name = getattr(host, "__name__", "")
    for prefix, module in (
        ("", "numpy"),
        ("linalg.", "numpy.linalg"),
        ("fft.", "numpy.fft"),
        ("", "numpy.lib.stride_tricks"),
    ):
        if vars(sys.modules.get(module, np)).get(name) is host:
            return f"{prefix}{name}"
    return ""


def _wrap_ufunc(ufunc: np.ufunc, name: str) -> Any:
    function = make(
        ufunc, catalog.FUNCTIONS.get(name, catalog.UFUNC), partial(twins.of_function, name)
    )
    for method, cost in catalog.UFUNC_METHODS.items():
        find_twin = partial(twins.of_function, f"{name}.{method}")
        setattr(function, method, make(getattr(ufunc, method), cost, find_twin))
    return function


def _wrap(host: Any) -> Any:
    name = _listed_name(host)
    if isinstance(host, np.ufunc) and name:
        return _wrap_ufunc(host, name)
    if name in catalog.FUNCTIONS:
        return make(host, catalog.FUNCTIONS[name], partial(twins.of_function, name))
    return make(host, catalog.READER if name in catalog.READERS else Cost())


def wrapped(host: Any) -> Any:
    return _wrappers.get(id(host)) or _wrappers.setdefault(id(host), _wrap(host))


def _reduce(function: Any, protocol: int) -> tuple[Any, ...]:
    """A pickle holds NumPy's own function."""
    return operator.getitem, ((function.__wrapped__,), 0)


_Function.__reduce_ex__ = _reduce  # type: ignore[method-assign,assignment]
_Function.__copy__ = _Function.__deepcopy__ = lambda function, *_: function  # type: ignore[attr-defined]
