"""Diagonals of matrices, and matrices from diagonals."""

from __future__ import annotations

from typing import SupportsIndex

from tinycuda import _core
from tinycuda._common.arguments import read_integer, read_tensor
from tinycuda._common.composing import axes_of
from tinycuda._common.methods import add_methods
from tinycuda._common.typing import DTypeLike, Operand
from tinycuda._core import Tensor

__all__ = ["diag", "diagonal", "trace"]


def _diagonal(
    name: str,
    x: Tensor,
    offset: SupportsIndex,
    axes: tuple[SupportsIndex, SupportsIndex] = (0, 1),
    writable: bool = False,
) -> Tensor:
    if x.ndim < 2:
        raise ValueError(f"{name}: needs at least 2 dimensions, but the shape is {x.shape}")
    above = read_integer(name, "offset", offset)
    matrices = _core.moveaxis(x, axes_of(name, axes, x.ndim), (-2, -1))
    corner = matrices[..., max(-above, 0) :, max(above, 0) :]
    shape = (*corner.shape[:-2], min(corner.shape[-2:]))
    strides = (*corner.strides[:-2], sum(corner.strides[-2:]))
    return _core._strided(corner, shape, strides, writable=writable)


def diagonal(
    a: Operand, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
) -> Tensor:
    """A read-only view of the diagonal `offset` places above the main one, as the last axis."""
    return _diagonal("diagonal", read_tensor("diagonal", a), offset, (axis1, axis2))


def trace(
    a: Operand,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The sum along the diagonal `offset` places above the main one."""
    return _diagonal("trace", read_tensor("trace", a), offset, (axis1, axis2)).sum(-1, dtype, out)


def diag(v: Operand, k: SupportsIndex = 0) -> Tensor:
    """A matrix with a vector on its diagonal `k`, or a read-only view of a matrix's diagonal."""
    x = read_tensor("diag", v)
    if x.ndim == 2:
        return _diagonal("diag", x, k)
    if x.ndim != 1:
        raise ValueError(f"diag: needs 1 or 2 dimensions, but the shape is {x.shape}")
    side = len(x) + abs(read_integer("diag", "offset", k))
    matrix = _core.zeros((side, side), x.dtype, device=x.device)
    _diagonal("diag", matrix, k, writable=True)[...] = x
    return matrix


add_methods(diagonal=diagonal, trace=trace)
