"""Hands Numba the user's functions as they were written: with no guards, and NumPy's own names."""

import __future__

import ast
import linecache
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial, update_wrapper
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from tinycuda._core import _in_numpy
from tinycuda._numpy.classes import StandIn
from tinycuda._numpy.packages import as_numpy, foreign_modules
from tinycuda._scripts.rewriting import is_helper

# One for each function, since `numba.extending.overload` goes by identity.
_originals: WeakKeyDictionary[FunctionType, FunctionType] = WeakKeyDictionary()


def _real(value: Any) -> Any:
    """What the name that holds it would hold under plain Python."""
    if isinstance(value, ModuleType) and value.__name__.partition(".")[0] == "numpy":
        return sys.modules[value.__name__]
    if type(value) is FunctionType:
        return _originals.get(value, value)
    return value._real if type(value) is StandIn else as_numpy(value)


class _RealGlobals(dict[str, Any]):
    """A live view, since a function is compiled at its first call, when more names are bound."""

    def __init__(self, names: dict[str, Any]) -> None:
        super().__init__({name: x for name, x in names.items() if name.startswith("__")})
        self._names = names

    def __missing__(self, name: str) -> Any:
        return _real(self._names[name])

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def get(self, name: str, default: Any = None, /) -> Any:
        return _real(self._names.get(name, default))


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


@lru_cache(maxsize=4)
def _compile(source: str, file: str, flags: int) -> list[CodeType]:
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT  # for a notebook's cell
    return list(_with_nested(compile(source, file, "exec", flags, dont_inherit=True)))


def _unguarded(function: FunctionType) -> CodeType:
    code = function.__code__
    if not any(is_helper(name) for each in _with_nested(code) for name in each.co_names):
        return code
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    flags = code.co_flags & __future__.annotations.compiler_flag
    namesakes = [
        each
        for each in _compile(source, code.co_filename, flags)
        if (each.co_qualname, each.co_firstlineno) == (code.co_qualname, code.co_firstlineno)
    ]
    if not namesakes:
        raise OSError(f"the source of {code.co_qualname} is no longer in {code.co_filename}")
    # Lambdas may share a line, but not their columns.
    return max(namesakes, key=lambda each: len({*each.co_positions()} & {*code.co_positions()}))


def _real_cell(cell: CellType) -> CellType:
    with suppress(ValueError):  # it is not bound yet
        if (value := _real(cell.cell_contents)) is not cell.cell_contents:
            return CellType(value)
    return cell


def _original_of(function: FunctionType) -> FunctionType:
    names = function.__globals__
    if type(names) is _RealGlobals or foreign_modules[names.get("__name__")]:
        return function
    if function not in _originals:
        defaults = _real(function.__defaults__)
        closure = tuple(map(_real_cell, function.__closure__ or ()))
        original = FunctionType(_unguarded(function), _RealGlobals(names), None, defaults, closure)
        original.__kwdefaults__ = _real(function.__kwdefaults__)
        update_wrapper(original, function)
        del original.__wrapped__  # type: ignore[attr-defined]
        _originals[function] = original
    return _originals[function]


def _as_written(value: Any) -> Any:
    if type(value) is FunctionType:
        return _original_of(value)
    if type(value) is staticmethod:
        return staticmethod(_as_written(value.__func__))
    if type(value) is property:
        return property(*map(_as_written, (value.fget, value.fset, value.fdel)))
    return value


def _prepare(argument: Any) -> Any:
    is_class = type(argument) is type and not foreign_modules[argument.__module__]
    if not is_class or argument.__module__ == "builtins":
        return _as_written(argument)
    # `jitclass` compiles its methods, and those that it inherits.
    members = {k: x for base in reversed(argument.__mro__[:-1]) for k, x in vars(base).items()}
    for name, member in members.items():
        if (original := _as_written(member)) is not member:
            setattr(argument, name, original)
    return argument


def _call(callee: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _in_numpy(callee, *map(_prepare, args), **{k: _prepare(x) for k, x in kwargs.items()})


def guard(callee: Any) -> Any:
    return partial(_call, callee)
