"""How a function that is written in Python gives itself a gradient rule."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from tinycuda._core import Tensor

# backward(output_grad, wanted, *saved) gives one gradient for each input; None if it is not wanted.
Backward: TypeAlias = Callable[..., Sequence[Tensor | None]]
Forward: TypeAlias = Callable[[], tuple[Tensor, Sequence[Tensor | None], Backward]]


def is_traced(*values: object) -> bool:
    """Whether a gradient is being taken with respect to any of them."""
    return False


def primitive(name: str, inputs: Sequence[Tensor | None], forward: Forward) -> Tensor:
    """Calls `forward` with tracing off. It gives the output, the tensors to save, and the rule.

    The rule must reach tensors through its arguments alone, so that writes to them are noticed.
    """
    return forward()[0]
