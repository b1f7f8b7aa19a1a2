"""One sequence of Philox's bits, and the place in it."""

import os
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.locks import fork_safe_lock
from tinycuda._common.typing import DeviceLike, Shape
from tinycuda._core import Device, Tensor
from tinycuda._runtime.graphs import this_thread

_FLOAT64 = np.dtype(np.float64)


class Stream:
    """The position is a number on the host, so that draws fuse.

    A CUDA graph must draw afresh at each replay. So once a function under `graph` has drawn on a
    device, the position and the stream's number live there whenever that device drew last.
    """

    def __init__(self, key: int, number: int, position: int = 0) -> None:
        self.key, self.number = key, number
        self.device = Device("cpu")
        self._position, self._process = position, os.getpid()
        self._lock = fork_safe_lock()
        # Each keeps its address, which a graph may hold.
        self._resident: dict[Device, Tensor] = {}

    def position(self) -> int:
        resident = self._resident.get(self.device)
        return self._position if resident is None else int(resident[0])

    def move_to(self, key: int, number: int, position: int) -> None:
        _core._refuse_capture("setting a generator's seed or state")
        with self._lock:
            self.key, self.number = key, number
            # A forked child cannot reach its parent's GPU.
            self._place(self.device if self._process == os.getpid() else Device("cpu"), position)

    def _place(self, device: Device, position: int) -> None:
        if (resident := self._resident.get(device)) is not None:
            resident[0], resident[1] = position, self.number
        self.device, self._position, self._process = device, position, os.getpid()

    def draw(
        self,
        family: str,
        shape: Shape,
        dtype: Any,
        device: DeviceLike | None,
        *parameters: float | Tensor,
    ) -> Tensor:
        """csrc/ops/random.h has each family's dtypes and parameters. Tensors broadcast."""
        out = _core._deferred(shape, dtype, device=device)
        words = [
            _core.ascontiguousarray(_core.broadcast_to(x, out.shape))
            if isinstance(x, Tensor)
            else x
            for x in parameters
        ]
        kernel = family + "64" if out.dtype == _FLOAT64 else family
        with self._lock:
            if self.device != out.device:
                self._place(out.device, self.position())
            resident = self._resident.get(self.device)
            if resident is None and out.is_cuda and this_thread.is_in_graph:
                resident = _core.empty(2, np.uint64, device=self.device)  # a tc_counter
                self._resident[self.device] = resident
                self._place(self.device, self._position)
            start = self._position if resident is None else resident.copy()
            used = _core._draw(kernel, self.key, self.number, start, out, *words)
            if resident is None:
                self._position = (self._position + used) % 2**64
            else:
                resident[:1] += used
        return out
