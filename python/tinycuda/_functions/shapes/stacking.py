"""NumPy's shorthands for adding axes, joining tensors and splitting them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, SupportsIndex, overload

from tinycuda import _core
from tinycuda._common.arguments import (
    check_count,
    read_axis,
    read_integer,
    read_integers,
    read_tensor,
    read_tensors,
)
from tinycuda._common.composing import Casting, cast, check_cast
from tinycuda._common.typing import DTypeLike, Operand
from tinycuda._core import Tensor

__all__ = [
    "array_split",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "column_stack",
    "hstack",
    "split",
    "vstack",
]


def _as_vector(x: Tensor) -> Tensor:
    return x if x.ndim >= 1 else x[None]


def _as_rows(x: Tensor) -> Tensor:
    return x if x.ndim >= 2 else _as_vector(x)[None]


def _as_columns(x: Tensor) -> Tensor:
    return x if x.ndim >= 2 else _as_vector(x)[:, None]


def _as_volume(x: Tensor) -> Tensor:
    return x if x.ndim >= 3 else _as_rows(x)[..., None]


def _each(
    name: str, widen: Callable[[Tensor], Tensor], arrays: Sequence[Operand]
) -> Tensor | tuple[Tensor, ...]:
    results = tuple(widen(read_tensor(name, array)) for array in arrays)
    return results[0] if len(results) == 1 else results


@overload
def atleast_1d(a: Operand, /) -> Tensor: ...
@overload
def atleast_1d(a: Operand, b: Operand, /, *arys: Operand) -> tuple[Tensor, ...]: ...
def atleast_1d(*arys: Operand) -> Tensor | tuple[Tensor, ...]:
    """Each tensor with at least one axis. Several give a tuple."""
    return _each("atleast_1d", _as_vector, arys)


@overload
def atleast_2d(a: Operand, /) -> Tensor: ...
@overload
def atleast_2d(a: Operand, b: Operand, /, *arys: Operand) -> tuple[Tensor, ...]: ...
def atleast_2d(*arys: Operand) -> Tensor | tuple[Tensor, ...]:
    """Each tensor with at least two axes; (n,) becomes (1, n). Several give a tuple."""
    return _each("atleast_2d", _as_rows, arys)


@overload
def atleast_3d(a: Operand, /) -> Tensor: ...
@overload
def atleast_3d(a: Operand, b: Operand, /, *arys: Operand) -> tuple[Tensor, ...]: ...
def atleast_3d(*arys: Operand) -> Tensor | tuple[Tensor, ...]:
    """Each tensor with at least three axes; (n,) becomes (1, n, 1), and (m, n) (m, n, 1)."""
    return _each("atleast_3d", _as_volume, arys)


def _read_parts(name: str, arrays: Any, widen: Callable[[Tensor], Tensor]) -> list[Tensor]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{name}: expected a sequence of tensors, got {type(arrays).__name__}")
    return [widen(x) for x in read_tensors(name, *arrays)]


def _join(
    name: str, parts: list[Tensor], axis: int, dtype: DTypeLike | None, casting: Casting
) -> Tensor:
    target = _core.result_type(*({x.dtype for x in parts} if dtype is None else [dtype]))
    model = parts[0].shape
    for x in parts:
        check_cast(name, x.dtype, target, casting)
        if x.ndim != len(model) or x.shape != (*model[:axis], x.shape[axis], *model[axis + 1 :]):
            raise ValueError(
                f"{name}: shapes must match except along axis {axis}, unlike {model} and {x.shape}"
            )
    return _core.concat(parts if dtype is None else [cast(x, target) for x in parts], axis)


def vstack(
    tup: Sequence[Operand] | Tensor,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Tensor:
    """Join tensors along their first axis, with vectors as rows."""
    return _join("vstack", _read_parts("vstack", tup, _as_rows), 0, dtype, casting)


def hstack(
    tup: Sequence[Operand] | Tensor,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Tensor:
    """Join tensors along their second axis, or vectors end to end."""
    parts = _read_parts("hstack", tup, _as_vector)
    return _join("hstack", parts, 0 if parts[0].ndim == 1 else 1, dtype, casting)


def column_stack(tup: Sequence[Operand] | Tensor) -> Tensor:
    """Join tensors along their second axis, with vectors as columns."""
    return _join("column_stack", _read_parts("column_stack", tup, _as_columns), 1, None, "safe")


def _split(name: str, ary: Operand, cuts: Any, axis: SupportsIndex, evenly: bool) -> list[Tensor]:
    x = read_tensor(name, ary)
    along = read_axis(name, axis, x.ndim)
    length = x.shape[along]
    if isinstance(cuts, Tensor):
        cuts = cuts.tolist()  # the shapes depend on them
    if isinstance(cuts, Sequence) or getattr(cuts, "ndim", 0) > 0:
        bounds = [0, *read_integers(name, "index", cuts), length]
    else:
        # `len(x) / size` is a common way to count sections.
        is_whole = isinstance(cuts, float) and cuts.is_integer()
        count = int(cuts) if is_whole else read_integer(name, "number of sections", cuts)
        if count <= 0:
            raise ValueError(f"{name}: the number of sections must be positive, not {count}")
        size, longer = divmod(length, count)
        if evenly and longer:
            raise ValueError(
                f"{name}: {length} elements do not divide into {count} equal sections; "
                "use array_split"
            )
        check_count(name, "sections", count)
        bounds = [i * size + min(i, longer) for i in range(count + 1)]
    before = (slice(None),) * along
    return [x[(*before, slice(start, stop))] for start, stop in pairwise(bounds)]


def split(ary: Operand, indices_or_sections: Operand, axis: SupportsIndex = 0) -> list[Tensor]:
    """Views of a number of equal sections, or of the parts between the given indices."""
    return _split("split", ary, indices_or_sections, axis, evenly=True)


def array_split(
    ary: Operand, indices_or_sections: Operand, axis: SupportsIndex = 0
) -> list[Tensor]:
    """As `split`, but the first sections may be one element longer than the last."""
    return _split("array_split", ary, indices_or_sections, axis, evenly=False)
