"""The gradient of a storage, which is laid out as the storage is.

A view of the storage is the same view of its gradient. So no view needs a rule, and a write through
one view is seen through all others.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import cast, working_dtype
from tinycuda._core import Device, Tensor

_MOST_PIECES = 64  # that wait for the rest of a split, each holding memory of its own


def _is_packed(axes: list[tuple[int, int]], size: int) -> bool:
    covered = 1
    for stride, extent in axes:
        if stride != covered:
            return False
        covered *= extent
    return covered == size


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

    def axes(self) -> list[tuple[int, int]]:
        """The stride and extent of those that matter, fastest first."""
        return sorted([axis for axis in zip(self.strides, self.shape, strict=True) if axis[1] != 1])

    def covers(self, size: int) -> bool:
        """Whether it has each of the first `size` elements once, with no axis reversed."""
        return self.offset == 0 and _is_packed(self.axes(), size)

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
        forward = _core._strided(flat[lowest:], self.shape, strides, writable=True)
        return _core.flip(forward, flipped) if flipped else forward


def _rearrange(values: Tensor, source: Place, target: Place) -> Tensor:
    """From one place that covers a storage to another; a view, where the values allow it."""
    if source == target:
        return values
    order = target.order()
    in_memory_order = values.transpose(source.order()).reshape([target.shape[a] for a in order])
    return in_memory_order.transpose(sorted(range(len(order)), key=order.__getitem__))


def _are_tiles(places: list[Place], size: int) -> bool:
    """Whether they are the equal parts of a split, which leave no element out."""
    offsets = sorted(place.offset for place in places)
    forms = {tuple(place.axes()) for place in places}
    steps = {after - before for before, after in itertools.pairwise(offsets)}
    if len(forms) != 1 or len(steps) > 1:
        return False
    axes = [*forms.pop(), *[(step, len(places)) for step in steps]]
    return offsets[0] == 0 and _is_packed(sorted(axes), size)


def _add_to(buffer: Tensor, place: Place, gradient: Tensor) -> None:
    axis = place.overlapping_axis()
    if axis is None:
        view = place.view(buffer)
        _core.add(view, gradient, view)
        return
    first = place.first_along([axis])
    for i in range(place.shape[axis]):
        part = first._replace(offset=first.offset + i * place.strides[axis])
        _add_to(buffer, part, gradient[*[slice(None)] * axis, i : i + 1])


class Scattered(NamedTuple):
    """A gradient that is zero but for `values` at `key`, where repeated indices add up."""

    key: Any
    values: Tensor


class Adjoint:
    """The sum of the gradients that have reached a variable, in the cheapest form that serves.

    Each call costs as much as the elements that it names, apart from making one buffer. A half type
    is widened at its first addition, and rounded when it is taken.
    """

    __slots__ = (
        "_buffer",
        "_offsets",
        "_pieces",
        "_pieces_size",
        "_whole",
        "device",
        "dtype",
        "size",
        "start",
    )

    def __init__(self, dtype: np.dtype[Any], device: Device, start: int, size: int) -> None:
        self.dtype, self.device, self.size = dtype, device, size
        self.start = start  # in bytes, within the storage
        self._offsets: Tensor | None = None  # 0, 1, 2, ..., for indices into overlapping views
        self._clear()

    def _clear(self) -> None:
        # Either a vector that is ours to write, or values that others may hold too.
        self._buffer: Tensor | None = None
        self._whole: tuple[Place, Tensor] | None = None
        # These wait for the rest of a split, which saves filling a buffer with zeros.
        self._pieces: list[tuple[Place, Tensor]] = []
        self._pieces_size = 0

    def _is_zero(self) -> bool:
        return self._buffer is None and self._whole is None and not self._pieces

    def add(self, place: Place, gradient: Tensor) -> None:
        if gradient.size == 0:
            return
        repeated = [axis for axis, n in enumerate(place.shape) if n > 1 and not place.strides[axis]]
        if repeated:
            place, gradient = place.first_along(repeated), gradient.sum(repeated, keepdims=True)
        if self._buffer is not None:
            _add_to(self._gather(for_sums=True), place, gradient.to(self.device))
        elif not place.covers(self.size):
            self._pieces.append((place, gradient.to(self.device, self.dtype)))
            self._pieces_size += gradient.size
            if self._pieces_size >= self.size or len(self._pieces) > _MOST_PIECES:
                self._gather()
        elif self._whole is None:
            self._whole = place, gradient.to(self.device, self.dtype)
        else:
            before = _rearrange(self._whole[1], self._whole[0], place)
            self._whole = place, before + gradient.to(self.device, working_dtype(self.dtype))

    def add_scattered(self, place: Place, gradient: Scattered) -> None:
        buffer = self._gather(for_sums=True)
        if place.overlapping_axis() is None:
            _core.add_at(place.view(buffer), gradient.key, gradient.values)
            return
        if self._offsets is None:
            self._offsets = _core._iota(self.size, self.device)
        _core.add_at(buffer, place.view(self._offsets)[gradient.key], gradient.values)

    def _gather(self, for_sums: bool = False) -> Tensor:
        """All of it in the buffer. `for_sums` says that more is about to be added."""
        if self._buffer is not None:
            if for_sums:
                self._buffer = cast(self._buffer, working_dtype(self.dtype))
            return self._buffer
        whole, pieces = self._whole, self._pieces
        self._clear()
        places = [place for place, _ in pieces]
        is_covered = whole is not None or _are_tiles(places, self.size)
        if whole is not None:
            assigned, added = [whole], pieces
        elif is_covered or (len(places) == 1 and places[0].overlapping_axis() is None):
            assigned, added = pieces, []
        else:
            assigned, added = [], pieces
        is_sum = for_sums or added or (whole is not None and whole[1].dtype != self.dtype)
        create = _core._deferred if is_covered else _core.zeros
        dtype = working_dtype(self.dtype) if is_sum else self.dtype
        self._buffer = create(self.size, dtype, device=self.device)
        for place, gradient in assigned:
            place.view(self._buffer)[...] = gradient
        for place, gradient in added:
            _add_to(self._buffer, place, gradient)
        return self._buffer

    def writable(self, place: Place) -> Tensor | None:
        """The gradient at that place, which stays there. Its dtype may be wider."""
        return None if self._is_zero() else place.view(self._gather())

    def take(self, place: Place, is_last: bool) -> Tensor | None:
        """The gradient of what was written there, which leaves none for what was there before."""
        if self._is_zero():
            return None
        covers = place.covers(self.size)
        if covers and self._whole is not None and not self._pieces:
            gradient = _rearrange(cast(self._whole[1], self.dtype), self._whole[0], place)
        else:
            gradient = place.view(self._gather())
        if covers or is_last:
            self._clear()
            return cast(gradient, self.dtype)
        taken = gradient.astype(self.dtype)
        gradient[...] = 0
        return taken
