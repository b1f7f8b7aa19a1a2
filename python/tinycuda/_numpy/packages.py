"""Which code is the user's own, and which belongs to installed packages."""

import operator
import os
import sys
from functools import cache
from importlib import import_module
from types import FunctionType
from typing import Any

from tinycuda import _core

_INSTALLED = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
# These read the bytecode and the globals of the functions that they are given.
_COMPILERS = {"numba"}

# Packages that count as the user's wherever they are.
included: set[str] = set()


def is_included(name: str) -> bool:
    return any(name == package or name.startswith(package + ".") for package in included)


@cache
def _installed_in(folder: str) -> set[str]:
    """The files and folders that an installer has recorded there, as `pip --target` does."""
    found: set[str] = set()
    for entry in os.listdir(folder) if os.access(folder + os.sep, os.R_OK) else ():
        if entry.endswith(".dist-info") and os.path.isfile(record := f"{folder}/{entry}/RECORD"):
            with open(record, encoding="utf-8") as lines:
                found.update(line.partition(",")[0].partition("/")[0] for line in lines)
    return found


def is_installed(name: str, path: str) -> bool:
    parts, top = path.split(os.sep), name.partition(".")[0]
    is_recorded = (
        part in _installed_in(os.sep.join(parts[:i]))
        for i, part in enumerate(parts)
        if i and part.partition(".")[0] == top
    )
    return (not _INSTALLED.isdisjoint(parts) or any(is_recorded)) and not is_included(name)


def is_users(name: str, path: str) -> bool:
    if name.partition(".")[0] in ("tinycuda", "numpy"):
        return False
    return is_included(name) or not (is_installed(name, path) or path.startswith(_STANDARD_LIBRARY))


class _ForeignModules(dict[object, object]):
    """By name: whether a module must be handed NumPy's own arrays.

    In place of True, a compiler has the function that guards its callables.
    """

    def __missing__(self, name: object) -> object:
        top = str(name).partition(".")[0]
        if top in _COMPILERS:
            return self.setdefault(name, import_module("tinycuda._scripts.compilers").guard)
        module = sys.modules.get(top)
        path = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
        is_ours = top in ("tinycuda", "__main__")
        return self.setdefault(name, not is_ours and is_installed(str(name), path))


foreign_modules = _ForeignModules(numpy=True)


def as_numpy(value: Any) -> Any:
    """It, with NumPy's own arrays and functions in the place of ours."""
    return _core._in_numpy(lambda x: x, value)


def _key_for_package(key: Any) -> Any:
    """pandas takes a function for the mask that it returns."""
    if type(key) is tuple:
        return tuple(map(_key_for_package, key))
    return (lambda *args: as_numpy(key(*args))) if type(key) is FunctionType else key


class Guarded:
    """A package's object, for one subscript such as `frame[mask]`, or one call of a method."""

    def __init__(self, target: Any) -> None:
        self.__target = target

    def __resolve(self, key: Any) -> Any:
        # Elsewhere a function may be a key like any other.
        is_pandas = type(self.__target).__module__.partition(".")[0] == "pandas"
        return _key_for_package(key) if is_pandas else key

    def __getattr__(self, name: str) -> Any:
        return _core._guard(getattr(self.__target, name))

    def __getitem__(self, key: Any) -> Any:
        return _core._in_numpy(operator.getitem, self.__target, self.__resolve(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        _core._in_numpy(operator.setitem, self.__target, self.__resolve(key), value)

    def __delitem__(self, key: Any) -> None:
        _core._in_numpy(operator.delitem, self.__target, key)
