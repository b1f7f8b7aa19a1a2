"""One sequence of Philox's bits, and the place in it."""

import os
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.locks import fork_safe_lock
from tinycuda._common.typing import DeviceLike, Shape
from tinycuda._core import Device, Tensor

_FLOAT64 = np.dtype(np.float64)


class Stream:
    """The position lives on the device that drew last, and moves when another one draws."""

    def __init__(self, key: int, number: int, position: int = 0) -> None:
        self.key, self.number = key, number
        self.device = Device("cpu")
        self._start, self._process = position, os.getpid()
        self._lock = fork_safe_lock()
        # Each keeps its address, which a recorded launch may hold. None exists before a draw.
        self._states: dict[Device, Tensor] = {}

    def position(self) -> int:
        return int(self._states[self.device][0]) if self._states else self._start

    def move_to(self, key: int, number: int, position: int) -> None:
        _core._refuse_capture("setting a generator's seed or state")
        with self._lock:
            self.key, self.number, self._start = key, number, position
            if self._states:  # a forked child cannot reach its parent's GPU
                self._place(
                    self.device if self._process == os.getpid() else Device("cpu"), position
                )

    def _place(self, device: Device, position: int) -> None:
        state = self._states.get(device)
        if state is None:
            state = _core.zeros(3, np.uint64, device=device)  # a tc_random_state
        state[0], state[1] = position, self.number
        self._states[device], self.device, self._process = state, device, os.getpid()

    def draw(
        self,
        family: str,
        shape: Shape,
        dtype: Any,
        device: DeviceLike | None,
        *parameters: float | Tensor,
    ) -> Tensor:
        """csrc/ops/random.h has each family's dtypes and parameters. Tensors broadcast."""
        out = _core.empty(shape, dtype, device=device)
        words = [
            _core.ascontiguousarray(_core.broadcast_to(x, out.shape))
            if isinstance(x, Tensor)
            else x
            for x in parameters
        ]
        kernel = family + "64" if out.dtype == _FLOAT64 else family
        with self._lock:
            if self.device != out.device or not self._states:
                self._place(out.device, self.position())
            _core._draw(kernel, self.key, self._states[self.device], out, *words)
        return out
