"""The gradient of a storage, which is laid out as the storage is.

A view of the storage is the same view of its gradient. So no view needs a rule, and a write through
one view is seen through all others.
"""

from typing import Any, NamedTuple

import numpy as np

from tinycuda import _core
from tinycuda._core import Device, Tensor


class Place(NamedTuple):
    """Where a view's elements are, counted in elements."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @staticmethod
    def of(x: Tensor, byte_offset: int) -> "Place":
        size, shape = x.itemsize, x.shape
        strides = [step // size if n > 1 else 0 for n, step in zip(shape, x.strides, strict=True)]
        return Place(byte_offset // size, shape, tuple(strides))

    def order(self) -> list[int]:
        """The axes, slowest first."""
        return sorted(range(len(self.shape)), key=lambda axis: -abs(self.strides[axis]))

    def covers(self, size: int) -> bool:
        """Whether it has each of the first `size` elements once, with no axis reversed."""
        covered = 1
        for stride, extent in sorted(zip(self.strides, self.shape, strict=True)):
            if extent != 1 and stride != covered:
                return False
            covered *= extent
        return covered == size and self.offset == 0

    def overlapping_axis(self) -> int | None:
        """The shorter of two axes that may reach the same element, as a sliding window's do."""
        reach, before = 0, 0
        for axis in reversed(self.order()):
            if self.shape[axis] > 1:
                if abs(self.strides[axis]) <= reach:
                    return min(axis, before, key=self.shape.__getitem__)
                reach, before = reach + abs(self.strides[axis]) * (self.shape[axis] - 1), axis
        return None

    def first_along(self, axes: list[int]) -> "Place":
        shape = [1 if axis in axes else n for axis, n in enumerate(self.shape)]
        strides = [0 if axis in axes else step for axis, step in enumerate(self.strides)]
        return Place(self.offset, tuple(shape), tuple(strides))

    def view(self, flat: Tensor) -> Tensor:
        flipped = [axis for axis, stride in enumerate(self.strides) if stride < 0]
        lowest = self.offset + sum(self.strides[axis] * (self.shape[axis] - 1) for axis in flipped)
        strides = [abs(stride) * flat.itemsize for stride in self.strides]
        return _core.flip(
            _core._strided(flat[lowest:], self.shape, strides, writable=True), flipped
        )


def _rearrange(values: Tensor, source: Place, target: Place) -> Tensor:
    """From one place that covers a storage to another; a view, where the values allow it."""
    if source == target:
        return values
    order = target.order()
    in_memory_order = values.transpose(source.order()).reshape([target.shape[a] for a in order])
    return in_memory_order.transpose(sorted(range(len(order)), key=order.__getitem__))


def _are_tiles(places: list[Place], size: int) -> bool:
    """Whether they are the equal parts of a split, which leave no element out."""
    first, *others = sorted(places)
    step = others[0].offset - first.offset if others else 0
    if others != [first._replace(offset=first.offset + step * i) for i in range(1, len(places))]:
        return False
    return Place(first.offset, (len(places), *first.shape), (step, *first.strides)).covers(size)


class Adjoint:
    """The sum of the gradients that have reached a variable, in the cheapest form that serves."""

    __slots__ = ("_buffer", "_pieces", "_pieces_size", "_whole", "device", "dtype", "size", "start")

    def __init__(self, dtype: np.dtype[Any], device: Device, start: int, size: int) -> None:
        self.dtype, self.device, self.size = dtype, device, size
        self.start = start  # in bytes, within the storage
        self._clear()

    def _clear(self) -> None:
        # Either a vector that is ours to write, or values that others may hold too.
        self._buffer: Tensor | None = None
        self._whole: tuple[Place, Tensor] | None = None
        # These wait for the rest of a split, which saves filling a buffer with zeros.
        self._pieces: list[tuple[Place, Tensor]] = []
        self._pieces_size = 0

    def add(self, place: Place, gradient: Tensor) -> None:
        if gradient.size == 0:
            return
        repeated = [axis for axis, n in enumerate(place.shape) if n > 1 and not place.strides[axis]]
        if repeated:
            place, gradient = place.first_along(repeated), gradient.sum(repeated, keepdims=True)
        gradient = gradient.to(self.device, self.dtype)
        if self._buffer is not None:
            self._add_to(self._buffer, place, gradient)
        elif not place.covers(self.size):
            self._pieces.append((place, gradient))
            self._pieces_size += gradient.size
            if self._pieces_size >= self.size:
                self._gather()
        elif self._whole is None:
            self._whole = place, gradient
        else:
            self._whole = place, _rearrange(self._whole[1], self._whole[0], place) + gradient

    def _add_to(self, buffer: Tensor, place: Place, gradient: Tensor) -> None:
        axis = place.overlapping_axis()
        if axis is None:
            view = place.view(buffer)
            view += gradient
            return
        first = place.first_along([axis])
        for i in range(place.shape[axis]):
            part = first._replace(offset=first.offset + i * place.strides[axis])
            self._add_to(buffer, part, gradient[*[slice(None)] * axis, i : i + 1])

    def _gather(self) -> Tensor:
        if self._buffer is not None:
            return self._buffer
        whole, pieces = self._whole, self._pieces
        self._clear()
        if whole is not None:
            assigned, added = [whole], pieces
        elif _are_tiles([place for place, _ in pieces], self.size):
            assigned, added = pieces, []
        else:
            assigned, added = [], pieces
        create = _core.empty if assigned else _core.zeros
        self._buffer = create(self.size, self.dtype, device=self.device)
        for place, gradient in assigned:
            place.view(self._buffer)[...] = gradient
        for place, gradient in added:
            self._add_to(self._buffer, place, gradient)
        return self._buffer

    def take(self, place: Place, is_last: bool) -> Tensor | None:
        """The gradient of what was written there, which leaves none for what was there before."""
        if self._buffer is None and self._whole is None and not self._pieces:
            return None
        covers = place.covers(self.size)
        if covers and self._whole is not None and not self._pieces:
            gradient = _rearrange(self._whole[1], self._whole[0], place)
        else:
            gradient = place.view(self._gather())
        if covers or is_last:
            self._clear()
            return gradient
        taken = gradient.copy("K")
        gradient[...] = 0
        return taken
