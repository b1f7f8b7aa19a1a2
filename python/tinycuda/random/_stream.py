"""One sequence of Philox's bits, and the place in it."""

from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.locks import fork_safe_lock
from tinycuda._common.typing import DeviceLike, Shape
from tinycuda._core import Device, Tensor


class Stream:
    """The position lives on the device that drew last, and moves when another one draws."""

    def __init__(self, key: int, number: int, position: int = 0) -> None:
        self.key, self.number = key, number
        self._lock = fork_safe_lock()
        self._state = _core.tensor([position, 0], np.uint64, device="cpu")
        # Each keeps its address, which a recorded launch may hold.
        self._states = {self._state.device: self._state}

    def position(self) -> int:
        return int(self._state[0])

    def _state_on(self, device: Device) -> Tensor:
        if self._state.device != device:
            if device not in self._states:
                self._states[device] = _core.zeros(2, np.uint64, device=device)
            self._states[device][0] = self.position()
            self._state = self._states[device]
        return self._state

    def draw(
        self,
        family: str,
        shape: Shape,
        dtype: Any,
        device: DeviceLike | None,
        limit: int | Tensor = 0,
    ) -> Tensor:
        """float32 or float64 numbers, or uint64 "integers" up to a limit that broadcasts."""
        out = _core.empty(shape, dtype, device=device)
        limits = None
        if isinstance(limit, Tensor):
            limit, limits = 0, _core.broadcast_to(limit, out.shape).copy()
        with self._lock:
            state = self._state_on(out.device)
            _core._draw(family, self.key, self.number, limit, state, out, limits)
        return out
