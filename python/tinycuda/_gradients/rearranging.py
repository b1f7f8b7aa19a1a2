"""The gradients of operators that only move values: by index, side by side, or between devices."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._core import Device, Tensor
from tinycuda._functions.creation.ranges import arange
from tinycuda._gradients.adjoints import Scattered
from tinycuda._gradients.levels import locate
from tinycuda._gradients.products import sum_to
from tinycuda._gradients.tracing import (
    Backward,
    Rule,
    carries_gradient,
    finish,
    is_traced,
    linear,
    primitive,
    record,
)


def _entries(key: Any, axis: int | None) -> list[Any]:
    """A subscript in which nothing can change unnoticed before the backward pass."""

    def fixed(entry: Any) -> Any:
        if isinstance(entry, np.ndarray | list | tuple | range):
            array = _core.array(entry, device="cpu")
            return array if array.size or isinstance(entry, np.ndarray) else array.astype(np.int64)
        if isinstance(entry, slice):
            bounds = entry.start, entry.stop, entry.step
            return slice(*[None if bound is None else operator.index(bound) for bound in bounds])
        return entry

    return [fixed(entry) for entry in (key if isinstance(key, tuple) and axis is None else [key])]


def _key(
    entries: Sequence[Any], axis: int | None, shape: tuple[int, ...], device: Device
) -> tuple[Any, ...]:
    """With an axis, the subscript that take_along_axis stands for."""
    if axis is None:
        return tuple(entries)
    return tuple(
        entries[0]
        if each == axis % len(shape)
        else arange(n, device=device).reshape(n, *[1] * (len(shape) - 1 - each))
        for each, n in enumerate(shape)
    )


def gather(x: Tensor, key: Any, axis: int | None) -> Tensor:
    shape = x.shape

    def backward(g: Tensor, wanted: Sequence[bool], *entries: Any) -> list[Scattered]:
        return [Scattered(_key(entries, axis, shape, g.device), g)]

    def select(values: Tensor) -> Tensor:
        return values[key] if axis is None else _core._along_axis(values, key, axis)

    def forward() -> tuple[Tensor, list[Any], Backward]:
        return select(_core._alias(x)), _entries(key, axis), backward

    name = "indexing" if axis is None else "take_along_axis"
    return primitive(name, [x], forward, lambda tangents, *entries: select(tangents[0]))


def _is_last_write(x: Tensor, key: tuple[Any, ...], shape: tuple[int, ...]) -> Tensor:
    """For each element of x[key], which has that shape: whether no later index repeats its own."""
    order = arange(math.prod(shape), device=x.device).reshape(shape)
    winners = _core.empty(x.shape, np.int64, device=x.device)  # read only where it is written
    winners[key] = order
    return winners[key] == order


def scatter(name: str, op: str, x: Tensor, key: Any, axis: int | None, values: Tensor) -> None:
    shape = values.shape
    is_recorded = is_traced(x, values) and carries_gradient(name, x) and x.size > 0
    if is_recorded and op not in ("add", "cast"):
        raise RuntimeError(f"grad: {name} has no gradient rule; use stop_gradient or custom_vjp")

    def backward(g: Tensor, wanted: Sequence[bool], *entries: Any) -> list[Tensor | None]:
        key = _key(entries, axis, g.shape, g.device)
        chosen = g[key] if wanted[0] else None
        if op == "cast":
            # With a mask, a number would be written by a pass over all of g.
            g[key] = _core.zeros((), g.dtype, device=g.device)
            if chosen is not None:
                chosen = _core.where(_is_last_write(g, key, chosen.shape), chosen, 0)
        return [None if chosen is None else sum_to(chosen, shape)]

    def write(target: Tensor, source: Tensor) -> None:
        if axis is not None:
            _core._along_axis(target, key, axis, source)
        elif op == "cast":
            target[key] = source
        else:
            _core._update_at(op, target, key, source)

    def push(target: Tensor, tangents: Sequence[Tensor | None], *entries: Any) -> None:
        if tangents[0] is not None:
            write(target, tangents[0])
        elif op == "cast":
            write(target, _core.zeros((), target.dtype, device=target.device))

    before = locate(x).version
    write(_core._alias(x, -1, True), _core._alias(values))
    if is_recorded and locate(x).version != before:
        rule = Rule(backward, _entries(key, axis), push)
        finish(record(name, (x, values), rule, is_written=True, is_indexed=True))


def sort(x: Tensor, axis: int, descending: bool) -> Tensor:
    return gather(x, _core._sort(x, axis, descending, x.shape[axis]), axis)


def concat(parts: list[Tensor], axis: int) -> Tensor:
    def forward() -> tuple[Tensor, list[Tensor], Backward]:
        joined = _core.concat([_core._alias(part) for part in parts], axis)
        edges = [0, *itertools.accumulate(part.shape[axis] for part in parts)]
        before = [slice(None)] * (axis % joined.ndim)
        return joined, [], lambda g, _: [g[*before, i:j] for i, j in itertools.pairwise(edges)]

    def push(tangents: Sequence[Tensor | None]) -> Tensor:
        pairs = zip(tangents, parts, strict=True)
        return _core.concat([_core.zeros_like(x) if t is None else t for t, x in pairs], axis)

    return primitive("concat", parts, forward, push)


def move(x: Tensor, device: str, dtype: Any) -> Tensor:
    """The adjoint takes the gradient back to its device."""
    return linear("to", x, lambda values: values.to(device, dtype), lambda g: g)
