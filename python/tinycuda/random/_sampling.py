"""Positions in a population, drawn with or without replacement."""

import math
from numbers import Number
from typing import Any, SupportsIndex

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_axis, read_integer
from tinycuda._common.composing import cast, require
from tinycuda._common.typing import DTypeLike, Shape
from tinycuda._core import Device, Tensor
from tinycuda._functions.indexing.index_arrays import take
from tinycuda._functions.math.scans import cumulative_sum
from tinycuda._functions.sorting.ordering import argsort, searchsorted, sort, top_k
from tinycuda._functions.sorting.sets import unique
from tinycuda.random._stream import Stream

# Below one in so many, repeats are rare enough to draw again, whatever the population.
_SPARSE = 16


class Population:
    """The slices of a tensor along an axis, or the integers below a count."""

    def __init__(self, name: str, a: Any, axis: SupportsIndex, device: Device) -> None:
        self.device, self.members, self.axis = device, None, 0
        if isinstance(a, Number) or getattr(a, "ndim", None) == 0:
            self.size = read_integer(name, "population", a)
            if not 0 <= self.size < 2**63:
                raise ValueError(f"{name}: cannot draw from a population of {self.size}")
        else:
            self.members = _core.asarray(a, device=device)
            self.axis = read_axis(name, axis, self.members.ndim)
            self.size = self.members.shape[self.axis]

    def pick(self, picks: Tensor, dtype: DTypeLike | None) -> Tensor:
        if self.members is not None:
            picks = take(self.members, picks, self.axis)
        elif dtype is not None and picks.size:
            _core.asarray(self.size - 1, dtype, device="cpu")  # raises unless all of them fit
        return picks if dtype is None else cast(picks, dtype)


def _below(stream: Stream, bound: int, count: Shape, device: Device) -> Tensor:
    return stream.draw("integers", count, np.uint64, device, bound - 1).view(np.int64)


def shuffled(stream: Stream, shape: Shape, device: Device, axis: int = 0) -> Tensor:
    """The order of random keys. With 64 bits, ties are too rare to bias it."""
    return argsort(_below(stream, 2**64, shape, device), axis=axis)


def _distinct(stream: Stream, population: int, count: int, device: Device) -> Tensor:
    if count * _SPARSE > population:
        return shuffled(stream, population, device)[:count].copy()
    found = _core.empty(0, np.int64, device=device)
    while len(found) < count:
        found = _core.concat([found, _below(stream, population, 2 * count, device)])
        found = found[sort(unique(found, return_index=True)[1])]
    return found[:count].copy()


def check_probabilities(p: Tensor, population: int, distinct: int) -> None:
    if p.shape != (population,):
        raise ValueError(f"choice: p has shape {p.shape}, but the population is {population}")
    # NumPy's tolerance, which is wider for probabilities that were rounded more.
    epsilon = {2: 2.0**-7, 4: 2.0**-23}.get(p.itemsize, 2.0**-52)
    is_whole = abs(cast(p, np.float64).sum() - 1) <= math.sqrt(epsilon)
    require(p >= 0, ValueError("choice: the probabilities must not be negative or NaN"))
    require(is_whole, ValueError("choice: the probabilities do not sum to 1"))
    require(
        (p > 0).sum() >= distinct,
        ValueError(f"choice: fewer than {distinct} probabilities are above zero"),
    )


def _weighted(stream: Stream, p: Tensor, count: int) -> Tensor:
    # In integers, whose running sums never fall and stand still at a zero, on any device.
    ends = cumulative_sum((p * 2.0**61).astype(np.int64))
    limit = (ends[-1] - 1).astype(np.uint64)
    places = stream.draw("integers", count, np.uint64, p.device, limit).view(np.int64)
    return searchsorted(ends, places, side="right")


def positions(
    stream: Stream, population: int, count: int, replace: bool, p: Tensor | None, device: Device
) -> Tensor:
    if count == 0:
        return _core.empty(0, np.int64, device=device)
    if p is None:
        return (_below if replace else _distinct)(stream, population, count, device)
    p = p.to(device, np.float64)
    if replace:
        return _weighted(stream, p, count)
    # A race of exponential clocks ends in the order of drawing one after another.
    times = stream.draw("exponential", population, np.float64, device)
    return top_k(_core.where(p > 0, p / times, -1), count).indices
