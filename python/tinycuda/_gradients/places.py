"""Where a view's elements are in its storage.

A storage's gradient and its tangent are laid out as the storage is, so a view of it is the same
view of them. No view needs a rule, and a write through one is seen through all others.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import complex_dtype, real_dtype
from tinycuda._core import Tensor


def packed_size(axes: Sequence[tuple[int, int]]) -> int:
    """How many elements these strides and extents take, or -1 if they leave gaps or overlap."""
    covered = 1
    for stride, extent in sorted(axes):
        if stride != covered:
            return -1
        covered *= extent
    return covered


class Layout:
    """A dtype, a shape, and strides in elements that are 0 for an axis of one."""

    def __init__(
        self, dtype: np.dtype[Any], shape: tuple[int, ...], strides: tuple[int, ...]
    ) -> None:
        self.dtype, self.shape, self.strides = dtype, shape, strides
        self.itemsize, self.is_complex = dtype.itemsize, dtype.kind == "c"
        self.order = sorted(
            range(len(shape)), key=lambda axis: -abs(strides[axis])
        )  # slowest first
        self.axes = tuple(
            sorted([axis for axis in zip(strides, shape, strict=True) if axis[1] != 1])
        )
        self.packed_size = packed_size(self.axes)
        self.repeated = [axis for axis, n in enumerate(shape) if n > 1 and not strides[axis]]
        self.flipped = [axis for axis, stride in enumerate(strides) if stride < 0]
        self.lowest = sum(strides[axis] * (shape[axis] - 1) for axis in self.flipped)
        self.overlapping_axis = self._find_overlap()

    def _find_overlap(self) -> int | None:
        """The shorter of two axes that may reach the same element, as a sliding window's do."""
        reach, before = 0, 0
        for axis in reversed(self.order):
            if self.shape[axis] > 1:
                if abs(self.strides[axis]) <= reach:
                    return min(axis, before, key=self.shape.__getitem__)
                reach, before = reach + abs(self.strides[axis]) * (self.shape[axis] - 1), axis
        return None

    def around(self, size: int) -> "Layout":
        """The dense array of that size, in C order, of which this looks like a box."""
        steps = sorted({1, size, *(abs(stride) for stride in self.strides if stride)}, reverse=True)
        if any(long % short for long, short in itertools.pairwise(steps)):
            steps = sorted({1, size}, reverse=True)
        shape = tuple(long // short for long, short in itertools.pairwise(steps))
        return layout(self.dtype, shape, tuple(steps[1:]))

    def first_along(self, axes: Sequence[int]) -> "Layout":
        shape = [1 if axis in axes else n for axis, n in enumerate(self.shape)]
        strides = [0 if axis in axes else step for axis, step in enumerate(self.strides)]
        return layout(self.dtype, tuple(shape), tuple(strides))


layout = functools.lru_cache(4096)(Layout)


@functools.lru_cache(4096)
def _from_bytes(dtype: np.dtype[Any], shape: tuple[int, ...], steps: tuple[int, ...]) -> Layout:
    strides = [step // dtype.itemsize if n > 1 else 0 for n, step in zip(shape, steps, strict=True)]
    return layout(dtype, shape, tuple(strides))


def layout_of(x: Tensor) -> Layout:
    return _from_bytes(x.dtype, x.shape, x.strides)


class Place(NamedTuple):
    offset: int  # in elements of its own dtype
    layout: Layout

    def covers(self, size: int) -> bool:
        """Whether it has each of the first `size` elements once, with no axis reversed."""
        return self.offset == 0 and self.layout.packed_size == size

    def view(self, flat: Tensor) -> Tensor:
        """A real place may lie in complex memory, and the other way round."""
        offset, layout = self
        if layout.is_complex != (flat.dtype.kind == "c"):
            convert = complex_dtype if layout.is_complex else real_dtype
            flat = flat[: len(flat) - layout.is_complex * (len(flat) % 2)].view(convert(flat.dtype))
        size = flat.itemsize
        strides = [abs(stride) * size for stride in layout.strides]
        forward = _core._strided(
            flat[offset + layout.lowest :], layout.shape, strides, writable=True
        )
        return _core.flip(forward, layout.flipped) if layout.flipped else forward


def rearranged(values: Tensor, source: Layout, target: Layout) -> Tensor:
    """From one layout that covers a storage to another; a view, where the values allow it."""
    if source is target:
        return values
    order = target.order
    in_memory_order = values.transpose(source.order).reshape([target.shape[a] for a in order])
    return in_memory_order.transpose(sorted(range(len(order)), key=order.__getitem__))


class Store(_core._Store):
    """What one level keeps for a variable, which has `size` elements from byte `start` on.

    C makes it without a call of Python, so any further attributes start from their class's.
    """

    __slots__ = ()

    _whole: tuple[Place, Tensor] | None  # values that others may hold too
    _buffer: Tensor | None  # a vector, in the order of memory
    _pieces: tuple[tuple[Place, Tensor], ...]

    def is_whole(self, place: Place) -> bool:
        offset, layout = place
        return (
            not offset
            and layout.packed_size == self.size
            and layout.itemsize == self.dtype.itemsize
        )


class Part(NamedTuple):
    """A tensor as a part of a variable, without a reference to its memory."""

    store: Any
    place: Place
