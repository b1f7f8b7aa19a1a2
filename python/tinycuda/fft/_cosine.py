"""Discrete cosine and sine transforms, with SciPy's arguments."""

import itertools
import math
import operator
import os
from typing import Any, SupportsIndex

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_axes, read_axis, read_tensor
from tinycuda._common.composing import cast, inexact_dtype
from tinycuda._common.typing import Axes, Operand, Shape
from tinycuda._core import Tensor
from tinycuda._gradients.tracing import is_traced, linear
from tinycuda._scipy.dispatch import in_scipy, runs_own_code, scipy_module
from tinycuda.fft._cosine_passes import cosine_transform
from tinycuda.fft._scaled import POWERS, Norm, resized


def check_workers(name: str, workers: int | None) -> None:
    """A GPU has no use for them."""
    if workers is not None and (workers == 0 or workers < -(os.cpu_count() or 1)):
        raise ValueError(f"{name}: workers must not be zero or out of range, but is {workers}")


def _integers(name: str, what: str, values: Any) -> list[int]:
    """The caller refuses a list that had to be cut short."""
    try:
        items = values if np.iterable(values) else [values]
        return [*map(operator.index, itertools.islice(items, _core._MAX_DIMS + 1))]
    except TypeError:
        raise ValueError(f"{name}: {what} must be a scalar or iterable of integers") from None


def read_lengths(name: str, shape: tuple[int, ...], s: Any, axes: Any) -> dict[int, int]:
    """The number of points along each axis to transform, by SciPy's rules."""
    lengths = None if s is None else _integers(name, "shape", s)
    if axes is None:
        axes = range(len(shape)) if lengths is None else range(-len(lengths), 0)
        if len(axes) > len(shape):
            raise ValueError(f"{name}: shape requires more axes than are present")
    axes = read_axes(name, _integers(name, "axes", axes), len(shape))
    if len(set(axes)) < len(axes):
        raise ValueError(f"{name}: all axes must be unique")
    if lengths is None:
        return {axis: shape[axis] for axis in axes}
    if len(lengths) != len(axes):
        raise ValueError(f"{name}: axes and shape arguments have to be of the same length")
    return {axis: shape[axis] if n == -1 else n for axis, n in zip(axes, lengths, strict=True)}


def _with_gradient(
    name: str, x: Tensor, kind: int, axes: list[int], norm: Norm, orthogonalize: bool
) -> Tensor:
    """Types 2 and 3 are each other's transposes, and 1 and 4 their own, but for the end points.

    Unless it is orthogonalised, type 3 halves one of its inputs, and the cosine's type 1 two.
    """
    is_sine, name = "dst" in name, name.removesuffix("n") + "n"
    dual = 5 - kind if kind in (2, 3) else kind
    halving = 2 if name.startswith("i") else 3
    halves = {halving: [-1]} if is_sine else {halving: [0], 1: [0, -1]}

    def run(x: Tensor, kind: int) -> Tensor:
        return _transform(name, x, kind, None, axes, norm, None, orthogonalize)

    def weighted(x: Tensor, kind: int, weight: float) -> Tensor:
        for axis in axes if kind in halves and not orthogonalize else ():
            n = x.shape[axis]
            k = _core._iota(n, x.device).reshape(-1, *[1] * (x.ndim - 1 - axis))
            x = _core.where((k == halves[kind][0] % n) | (k == halves[kind][-1] % n), x * weight, x)
        return x

    def adjoint(g: Tensor) -> Tensor:
        return weighted(run(weighted(g, dual, 2), dual), kind, 0.5)

    return linear(name, x, lambda x: run(x, kind), adjoint)


def _own_transform(
    name: str, x: Tensor, kind: int, lengths: dict[int, int], norm: Norm, orthogonalize: bool | None
) -> Tensor:
    is_inverse, is_sine = name.startswith("i"), "dst" in name
    if kind not in (1, 2, 3, 4):
        raise ValueError(f"{name}: invalid type {kind!r}; it must be 1, 2, 3 or 4")
    if norm not in POWERS:
        raise ValueError(f"{name}: norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    if any(n < 1 for n in lengths.values()):
        raise ValueError(f"{name}: invalid number of data points ({[*lengths.values()]}) specified")
    if kind == 1 and not is_sine and 1 in lengths.values():
        raise RuntimeError(f"{name}: type 1 needs at least two points")
    if not lengths:
        return x
    x = cast(x, inexact_dtype(x.dtype))
    shape = tuple(lengths.get(axis, n) for axis, n in enumerate(x.shape))
    if 0 in shape:
        return _core.empty(shape, x.dtype, device=x.device)
    if shape != x.shape:
        x = resized(x, shape)
    if orthogonalize is None or x.dtype.kind == "c":  # SciPy ignores it for complex numbers
        orthogonalize = norm == "ortho"
    if is_traced(x):
        return _with_gradient(name, x, kind, [*lengths], norm, bool(orthogonalize))
    extra = 0 if kind > 1 else 1 if is_sine else -1
    period = math.prod(2 * (n + extra) for n in lengths.values())
    scale = period ** -(1 - POWERS[norm] if is_inverse else POWERS[norm])
    if is_inverse and kind in (2, 3):
        kind = 5 - kind
    options = [*lengths], kind, is_sine, scale, bool(orthogonalize)
    if x.dtype.kind != "c":
        return cosine_transform(x, *options)
    out = _core.empty(shape, x.dtype, device=x.device)
    out.real, out.imag = cosine_transform(x.real, *options), cosine_transform(x.imag, *options)
    return out


def _transform(
    name: str,
    x: Operand,
    kind: int,
    s: Any,
    axes: Any,
    norm: Norm,
    workers: int | None,
    orthogonalize: bool | None,
) -> Tensor:
    x = read_tensor(name, x)
    if not runs_own_code(x.device) and not is_traced(x):
        fft = scipy_module("fft")
        with fft.set_backend("scipy", only=True):  # the current backend may be this module
            options = {"workers": workers, "orthogonalize": orthogonalize}
            result: Tensor = in_scipy(getattr(fft, name), x, kind, s, axes, norm, **options)
        return result
    check_workers(name, workers)
    if name.endswith("n"):
        lengths = read_lengths(name, x.shape, s, axes)
    else:
        axis = read_axis(name, axes, x.ndim)
        lengths = {axis: x.shape[axis] if s is None else operator.index(s)}
    return _own_transform(name, x, kind, lengths, norm, orthogonalize)


def dct(
    x: Operand,
    type: int = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Tensor:
    """Return the discrete cosine transform of type 1, 2, 3 or 4, of n points along an axis.

    `orthogonalize` weights the end points so that the matrix is orthogonal, and is the default with
    norm="ortho". x is never overwritten.
    """
    return _transform("dct", x, type, n, axis, norm, workers, orthogonalize)


def idct(
    x: Operand,
    type: int = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Tensor:
    """Return the inverse of `dct` of that type."""
    return _transform("idct", x, type, n, axis, norm, workers, orthogonalize)


def dst(
    x: Operand,
    type: int = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Tensor:
    """Return the discrete sine transform. The parameters are those of `dct`."""
    return _transform("dst", x, type, n, axis, norm, workers, orthogonalize)


def idst(
    x: Operand,
    type: int = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Tensor:
    """Return the inverse of `dst` of that type."""
    return _transform("idst", x, type, n, axis, norm, workers, orthogonalize)


def dctn(
    x: Operand,
    type: int = 2,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Tensor:
    """Return the discrete cosine transform over several axes, by default all.

    `s` has the number of points along each, where -1 keeps an axis's length.
    """
    return _transform("dctn", x, type, s, axes, norm, workers, orthogonalize)


def idctn(
    x: Operand,
    type: int = 2,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Tensor:
    """Return the inverse of `dctn`."""
    return _transform("idctn", x, type, s, axes, norm, workers, orthogonalize)


def dstn(
    x: Operand,
    type: int = 2,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Tensor:
    """Return the discrete sine transform over several axes. The parameters are those of `dctn`."""
    return _transform("dstn", x, type, s, axes, norm, workers, orthogonalize)


def idstn(
    x: Operand,
    type: int = 2,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Tensor:
    """Return the inverse of `dstn`."""
    return _transform("idstn", x, type, s, axes, norm, workers, orthogonalize)
