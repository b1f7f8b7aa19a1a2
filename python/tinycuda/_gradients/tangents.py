"""How fast a variable changes, in forward mode."""

from tinycuda import _core
from tinycuda._common.composing import cast
from tinycuda._core import Tensor
from tinycuda._gradients.places import Place, Store, layout_of, rearranged


class Tangent(Store):
    """What it hands out is never written again, so other tangents and tapes may keep it.

    Each call costs as much as the elements that it names, apart from making one buffer. Beside
    a whole, the buffer has the same values. Without one it has been edited, and nobody else has it.
    """

    __slots__ = ()

    def _laid_out(self) -> Tensor:
        create = _core.zeros if self._whole is None else _core._deferred
        buffer = create(self.size, self.dtype, device=self.device)
        if self._whole is not None:
            self._whole[0].view(buffer)[...] = self._whole[1]
        return buffer

    def read(self, place: Place) -> Tensor | None:
        """None for zeros."""
        if self._whole is not None and self._whole[0] is place:
            return self._whole[1]
        if self._whole is None and self._buffer is not None:
            once = Place(place.offset, place.layout.first_along(place.layout.repeated))
            return _core.broadcast_to(once.view(self._buffer).copy("K"), place.layout.shape)
        if self._whole is None:
            return None
        layout = place.layout
        distinct = layout.first_along(layout.repeated) if layout.repeated else layout
        if self.is_whole(Place(place.offset, distinct)):
            values = rearranged(self._whole[1], self._whole[0].layout, distinct)
            return values if distinct is layout else _core.broadcast_to(values, layout.shape)
        if self._buffer is None:
            (_, whole), values = self._whole
            is_laid_out = layout_of(values) is whole
            self._buffer = (
                values.transpose(whole.order).reshape(-1) if is_laid_out else self._laid_out()
            )
        return place.view(self._buffer)

    def writable(self, place: Place) -> Tensor:
        if self._whole is not None or self._buffer is None:
            self._buffer, self._whole = self._laid_out(), None
        return place.view(self._buffer)

    def write(self, place: Place, values: Tensor | None) -> None:
        if values is not None and values.dtype != place.layout.dtype:
            is_narrowed = values.dtype.kind == "c" and not place.layout.is_complex
            values = cast(values.real if is_narrowed else values, place.layout.dtype)
        if self.is_whole(place):
            self._whole = None if values is None else (place, values.to(self.device))
            self._buffer = None
        elif values is not None or self._buffer is not None or self._whole is not None:
            self.writable(place)[...] = 0 if values is None else values
