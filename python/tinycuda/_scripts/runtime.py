"""What rewritten code calls."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

from tinycuda._core import (
    _Array,
    _guard as guard,
    _guard_object as guard_object,
    _guard_operand as guard_operand,
)
from tinycuda._numpy.array import ndarray
from tinycuda._numpy.mirror import counterpart
from tinycuda._numpy.packages import as_numpy

__all__ = [
    "as_numpy",
    "guard",
    "guard_object",
    "guard_operand",
    "swap",
    "swap_globals",
    "swap_type",
]


def swap(module: Any) -> Any:
    return counterpart(module) if isinstance(module, ModuleType) else module


def swap_type(kind: Any) -> Any:
    """So that `type(x) is np.ndarray` holds for all plain arrays."""
    return ndarray if kind is _Array or kind is np.ndarray else kind


def swap_globals(names: dict[str, Any] | None = None) -> None:
    """After a star import from a package that passes NumPy's names on."""
    names = sys._getframe(1).f_globals if names is None else names
    for name, value in list(names.items()):
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        if not name.startswith("_") and str(home).partition(".")[0] == "numpy":
            names[name] = counterpart(value)
