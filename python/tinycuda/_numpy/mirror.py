"""Modules that pass for NumPy's, and wrap each of their names on first use."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from inspect import isroutine
from types import ModuleType
from typing import Any

import numpy as np

from tinycuda._core import _Function
from tinycuda._numpy import engine
from tinycuda._numpy.array import ndarray
from tinycuda._numpy.functions import make, wrapped

_PREFIX = "tinycuda."
_GRIDS = (np.mgrid, np.ogrid, np.r_, np.c_)

_mirrors: dict[str, ModuleType] = {}


class _Grid:
    """`mgrid` and its kin, whose large results must be ours too."""

    def __init__(self, real: Any) -> None:
        self._get = make(real.__getitem__)

    def __getitem__(self, key: Any) -> Any:
        return self._get(key)


def counterpart(value: Any) -> Any:
    """What a script gets in place of anything of NumPy's."""
    if isinstance(value, ModuleType):
        return _mirror(value) if value.__name__.partition(".")[0] == "numpy" else value
    if type(value) is _Function:
        return value
    if value is np.ndarray:
        return ndarray
    if value is np.errstate or value is np.seterr:
        engine.set_hooks(may_trap=True)
    if str(getattr(value, "__module__", "")).startswith("numpy.random") and (
        ours := import_module("tinycuda._numpy.draws").counterpart(value)
    ):
        return ours
    if any(value is grid for grid in _GRIDS):
        return _Grid(value)
    is_function = isroutine(value) or isinstance(value, np.ufunc) or value is np.nditer
    return wrapped(value) if is_function else value


def _mirror(real: ModuleType) -> ModuleType:
    if real.__name__ in _mirrors:
        return _mirrors[real.__name__]
    mirror = _mirrors[real.__name__] = ModuleType(real.__name__)
    names = vars(mirror)

    def look_up(name: str) -> Any:
        value = getattr(real, name)
        return value if name.startswith("__") else names.setdefault(name, counterpart(value))

    names.update(__getattr__=look_up, __dir__=real.__dir__, __doc__=real.__doc__)
    names.update(__file__=getattr(real, "__file__", None), __spec__=real.__spec__)
    if not hasattr(real, "__all__"):
        names["__all__"] = [name for name in vars(real) if not name.startswith("_")]
    return mirror


class _Importer:
    """Serves `import tinycuda.numpy.linalg`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        return ModuleSpec(name, self) if name.startswith(_PREFIX + "numpy.") else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = _mirror(import_module(name.removeprefix(_PREFIX)))


def install() -> ModuleType:
    sys.meta_path.insert(0, _Importer())
    return _mirror(np)
