"""The derivatives that are being taken, from the outermost to the innermost.

A variable is a storage that a derivative passes through, or an argument's view of one. It carries a
number, under which each level that knows it has a store. A storage that becomes known to one more
level gets a new number, so levels are never confused.

What a level computes for itself, in a backward pass or for a tangent, is seen by the levels outside
it alone. That is all that nesting takes.
"""

import itertools
import sys
import threading
from collections.abc import Callable, Sequence
from importlib import import_module
from types import FrameType
from typing import Any, NamedTuple, TypeVar

from tinycuda import _core
from tinycuda._common.composing import real_dtype
from tinycuda._core import Tensor
from tinycuda._gradients.places import Part, Place, Store, layout_of
from tinycuda._runtime import graphs

_T = TypeVar("_T")

_OWN_PACKAGE = "tinycuda._gradients"
# Where a message names a private function by its file, as the folder would say too little.
_NAMED_BY_FILE = ("_common", "_functions", "_interop")
_MOST_PLACES = 4096


class Location(NamedTuple):
    variable: int
    offset: int
    storage_nbytes: int
    serial: int
    version: int
    is_exposed: bool
    is_readonly: bool


def locate(x: Tensor) -> Location:
    return tuple.__new__(Location, _core._locate(x))


class Level:
    store_type: type[Store]
    is_forward = False
    # In the first run of a checkpoint: the serial of the last storage from before it.
    checkpoint_serial: int | None = None
    runs_once = False  # its rules run once, and may then spoil what they have saved

    def __init__(self) -> None:
        self.stores: dict[int, Any] = {}

    def part_of(self, name: str, x: object) -> Part | None:
        """None for a constant."""
        part: Part | None = _core._part_of(self.stores, this_thread.exempt, name, x)
        return part


class _Thread(threading.local):
    levels: tuple[Level, ...] = ()  # that see this thread's operators
    paused: tuple[Level, ...] = ()  # for which they are constants, while an outer level computes
    # The inputs of the primitives that are running, whose own rules give their derivatives.
    exempt: frozenset[int] = frozenset()


this_thread = _Thread()
open_levels: set[Level] = set()  # of all threads
is_live, is_traced = _core._is_live, _core._is_traced
numbers = itertools.count(1)
places: dict[bytes, Place] = {}  # by a key that C makes


def find_place(name: str, x: Tensor, store: Store, key: bytes) -> Place:
    offset, spare = divmod(locate(x).offset - store.start, x.itemsize)
    if x.dtype != store.dtype and (spare or real_dtype(x.dtype) != real_dtype(store.dtype)):
        raise RuntimeError(
            f"grad: {public_name(name)} has no gradient rule for a view of a traced "
            f"{store.dtype} tensor as {x.dtype}; use astype, stop_gradient or custom_vjp"
        )
    if len(places) >= _MOST_PLACES:
        places.clear()
    return places.setdefault(key, Place(offset, layout_of(x)))


def _update_watch() -> None:
    """C tests the set and acts on it under the GIL. A lock could be left held by Ctrl-C."""
    _core._watch(import_module("tinycuda._gradients.hook"), open_levels)


def run_in(level: Level, call: Callable[[], _T]) -> _T:
    """With that level innermost. Outside such calls, its variables are tensors like any others."""
    outer, called_directly = this_thread.levels, graphs.this_thread.calls_directly
    paused, exempt = this_thread.paused, this_thread.exempt

    def stop() -> None:
        this_thread.levels, this_thread.paused, this_thread.exempt = outer, paused, exempt
        graphs.this_thread.calls_directly = called_directly
        open_levels.discard(level)
        _update_watch()

    # Ctrl-C can land anywhere, in the cleanup too. So that is safe to repeat, and runs twice.
    try:
        try:
            this_thread.levels, graphs.this_thread.calls_directly = (*outer, level), True
            open_levels.add(level)
            _update_watch()
            return call()
        finally:
            stop()
    finally:
        stop()


def run_outside(level: Level, function: Callable[..., _T], *args: Any) -> _T:
    """As if that level and those inside it had ended."""
    levels, paused = this_thread.levels, this_thread.paused
    depth = levels.index(level)
    try:
        this_thread.levels, this_thread.paused = levels[:depth], paused + levels[depth:]
        return function(*args)
    finally:
        this_thread.levels, this_thread.paused = levels, paused


def renumber(old: int, *, keeps_old: bool = False) -> int:
    """A new number for all that the open levels know under the old one."""
    new = next(numbers)
    for level in tuple(open_levels) if old else ():
        store = level.stores.get(old) if keeps_old else level.stores.pop(old, None)
        if store is not None and old not in this_thread.exempt:
            level.stores[new] = store
    return new


def check_recorded(name: str, values: Sequence[object]) -> None:
    """Refuses a variable of a level that would not hear of this use."""
    for level in open_levels.difference(this_thread.levels, this_thread.paused):
        for variable in map(_core._variable_of, values):
            if variable in level.stores and is_live(variable):
                raise RuntimeError(
                    f"grad: {name} got a traced tensor where nothing records it: on another "
                    "thread, or in a custom_vjp function that does not have it as an argument; "
                    "pass it as one, or use stop_gradient"
                )


def read_only(x: Tensor) -> Tensor:
    """A view through which derivatives still pass."""
    variable = _core._variable_of(x) if this_thread.levels else 0
    return _core._alias(x, variable) if variable else _core._alias(x)


def public_name(name: str) -> str:
    """For messages: the package's function that the user called, if `name` is only a step of it."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith(_OWN_PACKAGE):
        frame = frame.f_back
    while frame and (module := frame.f_globals.get("__name__", "")).startswith("tinycuda."):
        if module.startswith((_OWN_PACKAGE, "tinycuda._runtime.graphs")):
            break
        if module != "tinycuda._runtime.host_memory":  # which only passes calls on
            name = frame.f_code.co_name
        if name.startswith("_"):  # a kernel knows its own
            path = module.split(".")
            home = path[-1] if path[1] in _NAMED_BY_FILE else path[1]
            name = getattr(frame.f_locals.get("self"), "__name__", home.lstrip("_"))
        frame = frame.f_back
    return name
