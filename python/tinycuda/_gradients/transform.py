"""grad and value_and_grad: trace a call, and go through its tape backwards."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_integers
from tinycuda._common.trees import flatten, unflatten
from tinycuda._core import Tensor
from tinycuda._gradients import hook
from tinycuda._gradients.places import Place, Scattered
from tinycuda._gradients.tracing import (
    Entry,
    Part,
    Tape,
    is_differentiable,
    is_own,
    locate,
    part_of,
    this_thread,
)
from tinycuda._runtime import graphs

_T = TypeVar("_T")

_open_tapes: set[Tape] = set()


def _update_watch() -> None:
    """C tests the set and acts on it under the GIL. A lock could be left held by Ctrl-C."""
    _core._watch(hook, _open_tapes)


def _call_traced(tape: Tape, call: Callable[[], _T]) -> _T:
    if this_thread.tape is not None:
        raise RuntimeError(
            "grad: called in a function whose gradient is being taken; gradients of gradients are "
            "not supported"
        )
    exempt, called_directly = this_thread.exempt, graphs.this_thread.calls_directly

    def stop() -> None:
        this_thread.tape, this_thread.exempt = None, exempt
        graphs.this_thread.calls_directly = called_directly
        tape.close()
        _open_tapes.discard(tape)
        _update_watch()

    # Ctrl-C can land anywhere, in the cleanup too. So that is safe to repeat, and runs twice.
    try:
        try:
            this_thread.tape, graphs.this_thread.calls_directly = tape, True
            _open_tapes.add(tape)
            _update_watch()
            return call()
        finally:
            stop()
    finally:
        stop()


def _trace_argument(tape: Tape, leaf: object) -> Tensor | None:
    """A view with a variable of its own, so that other views of its memory stay constants."""
    if leaf is None:
        return None
    x = _core.asarray(leaf) if isinstance(leaf, float | np.ndarray | np.floating) else leaf
    if not isinstance(x, Tensor) or not is_differentiable(x):
        found = f"a tensor of {x.dtype}" if isinstance(x, Tensor) else f"a {type(x).__name__}"
        raise TypeError(
            f"grad: a gradient is with respect to real floats in dicts, lists and tuples, but got "
            f"{found}; cast it, or pass it in an argument that argnums leaves out"
        )
    part_of("grad", x)  # refuses one that another tape traces
    if locate(x).is_exposed or not Place.of(x, 0).covers(x.size):
        x = x.copy("K")
    return _core._alias(x, tape.add_variable(x, locate(x).offset, x.size))


def _value_of(result: object, has_aux: bool) -> Tensor:
    if has_aux:
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError("grad: with has_aux=True the function must return a pair (value, aux)")
        result = result[0]
    if not isinstance(result, Tensor):
        hint = "; for a pair (value, aux), pass has_aux=True" if isinstance(result, tuple) else ""
        raise TypeError(
            f"grad: the function must return a tensor, not a {type(result).__name__}{hint}"
        )
    if result.ndim or not is_differentiable(result):
        raise TypeError(
            f"grad: the function must return a 0-d tensor of real floats, not one of shape "
            f"{result.shape} and dtype {result.dtype}"
        )
    return result


def _apply_rule(entry: Entry) -> Sequence[Any]:
    adjoint, place = entry.result
    gradient = adjoint.writable(place) if entry.is_indexed else adjoint.take(place, entry.is_first)
    if gradient is None or entry.backward is None:
        return [None] * len(entry.inputs)
    for x, version in zip(entry.saved, entry.versions, strict=True):
        if version is not None and isinstance(x, Tensor) and locate(x).version != version:
            raise RuntimeError(
                f"grad: the gradient of {entry.name} needs a tensor of shape {x.shape} whose "
                "memory has since been overwritten, or lent to another library; write x = x + y "
                "for x += y, or use a copy"
            )
    wanted = tuple([part is not None for part in entry.inputs])
    if not entry.is_indexed:
        gradient = _core._alias(gradient)  # read-only, since it may be another variable's too
    return entry.backward(gradient, wanted, *entry.saved)


def _propagate_last(entries: list[Entry]) -> None:
    name, inputs = entries[-1].name, entries[-1].inputs
    gradients = _apply_rule(entries.pop())
    for position, (part, given) in enumerate(zip(inputs, gradients, strict=True)):
        if part is None or given is None:
            continue
        if isinstance(given, Scattered):
            part.adjoint.add_scattered(part.place, given)
            continue
        each = given() if callable(given) else given
        if each.shape != part.place.shape:
            raise ValueError(
                f"grad: the rule of {name} gives a gradient of shape {each.shape} for input "
                f"{position}, which has shape {part.place.shape}"
            )
        part.adjoint.add(part.place, each)


def _collect(
    x: Tensor | None, part: Part | None, last_serial: int, seen: set[int]
) -> Tensor | None:
    """A gradient that shares its memory with nothing, so that it can be scaled in place."""
    if x is None or part is None:
        return None
    gradient = part.adjoint.take(part.place, is_last=True)
    if gradient is None:
        return _core.zeros_like(x)
    serial = locate(gradient).serial
    if serial not in seen and is_own(gradient, last_serial):
        seen.add(serial)
        return gradient
    copy = _core.empty_like(x)
    copy[...] = gradient
    return copy


def _differentiate(
    call: Callable[[list[Any]], Any], trees: list[Any], has_aux: bool
) -> tuple[Any, list[Any]]:
    tape = Tape()
    leaves, structure = flatten(trees)

    def forward() -> tuple[list[Tensor | None], list[Part | None], Any, Tensor, Part | None]:
        arguments = [_trace_argument(tape, leaf) for leaf in leaves]
        parts = [part_of("grad", x) for x in arguments]
        versions = [(x, locate(x).version) for x in arguments if x is not None]
        result = call(unflatten(arguments, structure))
        value = _value_of(result, has_aux)
        if any(locate(x).version != version for x, version in versions):
            raise RuntimeError(
                "grad: the memory of an argument was overwritten, or lent to another library, "
                "during the call; use a copy"
            )
        return arguments, parts, result, value, part_of("grad", value)

    try:
        arguments, parts, result, value, root = _call_traced(tape, forward)
        last_serial = _core._last_serial()
        if root is not None:
            root.adjoint.add(root.place, _core.ones_like(value))
        while tape.entries:
            _propagate_last(tape.entries)
    finally:
        tape.entries.clear()  # or a traceback would keep every saved tensor
    seen: set[int] = set()
    gradients = [_collect(*pair, last_serial, seen) for pair in zip(arguments, parts, strict=True)]
    return result, unflatten(gradients, structure)


def value_and_grad(
    fn: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that gives `(value, gradient)`, or with `has_aux`, `((value, aux), gradient)`.

    The arguments are those of `grad`.
    """
    if not callable(fn):
        raise TypeError(f"grad: expected a function, got {type(fn).__name__}")
    chosen = read_integers("grad", "argnums", argnums)

    @functools.wraps(fn)
    def call(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        positions = [i % len(args) for i in chosen if -len(args) <= i < len(args)]
        if len(set(positions)) < len(chosen):
            raise TypeError(
                f"grad: argnums={argnums} must name distinct positional arguments, of which the "
                f"call has {len(args)}"
            )

        def call_with(trees: list[Any]) -> Any:
            traced = dict(zip(positions, trees, strict=True))
            return fn(*[traced.get(i, argument) for i, argument in enumerate(args)], **kwargs)

        result, gradients = _differentiate(call_with, [args[i] for i in positions], has_aux)
        return result, tuple(gradients) if isinstance(argnums, Sequence) else gradients[0]

    return call


def grad(
    fn: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """A function that gives the gradient of `fn`, which returns a 0-d tensor.

    It is with respect to the positional argument `argnums`, or is a tuple for several, and is
    nested as that is. With `has_aux`, `fn` returns `(value, aux)` and this `(gradient, aux)`.
    """
    both = value_and_grad(fn, argnums, has_aux)

    @functools.wraps(fn)
    def call(*args: Any, **kwargs: Any) -> Any:
        result, gradient = both(*args, **kwargs)
        return (gradient, result[1]) if has_aux else gradient

    return call
