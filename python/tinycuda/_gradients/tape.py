"""Reverse mode: a level that notes each write to a variable, and goes through them backwards."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from tinycuda import _core
from tinycuda._core import Tensor
from tinycuda._gradients.adjoints import Adjoint, Scattered
from tinycuda._gradients.levels import Level, this_thread
from tinycuda._gradients.places import Part

# backward(output_grad, wanted, *saved) gives one gradient for each input; None if it is not wanted.
# A function in its place is called if it is wanted, after the saved tensors are released.
Backward: TypeAlias = Callable[..., Sequence[Tensor | Scattered | Callable[[], Tensor] | None]]


class Segment(Protocol):
    """A step that stands for many."""

    def propagate(self) -> None: ...


class Entry(NamedTuple):
    """C makes and reads these, by the order of their fields."""

    name: str
    result: Part
    is_first: bool  # of the writes to that variable
    is_indexed: bool  # it wrote only some of `result`, so its rule edits that gradient in place
    inputs: Sequence[Part | None]
    backward: Backward | None  # None for a write of constants
    saved: Sequence[object]
    versions: Sequence[int | None]


Step: TypeAlias = Entry | Segment


class Tape(Level):
    store_type = Adjoint

    def __init__(self, *, runs_once: bool) -> None:
        super().__init__()
        self.runs_once = runs_once
        self.steps: list[Step] = []
        self.has_custom_rules = False


def read_gradient(name: str, position: int, given: Any, shape: tuple[int, ...]) -> Tensor:
    gradient: Tensor = given if type(given) is Tensor else given()
    if gradient.shape != shape:
        raise ValueError(
            f"grad: the rule of {name} gives a gradient of shape {gradient.shape} for input "
            f"{position}, which has shape {shape}"
        )
    return gradient


def add_gradient(name: str, position: int, part: Part, given: Any) -> None:
    """What a rule has given for the input at that position."""
    adjoint, place = part
    if type(given) is Scattered:
        adjoint.add_scattered(place, given)
        return
    adjoint.add(place, read_gradient(name, position, given, place.layout.shape))


def propagate(steps: list[Step]) -> None:
    """Empties the list, which frees each saved tensor after its last use."""
    try:
        _core._propagate(steps, bool(this_thread.levels))
    finally:
        steps.clear()  # or a traceback would keep them all
