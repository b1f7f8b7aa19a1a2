"""Brings any unscaled transform into the one form that cuFFT and NumPy are asked for.

That is over the last one to three axes, each of two points or more. A real transform keeps half of
its last axis.
"""

import math

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import complex_dtype, real_dtype
from tinycuda._core import Tensor
from tinycuda._functions.shapes.manipulation import roll
from tinycuda._gradients.levels import read_only

_MAX_RANK = 3


def _run_in_numpy(x: Tensor, out: Tensor, rank: int, inverse: bool) -> None:
    axes = range(-rank, 0)
    with np.errstate(all="ignore"):
        values, results = np.asarray(read_only(x)), np.asarray(out)
        if x.dtype.kind != "c":
            np.fft.rfftn(values, axes=axes, out=results)
        elif out.dtype.kind != "c":
            np.fft.irfftn(values, out.shape[-rank:], axes, "forward", out=results)
        elif inverse:
            np.fft.ifftn(values, axes=axes, norm="forward", out=results)
        else:
            np.fft.fftn(values, axes=axes, out=results)


def _mirrored(x: Tensor, rank: int) -> Tensor:
    """The conjugates at the opposite frequencies, along the transformed axes before the last."""
    others = range(-rank, -1)
    return (roll(_core.flip(x, others), 1, others) if others else x).conj()


def _hermitian_copy(x: Tensor, rank: int, length: int) -> Tensor:
    """NumPy ignores the part of a spectrum that no real signal has. cuFFT must not see it.

    Only the zero and the Nyquist frequency of the last axis can have one.
    """
    copy = x.copy()
    planes = copy[..., :1] if length % 2 else copy[..., :: length // 2]
    if rank == 1:
        planes.imag = 0
    else:
        planes[...] = planes * 0.5 + _mirrored(planes, rank) * 0.5
    return copy


def _may_mix_rows(x: Tensor, rank: int, real_length: int) -> bool:
    """cuFFT may pack two real rows of odd length into one complex row.

    Each would then get the other's NaN, and its rounding errors.
    """
    return real_length % 2 == 1 and x.is_cuda and math.prod(x.shape[:-rank]) > 1


def _through_complex(x: Tensor, rank: int, inverse: bool, odd_length: int) -> Tensor:
    if inverse:
        half = _hermitian_copy(x, rank, odd_length)
        whole = _core.concat([half, _mirrored(half[..., :0:-1], rank)], axis=-1)
        return last_axes(whole, rank, inverse, 0).real.copy()
    whole = last_axes(x.astype(complex_dtype(x.dtype)), rank, inverse, 0)
    half = whole[..., : odd_length // 2 + 1].copy()
    half[(..., *[slice(1)] * rank)].imag = 0  # the sum, which is exactly real
    return half


def last_axes(
    x: Tensor, rank: int, inverse: bool, real_length: int, *, is_scratch: bool = False
) -> Tensor:
    """A scratch spectrum is that of a real signal, and may be destroyed."""
    if _may_mix_rows(x, rank, real_length):
        return _through_complex(x, rank, inverse, real_length)
    shape, dtype = x.shape, x.dtype
    if real_length and inverse:
        x = x if is_scratch else _hermitian_copy(x, rank, real_length)
        shape, dtype = (*shape[:-1], real_length), real_dtype(dtype)
    elif real_length:
        shape, dtype = (*shape[:-1], real_length // 2 + 1), complex_dtype(dtype)
    out = _core.empty(shape, dtype, device=x.device)
    if out.size:
        (_core._fourier if x.is_cuda else _run_in_numpy)(x, out, rank, inverse)
    return out


def transform(x: Tensor, axes: list[int], inverse: bool, real_length: int = 0) -> Tensor:
    """A new tensor. x is complex, unless this goes forward from `real_length` real points."""
    if axes == [x.ndim - 1] and (real_length or x.shape[-1]) > 1:
        return last_axes(x, 1, inverse, real_length)
    if real_length == 1:
        others = transform(x.astype(complex_dtype(x.dtype), copy=False), axes[:-1], inverse)
        return others.real.copy() if inverse else others
    halved = axes[-1:] if real_length else []
    axes = sorted(axis for axis in axes if x.shape[axis] > 1 and axis not in halved) + halved
    if not axes:
        return x.copy()
    if len(axes) > _MAX_RANK:
        first, last = axes[:-_MAX_RANK], axes[-_MAX_RANK:]
        if inverse:
            return transform(transform(x, first, inverse), last, inverse, real_length)
        return transform(transform(x, last, inverse, real_length), first, inverse)
    end = range(-len(axes), 0)
    result = last_axes(_core.moveaxis(x, axes, end), len(axes), inverse, real_length)
    return _core.moveaxis(result, end, axes)
