"""Forward mode: each tangent is computed with its value, and freed with it."""

from collections.abc import Callable, Sequence
from typing import Any

from tinycuda import _core
from tinycuda._common.composing import cast
from tinycuda._common.trees import flatten, flatten_like, unflatten
from tinycuda._core import Device, Tensor
from tinycuda._gradients.adjoints import Scattered
from tinycuda._gradients.arguments import (
    Traced,
    check_callable,
    check_outputs,
    read_like,
    trace,
    unshared,
)
from tinycuda._gradients.levels import Level, run_outside
from tinycuda._gradients.places import Layout, Part
from tinycuda._gradients.tangents import Tangent
from tinycuda._gradients.tape import read_gradient
from tinycuda._gradients.tracing import Rule
from tinycuda._gradients.transform import Pullback


class Tangents(Level):
    store_type = Tangent
    is_forward = True


def transposed(
    name: str, rule: Rule, tangents: list[Tensor | None], result: Layout, device: Device
) -> Tensor | None:
    """A backward rule is linear in its gradient, and its transpose is the forward rule."""

    def as_tensor(position: int, given: Any, tangent: Tensor | None) -> Tensor | None:
        if given is None or tangent is None:
            return None
        if isinstance(given, Scattered):
            return given.dense(tangent.shape)
        gradient = read_gradient(name, position, given, tangent.shape)
        return gradient.real if tangent.dtype.kind != "c" else cast(gradient, tangent.dtype)

    def backward(g: Tensor) -> list[Tensor | None]:
        found = rule.backward(g, [t is not None for t in tangents], *rule.saved)
        return [as_tensor(i, *pair) for i, pair in enumerate(zip(found, tangents, strict=True))]

    anywhere = _core.ones(result.shape, result.dtype, device=device)
    return Pullback(name, backward, [anywhere], False, runs_once=True).adjoints(tangents)[0]


def push_forward(
    name: str,
    fn: Callable[..., Any],
    primals: Sequence[Any],
    tangents: Sequence[Any],
    has_aux: bool,
) -> tuple[Traced, list[Any]]:
    """The tangents of the outputs' leaves, from those of the arguments'. None stands for zeros."""
    level, last_serial = Tangents(), _core._last_serial()

    def write_tangents(arguments: list[tuple[Any, Part | None]]) -> None:
        for (x, part), tangent in zip(arguments, tangents, strict=True):
            if part is not None and tangent is not None:
                # The function may write to the memory of a tangent.
                part.store.write(part.place, read_like(name, "tangent", tangent, x).copy("K"))

    traced = trace(
        name, level, fn, primals, has_aux, lambda x: run_outside(level, write_tangents, x)
    )
    check_outputs(name, traced)
    found = [part and part.store.read(part.place) for _, part in traced.outputs]
    return traced, unshared(found, [y for y, _ in traced.outputs], last_serial)


def jvp(
    fn: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """Return `fn(*primals)` and its Jacobian-vector product with `tangents`, in forward mode.

    `primals` and `tangents` are tuples or lists with an item for each argument, and match in shape
    and dtype. The product has the structure of the value. With `has_aux=True`, `fn` returns
    `(value, aux)`, and `aux` is the third result.
    """
    check_callable("jvp", fn)
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError(
            "jvp: primals and tangents must be tuples or lists, with an item for each argument"
        )
    leaves = flatten_like("jvp: the tangents", tangents, flatten(tuple(primals))[1])
    traced, found = push_forward("jvp", fn, primals, leaves, has_aux)
    result = traced.value, unflatten(found, traced.output_structure)
    return (*result, traced.aux) if has_aux else result
