"""The gradients of operators that only move values: by index, side by side, or between devices."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

import tinycuda as tc
from tinycuda import _core
from tinycuda._composing import working_dtype
from tinycuda._core import Tensor
from tinycuda._gradients.products import sum_to
from tinycuda._tracing import Backward, carries_gradient, locate, part_of, primitive, record


def _entries(key: Any, axis: int | None) -> list[Any]:
    """A subscript in which nothing can change unnoticed before the backward pass."""

    def fixed(entry: Any) -> Any:
        if isinstance(entry, np.ndarray | list | tuple | range):
            array = tc.array(entry, device="cpu")
            return array if array.size or isinstance(entry, np.ndarray) else array.astype(tc.int64)
        if isinstance(entry, slice):
            bounds = entry.start, entry.stop, entry.step
            return slice(*[None if bound is None else operator.index(bound) for bound in bounds])
        return entry

    return [fixed(entry) for entry in (key if isinstance(key, tuple) and axis is None else [key])]


def _key(entries: Sequence[Any], axis: int | None, x: Tensor) -> tuple[Any, ...]:
    """With an axis, the subscript that take_along_axis stands for."""
    if axis is None:
        return tuple(entries)
    return tuple(
        entries[0]
        if each == axis % x.ndim
        else tc.arange(n, device=x.device).reshape(n, *[1] * (x.ndim - 1 - each))
        for each, n in enumerate(x.shape)
    )


def gather(x: Tensor, key: Any, axis: int | None) -> Tensor:
    shape = x.shape

    def backward(g: Tensor, wanted: Sequence[bool], *entries: Any) -> list[Tensor]:
        total = tc.zeros(shape, working_dtype(g.dtype), device=g.device)
        tc.add_at(total, _key(entries, axis, total), g)
        return [total]

    def forward() -> tuple[Tensor, list[Any], Backward]:
        values = _core._alias(x)
        y = values[key] if axis is None else _core._along_axis(values, key, axis)
        return y, _entries(key, axis), backward

    return primitive("indexing" if axis is None else "take_along_axis", [x], forward)


def scatter(name: str, op: str, x: Tensor, key: Any, axis: int | None, values: Tensor) -> None:
    inputs, shape = [part_of(name, x), part_of(name, values)], values.shape
    is_recorded = any(inputs) and carries_gradient(name, x) and x.size > 0
    if is_recorded and op not in ("add", "cast"):
        raise RuntimeError(f"grad: {name} has no gradient rule; use stop_gradient or custom_vjp")

    def backward(g: Tensor, wanted: Sequence[bool], *entries: Any) -> list[Tensor | None]:
        key = _key(entries, axis, g)
        chosen = g[key]
        if op == "cast":  # of repeated indices the last has won
            order = tc.arange(chosen.size, device=g.device).reshape(chosen.shape)
            winners = tc.full(g.shape, -1, device=g.device)
            winners[key] = order
            g, chosen = tc.where(winners < 0, g, 0), tc.where(winners[key] == order, chosen, 0)
        return [g, sum_to(chosen, shape) if wanted[1] else None]

    before = locate(x).version
    target, source = _core._alias(x, -1, True), _core._alias(values)
    if axis is not None:
        _core._along_axis(target, key, axis, source)
    elif op == "cast":
        target[key] = source
    else:
        _core._update_at(op, target, key, source)
    if is_recorded and locate(x).version != before:
        record(name, x, inputs, backward, _entries(key, axis), is_written=True)


def sort(x: Tensor, axis: int, descending: bool) -> Tensor:
    return gather(x, _core._sort(x, axis, descending, x.shape[axis]), axis)


def concat(parts: list[Tensor], axis: int) -> Tensor:
    def forward() -> tuple[Tensor, list[Tensor], Backward]:
        joined = _core.concat([_core._alias(part) for part in parts], axis)
        edges = [0, *itertools.accumulate(part.shape[axis] for part in parts)]
        before = [slice(None)] * (axis % joined.ndim)
        return joined, [], lambda g, _: [g[*before, i:j] for i, j in itertools.pairwise(edges)]

    return primitive("concat", parts, forward)


def move(x: Tensor, device: str, dtype: Any) -> Tensor:
    """The adjoint takes the gradient back to its device."""
    return primitive("to", [x], lambda: (_core._alias(x).to(device, dtype), [], lambda g, _: [g]))
