"""Tells each level of a write, and lets a function that is written in Python give itself a rule.

A rule is written once, for reverse mode. Forward mode transposes it, unless it has a `push` that is
quicker. A rule is made of ordinary operators, so it has derivatives in turn.
"""

import operator
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias, TypeVar

from tinycuda import _core
from tinycuda._core import Tensor
from tinycuda._gradients import levels
from tinycuda._gradients.levels import (
    Level,
    is_traced as is_traced,
    locate,
    public_name,
    run_outside,
    this_thread,
)
from tinycuda._gradients.places import Part, layout_of
from tinycuda._gradients.tape import Backward as Backward, Tape

_Outputs = TypeVar("_Outputs", Tensor, tuple[Tensor, ...])

# push(tangents, *saved) gives the result's tangent from the inputs', of which None are zeros.
# After an indexed write it gets the result's tangent first, and edits that.
Push: TypeAlias = Callable[..., Tensor | None]
# A forward level's place among the others, the level, and the arguments of `_push`.
Sequel: TypeAlias = tuple[Any, ...]


class Rule(NamedTuple):
    backward: Backward
    saved: Sequence[object] = ()
    push: Push | None = None


def is_differentiable(x: Tensor) -> bool:
    return x.dtype.kind in "fcV" and x.itemsize > 1  # bfloat16's kind is V


def is_higher_order() -> bool:
    """Whether rules that are recorded now may be differentiated, transposed or run twice."""
    active = this_thread.levels
    return len(active) > 1 or (len(active) == 1 and not active[0].runs_once)


def spared(is_unused: Any, x: Any) -> Tensor:
    """For rules: x, but 0 where it has no effect, so that an infinity or NaN there spoils nothing.

    A finite x still has an effect on the next derivative, as a residual of zero has on a Hessian.
    """
    return _core.where(is_unused & ~_core.isfinite(x) if this_thread.levels else is_unused, 0, x)


def flat_power(x: Tensor, p: float = 0.5) -> Tensor:
    """`x ** p`, for norms. Where x is zero its slope is zero, in both modes and at any order."""
    if is_traced(x):
        constant = _core._alias(x)
        return _core.where(x == 0, flat_power(constant, p), _core.where(x == 0, 1, x) ** p)
    return _core.sqrt(x) if p == 0.5 else x**p


def carries_gradient(name: str, result: Tensor) -> bool:
    """False for integers and bools."""
    if result.dtype.kind in "biu":
        return False
    if is_differentiable(result):
        return True
    raise TypeError(
        f"grad: {public_name(name)} gives {result.dtype}, but a gradient passes only through "
        "floats of 16 bits or more; use stop_gradient or custom_vjp"
    )


def snapshot(level: Level, x: Tensor) -> Tensor:
    """A copy for that level's rule, in which the axes that repeat take no room."""
    distinct = tuple([slice(None) if stride else slice(1) for stride in x.strides])
    return _core.broadcast_to(run_outside(level, x[*distinct, ...].copy, "K"), x.shape)


def _push(
    name: str, rule: Any, saved: Any, result: Part, inputs: Sequence[Part | None], is_indexed: bool
) -> None:
    """The rule is None for a write of constants."""
    tangents = [part and part.store.read(part.place) for part in inputs]
    store, place = result
    if is_indexed:
        rule.push(store.writable(place), tangents, *saved)
    elif rule is None or not [t for t in tangents if t is not None]:
        store.write(place, None)
    elif rule.push:
        store.write(place, rule.push(tangents, *saved))
    else:
        transposed = import_module("tinycuda._gradients.forward").transposed
        rule = Rule(rule.backward, saved)
        store.write(place, transposed(name, rule, tangents, place.layout, store.device))


def check_target(name: str, level: Level, target: Tensor) -> None:
    at = locate(target)
    if at.is_exposed:
        raise RuntimeError(
            f"grad: {name} writes a traced value to memory that another library shares; "
            "write to a copy"
        )
    if level.checkpoint_serial is not None and at.serial <= level.checkpoint_serial:
        raise RuntimeError(
            f"checkpoint: {name} writes to a tensor from outside the function, which runs again "
            "in the backward pass; return the value instead"
        )


def record(
    name: str, operands: tuple[Any, ...], rule: Rule, *, is_written: bool, is_indexed: bool = False
) -> list[Sequel]:
    """Notes a write to the first operand, which has been made or is the very next to be."""
    return _core._record(name, operands, rule, is_written, is_indexed)


def finish(sequels: list[Sequel]) -> None:
    """From the outside in: an inner tangent is computed from results whose outer ones it needs."""
    for _, level, *arguments in sorted(sequels, key=operator.itemgetter(0)):
        run_outside(level, _push, *arguments)


def _check_closed(
    name: str, saved: Sequence[object], outputs: Sequence[Tensor], since: int
) -> None:
    serials = {locate(x).serial for x in outputs}
    for x in saved:
        is_float = type(x) is Tensor and is_differentiable(x)
        if is_float and (serial := locate(x).serial) > since and serial not in serials:  # type: ignore[arg-type]
            raise RuntimeError(
                f"grad: {public_name(name)} has a gradient, but no derivative of a higher order"
            )


def primitive(
    name: str,
    inputs: Sequence[Tensor | None],
    forward: Callable[[], tuple[_Outputs, Sequence[Any], Any]],
    push: Any = None,
    *,
    exempts: bool = True,
) -> _Outputs:
    """Calls `forward` with tracing off. It gives the output, the tensors to save, and the rule.

    For a tuple of outputs it gives a tuple of rules, and `push` is one too. Each rule sees the
    gradient of its own output alone, and runs only if that was used.

    A rule must reach tensors through its arguments alone, so that writes to them are noticed. To be
    differentiable it may save inputs, outputs and integers, but nothing else made in `forward`.
    `forward` can use no traced tensor but `inputs` and their views, and without `exempts`, none.
    """
    if not is_traced(*inputs):
        return forward()[0]
    active, exempt, last_serial = this_thread.levels, this_thread.exempt, _core._last_serial()
    levels.check_recorded(name, inputs)
    given: Any
    traced = [(x, locate(x)) for x in inputs if x is not None and is_traced(x)]
    try:
        this_thread.levels = ()
        if exempts:
            this_thread.exempt = exempt.union([at.variable for _, at in traced])
        given, saved, backward = forward()
    finally:
        this_thread.levels, this_thread.exempt = active, exempt
    if any(locate(x).version != at.version for x, at in traced):
        raise RuntimeError(f"grad: {name} overwrites a traced input; give it a copy")

    is_lone = type(given) is Tensor
    outputs: list[Any] = [given] if is_lone else [*given]
    rules = [backward] if is_lone else backward
    pushes = [push] if is_lone else push or [None] * len(outputs)
    varying = [i for i, y in enumerate(outputs) if carries_gradient(name, y) and y.size]
    serials: set[int] = set()
    for i in varying:
        if not is_own(y := outputs[i], last_serial) or locate(y).serial in serials:
            outputs[i] = _core._alias(y).copy("K")
            saved = [outputs[i] if x is y else x for x in saved]
        serials.add(locate(outputs[i]).serial)
    if len(active) > 1:
        _check_closed(name, saved, outputs, last_serial)
    for level in active:
        if isinstance(level, Tape):
            level.has_custom_rules |= not exempts
    sequels = []
    for i in varying:
        rule = Rule(rules[i], saved, pushes[i])
        sequels += record(name, (outputs[i], *inputs), rule, is_written=True)
    finish(sequels)
    return outputs[0] if is_lone else tuple(outputs)  # type: ignore[return-value]


def linear(
    name: str, x: Tensor, apply: Callable[[Tensor], Tensor], adjoint: Callable[[Tensor], Any]
) -> Tensor:
    """A primitive that is linear in x, given its conjugate transpose. Both may come back here."""
    if not is_traced(x):
        return apply(_core._alias(x))
    last_serial, y = _core._last_serial(), apply(_core._alias(x))
    if not carries_gradient(name, y) or y.size == 0:
        return y
    y = y if is_own(y, last_serial) else _core._alias(y).copy("K")
    rule = Rule(lambda g, wanted: [adjoint(g)], (), lambda t: linear(name, t[0], apply, adjoint))
    if sequels := record(name, (y, x), rule, is_written=True):
        finish(sequels)
    return y


def is_own(x: Tensor, last_serial: int) -> bool:
    """Whether x is all of a storage that is newer than that, and ours to write."""
    _, offset, nbytes, serial, _, is_exposed, is_readonly = _core._locate(x)
    if serial <= last_serial or is_exposed or is_readonly or offset or x.nbytes != nbytes:
        return False
    return layout_of(x).packed_size == x.size
