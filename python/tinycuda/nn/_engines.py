"""The way from convolution and attention to their GPU kernels, and the choice to do without."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeAlias

from tinycuda import _core
from tinycuda._core import Tensor

Path: TypeAlias = Literal["cudnn", "composed"]

forced: contextvars.ContextVar[Path | None] = contextvars.ContextVar("forced", default=None)


@contextlib.contextmanager
def force(path: Path | None) -> Iterator[None]:
    """For tests and measurements. With "cudnn", what it cannot do on a GPU raises and says why."""
    token = forced.set(path)
    try:
        yield
    finally:
        forced.reset(token)


def decline(reason: str) -> bool:
    if forced.get() == "cudnn":
        raise NotImplementedError(f"cuDNN has no engine for this: {reason}")
    return False


def may_use_kernels(x: Tensor) -> bool:
    return x.is_cuda and forced.get() != "composed"


def run(
    layer: str,
    inputs: tuple[Tensor | None, ...],
    outputs: tuple[Tensor | None, ...],
    **settings: Any,
) -> bool:
    """Fills the outputs as csrc/core/layer.h has it. False if there is no engine."""
    refusal = _core._run_layer(layer, inputs, outputs, **settings)
    return refusal is None or decline(f"{layer}: {refusal}")


def empty(like: Tensor, shape: Sequence[int], order: Sequence[int]) -> Tensor:
    """With the dtype and device of `like`, and its axes in `order`, slowest first."""
    dense = _core.empty([shape[axis] for axis in order], like.dtype, device=like.device)
    return dense.transpose([order.index(axis) for axis in range(len(shape))])
