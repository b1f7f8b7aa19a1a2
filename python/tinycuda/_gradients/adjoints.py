"""The sum of the gradients that have reached a variable.

For complex values it is the derivative by the real part, plus i times that by the imaginary part.
So `.real` and `.imag` are views of it too.
"""

import functools
import itertools
from typing import Any, NamedTuple

from tinycuda import _core
from tinycuda._common.composing import cast, working_dtype
from tinycuda._core import Tensor
from tinycuda._gradients.places import (
    Layout,
    Place,
    Store,
    layout as layout_for,
    packed_size,
    rearranged,
)

# Pieces wait to be added up at once. Each may hold memory of its own.
_MOST_PIECES, _MOST_LAYERS = 64, 8


def _are_tiles(places: list[Place], size: int) -> bool:
    """Whether they are the equal parts of a split, which leave no element out."""
    offsets = sorted(place.offset for place in places)
    forms = {place.layout.axes for place in places}
    steps = {after - before for before, after in itertools.pairwise(offsets)}
    if len(forms) != 1 or len(steps) > 1:
        return False
    axes = [*forms.pop(), *[(step, len(places)) for step in steps]]
    return offsets[0] == 0 and packed_size(axes) == size


def _is_large(part: int, size: int) -> bool:
    """Whether a pass over all of a variable costs about as much as one over that many elements."""
    return 4 * part >= size


def _add_to(buffer: Tensor, place: Place, gradient: Tensor) -> None:
    offset, layout = place
    axis = layout.overlapping_axis
    if axis is None:
        view = place.view(buffer)
        _core.add(view, gradient, view)
        return
    first = layout.first_along([axis])
    for i in range(layout.shape[axis]):
        part = Place(offset + i * layout.strides[axis], first)
        _add_to(buffer, part, gradient[*[slice(None)] * axis, i : i + 1])


class Scattered(NamedTuple):
    """A gradient that is zero but for `values` at `key`, where repeated indices add up."""

    key: Any
    values: Tensor

    def dense(self, shape: tuple[int, ...]) -> Tensor:
        total = _core.zeros(shape, self.values.dtype, device=self.values.device)
        _core.add_at(total, self.key, self.values)
        return total


class Adjoint(Store):
    """It takes the cheapest form that serves: a buffer that is its own, or a whole and pieces.

    Each call costs as much as the elements that it names, apart from making one buffer. A half type
    is widened at its first addition, and rounded when it is taken.
    """

    _offsets: Tensor | None = None  # 0, 1, 2, ..., for indices into overlapping views
    _pieces_size = 0

    def clear(self) -> None:
        self._buffer = self._whole = None
        self._pieces, self._pieces_size = (), 0

    def is_zero(self) -> bool:
        return self._buffer is None and self._whole is None and not self._pieces

    def move_to(self, other: "Adjoint") -> None:
        """The other has the same layout, and is zero."""
        other._buffer, other._whole = self._buffer, self._whole
        other._pieces, other._pieces_size = self._pieces, self._pieces_size
        self.clear()

    def add(self, place: Place, gradient: Tensor) -> None:
        offset, layout = place
        if gradient.size == 0:
            return
        if gradient.dtype.kind == "c" and not layout.is_complex:
            gradient = gradient.real
        if layout.repeated:
            place = Place(offset, layout.first_along(layout.repeated))
            gradient = gradient.sum(layout.repeated, keepdims=True)
        is_foreign = layout.itemsize != self.dtype.itemsize
        if self._buffer is not None and _is_large(gradient.size, self.size) and not is_foreign:
            self._whole, self._buffer = self._shaped(self._buffer, layout), None
        if self._buffer is not None or is_foreign:
            _add_to(self._gather(for_sums=True), place, gradient.to(self.device))
        elif not place.covers(self.size):
            self._pieces += ((place, gradient.to(self.device, self.dtype)),)
            self._pieces_size += gradient.size
            if self._pieces_size >= _MOST_LAYERS * self.size or len(self._pieces) > _MOST_PIECES:
                self._gather()
        elif self._whole is None:
            self._whole = place, gradient.to(self.device, self.dtype)
        else:
            before = rearranged(self._whole[1], self._whole[0].layout, place.layout)
            self._whole = place, before + gradient.to(self.device, working_dtype(self.dtype))

    def add_scattered(self, place: Place, gradient: Scattered) -> None:
        buffer = self._gather(for_sums=True)
        if place.layout.overlapping_axis is None:
            _core.add_at(place.view(buffer), gradient.key, gradient.values)
            return
        if place.layout.itemsize != self.dtype.itemsize:
            self.add(place, gradient.dense(place.layout.shape))
            return
        if self._offsets is None:
            self._offsets = _core._iota(self.size, self.device)
        indices = Place(
            place.offset, layout_for(self._offsets.dtype, place.layout.shape, place.layout.strides)
        )
        _core.add_at(buffer, indices.view(self._offsets)[gradient.key], gradient.values)

    def _shaped(self, flat: Tensor, like: Layout) -> tuple[Place, Tensor]:
        around = like.around(self.size)
        return Place(0, around), flat.reshape(around.shape)

    def _sum_of_layers(
        self, whole: tuple[Place, Tensor] | None, pieces: list[tuple[Place, Tensor]]
    ) -> Tensor:
        """Pads each piece with zeros. Unlike additions in place, that fuses into one kernel."""
        deepest = max((place.layout for place, _ in pieces), key=lambda each: len(each.axes))
        around = deepest.around(self.size)
        layers = [] if whole is None else [rearranged(whole[1], whole[0].layout, around)]
        for place, gradient in pieces:
            layers.append(_core.zeros(around.shape, self.dtype, device=self.device))
            place.view(layers[-1].reshape(-1))[...] = gradient
        total = functools.reduce(_core.add, layers[1:], cast(layers[0], working_dtype(self.dtype)))
        return total.reshape(-1)

    def _gather(self, for_sums: bool = False) -> Tensor:
        """All of it in the buffer. `for_sums` says that more is about to be added."""
        if self._buffer is not None:
            if for_sums:
                self._buffer = cast(self._buffer, working_dtype(self.dtype))
            return self._buffer
        whole, pieces = self._whole, [*self._pieces]
        self.clear()
        places = [place for place, _ in pieces]
        is_covered = whole is not None or _are_tiles(places, self.size)
        is_layered = bool(pieces) and (whole is not None or (len(pieces) > 1 and not is_covered))
        if (
            is_layered
            and len(pieces) <= _MOST_PIECES // 2
            and _is_large(sum(gradient.size for _, gradient in pieces) // len(pieces), self.size)
            and all(place.layout.overlapping_axis is None for place in places)
        ):
            self._buffer = self._sum_of_layers(whole, pieces)
            return self._buffer
        if whole is not None:
            assigned, added = [whole], pieces
        elif is_covered or (len(places) == 1 and places[0].layout.overlapping_axis is None):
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
        return None if self.is_zero() else place.view(self._gather())

    def take(self, place: Place, is_last: bool) -> Tensor | None:
        """The gradient of what was written there, which leaves none for what was there before."""
        if self.is_zero():
            return None
        covers, dtype = self.is_whole(place), place.layout.dtype
        if covers and self._whole is not None and not self._pieces:
            gradient = rearranged(cast(self._whole[1], dtype), self._whole[0].layout, place.layout)
        else:
            gradient = place.view(self._gather())
        if covers or is_last:
            self.clear()
            return cast(gradient, dtype)
        taken = gradient.astype(dtype)
        gradient[...] = 0
        return taken
