"""Computes a function's intermediate values again in the backward pass, in place of storing them.

The first run marks its results as variables, and keeps no steps. The second records on the same
tape, so whatever traced tensors the function reaches, as arguments or not, get their gradients.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import require, widened
from tinycuda._common.trees import Structure, flatten, unflatten
from tinycuda._core import Tensor
from tinycuda._gradients import levels
from tinycuda._gradients.adjoints import Adjoint
from tinycuda._gradients.arguments import check_callable
from tinycuda._gradients.levels import locate, read_only, this_thread
from tinycuda._gradients.tape import Step, Tape, propagate

_P = ParamSpec("_P")
_R = TypeVar("_R")

_CHANGED = (
    "checkpoint: {} gave another result in the backward pass. It must not draw from a generator of "
    "the caller's, or use values that have changed since; pass them as arguments"
)


def _sum(x: Tensor) -> Tensor:
    return widened(_core._alias(x)).sum()


class _Output(NamedTuple):
    position: int  # among the leaves
    adjoint: Adjoint
    total: Tensor  # by which a second run is known to give the same

    def hand_over(self, name: str, tape: Tape, leaves: list[Any]) -> None:
        y = leaves[self.position] if self.position < len(leaves) else None
        part = tape.part_of(name, y)
        if (
            y is None
            or part is None
            or (part.store.size, part.store.dtype) != (self.adjoint.size, self.adjoint.dtype)
        ):
            raise ValueError(_CHANGED.format(name))
        # Atomic sums may round differently.
        slack = 64 * float(np.finfo(self.total.dtype).eps) * _sum(abs(_core._alias(y)))
        require(~(abs(_sum(y) - self.total) > slack), ValueError(_CHANGED.format(name)))
        if not self.adjoint.is_zero():
            self.adjoint.move_to(part.store)


class _Checkpoint(NamedTuple):
    name: str
    tape: Tape
    fn: Callable[..., Any]
    leaves: list[Any]
    structure: Structure
    versions: list[int | None]
    outputs: list[_Output]
    escaped: list[Adjoint]

    def _run_again(self) -> None:
        args, kwargs = unflatten(self.leaves, self.structure)
        leaves = flatten(self.fn(*args, **kwargs))[0]
        for output in self.outputs:
            output.hand_over(self.name, self.tape, leaves)

    def propagate(self) -> None:
        if not all(adjoint.is_zero() for adjoint in self.escaped):
            raise RuntimeError(
                f"checkpoint: a tensor left {self.name} without being returned, and has lost its "
                "gradient; return it in a tuple, list or dict"
            )
        if all(output.adjoint.is_zero() for output in self.outputs):
            return
        _core._check_saved(self.name, tuple(self.leaves), tuple(self.versions))
        steps: list[Step] = []
        earlier, self.tape.steps = self.tape.steps, steps
        try:
            levels.run_in(self.tape, self._run_again)
            propagate(steps)
        finally:
            self.tape.steps = earlier
            steps.clear()


def _run_first(name: str, tape: Tape, fn: Callable[..., _R], arguments: Any) -> _R:
    given, structure = flatten(arguments)
    leaves = [read_only(x) if type(x) is Tensor else x for x in given]
    versions = [locate(x).version if type(x) is Tensor else None for x in leaves]
    first_number = next(levels.numbers)
    args, kwargs = unflatten(leaves, structure)
    try:
        tape.checkpoint_serial = _core._last_serial()
        result = fn(*args, **kwargs)
    finally:
        tape.checkpoint_serial = None
    _core._forget_abandoned()
    numbers = itertools.takewhile(lambda number: number > first_number, reversed(tape.stores))
    made = {id(tape.stores[number]): tape.stores[number] for number in list(numbers)}
    outputs = [
        _Output(position, part.store, _sum(y))
        for position, y in enumerate(flatten(result)[0])
        if (part := tape.part_of(name, y)) and id(part.store) in made
    ]
    for output in outputs:
        made.pop(id(output.adjoint), None)
    escaped = [*made.values()]
    tape.steps.append(_Checkpoint(name, tape, fn, leaves, structure, versions, outputs, escaped))
    return result


def checkpoint(fn: Callable[_P, _R]) -> Callable[_P, _R]:
    """Wrap `fn` so that its gradient needs less memory, at the cost of calling it twice.

    Under `grad`, only the arguments are kept, and `fn` runs again in the backward pass. It must
    give the same result then, and write only to tensors that it has made itself. Checkpoints may
    nest.
    """
    check_callable("checkpoint", fn)
    name = str(getattr(fn, "__name__", type(fn).__name__))

    @functools.wraps(fn)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        tape = this_thread.levels[-1] if this_thread.levels else None
        if not isinstance(tape, Tape) or tape.checkpoint_serial is not None:
            return fn(*args, **kwargs)
        return _run_first(name, tape, fn, (args, kwargs))

    return call
