"""The work of functions whose arrays' sizes do not tell it.

Each takes the function's arguments, and gives the elements of the result and the units of work.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from tinycuda._core import _Array

Work: TypeAlias = tuple[float, float]

# A tuned library does so many multiplications in the time of one unit.
_PRODUCTS_PER_UNIT = 40


def shape_of(x: Any) -> tuple[int, ...]:
    """It converts nothing, since that could move an array."""
    if isinstance(x, _Array | np.ndarray):
        return tuple(x.shape)
    return (len(x), *shape_of(x[0])) if isinstance(x, list | tuple | range) and x else ()


def size_of(x: Any) -> int:
    return math.prod(shape_of(x))


def count_of(shape: Any) -> int:
    return math.prod(map(int, shape)) if shape_of(shape) else int(shape)


def _each(count: float) -> Work:
    return count, count


def filled(shape: Any, *args: Any, **kwargs: Any) -> Work:
    return _each(count_of(shape))


def matrix(N: int, M: int | None = None, *args: Any, **kwargs: Any) -> Work:
    return _each(N * (N if M is None else M))


def stepped(start: Any = 0, stop: Any = None, step: Any = 1, *args: Any, **kwargs: Any) -> Work:
    return _each(max((start if stop is None else stop - start) / step, 0))


def spaced(start: Any, stop: Any, num: int = 50, *args: Any, **kwargs: Any) -> Work:
    return _each(num * max(size_of(start), size_of(stop)))


def indices(dimensions: Any, dtype: Any = None, sparse: bool = False) -> Work:
    return _each(0 if sparse else len(dimensions) * count_of(dimensions))


def grids(*axes: Any, sparse: bool = False, **kwargs: Any) -> Work:
    return _each(0 if sparse else len(axes) * math.prod(map(size_of, axes)))


def pairs(a: Any, b: Any, *args: Any, **kwargs: Any) -> Work:
    return _each(size_of(a) * size_of(b))


def joined(arrays: Any, *args: Any, **kwargs: Any) -> Work:
    return _each(sum(map(size_of, arrays)) if isinstance(arrays, list | tuple) else size_of(arrays))


def tiled(A: Any, reps: Any) -> Work:
    return _each(size_of(A) * count_of(reps))


def repeated(a: Any, repeats: Any, axis: Any = None) -> Work:
    return _each(size_of(a) * (1 if shape_of(repeats) else int(repeats)))


def taken(a: Any, indices: Any, axis: int | None = None, *args: Any, **kwargs: Any) -> Work:
    return _each(size_of(indices) * (1 if axis is None else size_of(a) / shape_of(a)[axis]))


def searched(a: Any, v: Any, *args: Any, **kwargs: Any) -> Work:
    return size_of(v), size_of(v) * math.log2(size_of(a) + 1)


def interpolated(x: Any, xp: Any, *args: Any, **kwargs: Any) -> Work:
    return searched(xp, x)


def sliding(a: Any, v: Any, *args: Any, **kwargs: Any) -> Work:
    return size_of(a) + size_of(v), size_of(a) * (4 + size_of(v) / 4)


def polynomial(p: Any, x: Any) -> Work:
    return size_of(x), size_of(p) * size_of(x)


def covariances(m: Any, y: Any = None, rowvar: bool = True, *args: Any, **kwargs: Any) -> Work:
    variables = shape_of(m)[0 if rowvar else 1]
    return max(size_of(m), variables**2), size_of(m) * (3 + variables / _PRODUCTS_PER_UNIT)


def factorised(a: Any, *args: Any, **kwargs: Any) -> Work:
    """Small matrices in a batch are far from a library's peak."""
    others = sum(map(size_of, args[:1]))
    elements = size_of(a) + others
    return elements, elements * (4 + min(shape_of(a)[-2:]) / _PRODUCTS_PER_UNIT)


def contracted(a: Any, b: Any, axes: Any = 2) -> Work:
    own = range(-axes, 0) if isinstance(axes, int) else np.atleast_1d(axes[0]).tolist()
    inner = math.prod(shape_of(a)[axis] for axis in own)
    products = size_of(a) * size_of(b) / inner
    return products / inner, size_of(a) + size_of(b) + products / _PRODUCTS_PER_UNIT


def einsum(subscripts: str, *operands: Any, optimize: Any = False, **kwargs: Any) -> Work:
    inputs, _, output = subscripts.replace(" ", "").partition("->")
    extents: dict[str, int] = {}
    batch = 1
    for labels, shape in zip(inputs.split(","), map(shape_of, operands), strict=True):
        head, _, tail = labels.partition("...")
        end = len(shape) - len(tail)
        extents |= zip(head + tail, shape[: len(head)] + shape[end:], strict=True)
        batch = max(batch, math.prod(shape[len(head) : end]))
    kept = output if "->" in subscripts else [x for x in extents if inputs.count(x) == 1]
    elements = batch * math.prod(extents.get(label, 1) for label in kept)
    products = batch * math.prod(extents.values()) / (_PRODUCTS_PER_UNIT if optimize else 1)
    return elements, max(products, elements, *map(size_of, operands))
