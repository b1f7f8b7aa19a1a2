"""The tape, and how a function that is written in Python gives itself a gradient rule.

A variable is a storage that a gradient passes through, or an argument's view of one. The tape has
an entry for each write to a variable. Views need none: they are places in the same variable.
"""

import itertools
import sys
import threading
from collections.abc import Callable, Sequence
from types import FrameType
from typing import NamedTuple, TypeAlias

from tinycuda import _core
from tinycuda._core import Tensor
from tinycuda._gradients.places import Adjoint, Place, Scattered

# backward(output_grad, wanted, *saved) gives one gradient for each input; None if it is not wanted.
# A function in its place is called if it is wanted, after the saved tensors are released.
Backward: TypeAlias = Callable[..., Sequence[Tensor | Scattered | Callable[[], Tensor] | None]]
Forward: TypeAlias = Callable[[], tuple[Tensor, Sequence[Tensor | None], Backward]]


class Location(NamedTuple):
    variable: int
    offset: int
    storage_nbytes: int
    serial: int
    version: int
    is_exposed: bool
    is_readonly: bool


class Part(NamedTuple):
    """A tensor as a part of a variable, without a reference to its memory."""

    adjoint: Adjoint
    place: Place


class Entry(NamedTuple):
    name: str
    result: Part
    is_first: bool  # of the writes to that variable
    is_indexed: bool  # it wrote only some of `result`, so its rule edits that gradient in place
    inputs: Sequence[Part | None]
    backward: Backward | None  # None for a write of constants
    saved: Sequence[object]
    versions: Sequence[int | None]


class Tape:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.variables: list[int] = []

    def add_variable(self, x: Tensor, start: int, size: int) -> int:
        number = next(_numbers)
        self.variables.append(number)
        _live[number] = self, Adjoint(x.dtype, x.device, start, size)
        return number

    def close(self) -> None:
        """From here on its tensors are like any others. It may be called again."""
        for number in self.variables:
            _live.pop(number, None)


class _Thread(threading.local):
    tape: Tape | None = None
    # The inputs of the primitives that are running, whose own rules give their gradients.
    exempt: frozenset[int] = frozenset()


_OWN_PACKAGE = "tinycuda._gradients"
# Where a message names a private function by its file, as the folder would say too little.
_NAMED_BY_FILE = ("_common", "_functions", "_interop")

this_thread = _Thread()
_numbers = itertools.count(1)
_live: dict[int, tuple[Tape, Adjoint]] = {}  # of all threads


def locate(x: Tensor) -> Location:
    return Location._make(_core._locate(x))


def is_live(variable: int) -> bool:
    return variable in _live and variable not in this_thread.exempt


def is_differentiable(x: Tensor) -> bool:
    return x.dtype.kind in "fV" and x.itemsize > 1  # bfloat16's kind is V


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


def part_of(name: str, x: object) -> Part | None:
    """None for a constant."""
    if type(x) is not Tensor:
        return None
    variable, offset = _core._locate(x)[:2]
    if not is_live(variable):
        return None
    tape, adjoint = _live[variable]
    if tape is not this_thread.tape:
        raise RuntimeError(
            f"grad: {name} got a traced tensor where nothing records it: on another thread, or in "
            "a custom_vjp function that does not have it as an argument; pass it as one, or use "
            "stop_gradient"
        )
    if x.dtype != adjoint.dtype:
        raise RuntimeError(
            f"grad: {public_name(name)} has no gradient rule for a view of a traced "
            f"{adjoint.dtype} tensor as {x.dtype}; use astype, stop_gradient or custom_vjp"
        )
    return Part(adjoint, Place.of(x, offset - adjoint.start))


def is_traced(*values: object) -> bool:
    """Whether a gradient is being taken with respect to any of them."""
    if _live:
        for x in values:  # no generator, since closing one early would swallow a Ctrl-C
            if type(x) is Tensor and is_live(_core._locate(x)[0]):
                return True
    return False


def flat_at_zero(x: Tensor) -> Tensor:
    """x, with no gradient through its zeros. Under the root of a norm, it gives slope 0 there."""
    return _core.where(x == 0, 0, x) if is_traced(x) else x


def carries_gradient(name: str, result: Tensor) -> bool:
    """False for integers and bools."""
    if result.dtype.kind in "biu":
        return False
    if is_differentiable(result):
        return True
    raise TypeError(
        f"grad: {public_name(name)} gives {result.dtype}, but a gradient passes only through "
        "real floats of 16 bits or more; use stop_gradient or custom_vjp"
    )


def snapshot(x: Tensor) -> Tensor:
    """A constant copy, in which the axes that repeat take no room."""
    distinct = tuple([slice(None) if stride else slice(1) for stride in x.strides])
    return _core.broadcast_to(_core._alias(x)[*distinct, ...].copy("K"), x.shape)


def record(
    name: str,
    result: Tensor,
    inputs: Sequence[Part | None],
    backward: Backward | None,
    saved: Sequence[object] = (),
    *,
    is_written: bool,
    is_indexed: bool = False,
) -> None:
    """Notes a write to `result`, which has been made or is the very next to be."""
    tape, target = this_thread.tape, locate(result)
    part = part_of(name, result)
    if is_first := part is None:
        if target.is_exposed or tape is None:
            raise RuntimeError(
                f"grad: {name} writes a traced value to memory that another library shares; "
                "write to a copy"
            )
        _core._mark(result, tape.add_variable(result, 0, target.storage_nbytes // result.itemsize))
        part = part_of(name, result)
    assert tape and part

    kept: list[object] = []
    versions: list[int | None] = []
    for x in saved:
        version = None
        if x is result:
            version = target.version + (not is_written)
        elif type(x) is Tensor:
            at = locate(x)
            # Another library's writes would go unnoticed.
            if at.is_exposed or (at.serial == target.serial and not is_written):
                x = snapshot(x)
            else:
                version = at.version
        kept.append(x)
        versions.append(version)
    tape.entries.append(Entry(name, part, is_first, is_indexed, inputs, backward, kept, versions))


def primitive(
    name: str, inputs: Sequence[Tensor | None], forward: Forward, *, exempts: bool = True
) -> Tensor:
    """Calls `forward` with tracing off. It gives the output, the tensors to save, and the rule.

    The rule must reach tensors through its arguments alone, so that writes to them are noticed.
    `forward` can use no traced tensor but `inputs` and their views, and without `exempts`, none.
    """
    parts = [part_of(name, x) for x in inputs] if _live else []
    if not any(parts):
        return forward()[0]
    traced = [
        (x, locate(x)) for x, part in zip(inputs, parts, strict=True) if part and x is not None
    ]
    tape, exempt, last_serial = this_thread.tape, this_thread.exempt, _core._last_serial()
    try:
        this_thread.tape = None
        if exempts:
            this_thread.exempt = exempt.union([at.variable for _, at in traced])
        output, saved, backward = forward()
    finally:
        this_thread.tape, this_thread.exempt = tape, exempt
    if any(locate(x).version != at.version for x, at in traced):
        raise RuntimeError(f"grad: {name} overwrites a traced input; give it a copy")
    if not carries_gradient(name, output) or output.size == 0:
        return output
    if not is_own(output, last_serial):
        output = _core._alias(output).copy("K")
    record(name, output, parts, backward, saved, is_written=True)
    return output


def is_own(x: Tensor, last_serial: int) -> bool:
    """Whether x is all of a storage that is newer than that, and ours to write."""
    at = locate(x)
    if at.serial <= last_serial or at.is_exposed or at.is_readonly:
        return False
    return Place.of(x, at.offset).covers(at.storage_nbytes // x.itemsize)
