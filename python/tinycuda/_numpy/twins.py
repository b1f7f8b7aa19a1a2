"""tinycuda's counterparts of NumPy's functions, held to what NumPy would give."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from operator import attrgetter
from typing import Any

from tinycuda import _core
from tinycuda._core import NotSupportedError, Tensor
from tinycuda._numpy.engine import state

_CREATORS = frozenset("zeros ones empty full eye identity tri arange linspace indices".split())


def _argsort(a: Any, axis: Any = -1, kind: Any = None, order: Any = None, **options: Any) -> Any:
    tc = import_module("tinycuda")
    places = tc.argsort(a, axis, kind, order, **options)
    if kind not in ("stable", "mergesort") and not options.get("stable"):
        values = _core.moveaxis(tc.take_along_axis(a, places, axis), axis or 0, 0)
        if not (values[:-1] < values[1:]).all():
            raise NotSupportedError('NumPy has its own order for ties, except with kind="stable"')
    return places


def _on_device(creator: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return creator(*args, **{"device": state.device, **kwargs})


def of_function(name: str) -> Any:
    """None if there is none."""
    if name == "argsort":
        return _argsort
    try:
        twin = attrgetter(name)(import_module("tinycuda"))
    except AttributeError:
        return None
    return partial(_on_device, twin) if name in _CREATORS else twin


def of_method(name: str) -> Any:
    return _argsort if name == "argsort" else getattr(Tensor, name, None)
