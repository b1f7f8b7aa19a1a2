"""The compressed rows themselves, and the ways to them from what users have.

Entries are checked and put in order where they are, so that bad ones from the host never reach a
GPU.
"""

from typing import Any, NamedTuple

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import cast, working_dtype
from tinycuda._core import Tensor
from tinycuda._functions.indexing.index_arrays import flatnonzero, nonzero
from tinycuda._functions.math.scans import cumulative_sum
from tinycuda._functions.sorting.ordering import order_by, searchsorted

Shape2D = tuple[int, int]


class Rows(NamedTuple):
    """In each row the indices are in range, distinct and ascending. All three tensors are dense."""

    data: Tensor
    indices: Tensor
    indptr: Tensor
    shape: Shape2D


def _index_dtype(shape: Shape2D, count: int) -> Any:
    # cuSPARSE wants some room below the limit.
    return np.int32 if max(*shape, count) < 2**31 - 2**16 else np.int64


def row_of_each(indptr: Tensor, count: int) -> Tensor:
    entries = cast(_core._iota(count, indptr.device), indptr.dtype)
    return searchsorted(indptr[1:], entries, side="right")


def compress(data: Tensor, row: Tensor, column: Tensor, shape: Shape2D) -> Rows:
    """From valid coordinates in any order. Entries at one place add up. Copies everything."""
    dtype = _index_dtype(shape, len(data))
    data, row, column = data.copy(), cast(row, dtype), cast(column, dtype).copy()
    same_row = row[1:] == row[:-1]
    if not ((row[1:] > row[:-1]) | (same_row & (column[1:] > column[:-1]))).all():
        order = order_by([column, row], 0)
        data, row, column = data[order], row[order], column[order]
        is_first = _core.ones(len(data), bool, device=data.device)
        is_first[1:] = (row[1:] != row[:-1]) | (column[1:] != column[:-1])
        firsts = flatnonzero(is_first)
        if len(firsts) < len(data):
            data = sums_at(cumulative_sum(is_first) - 1, data, len(firsts))
            row, column = row[firsts], column[firsts]
    indptr = searchsorted(row, cast(_core._iota(shape[0] + 1, row.device), dtype))
    return Rows(data, column, cast(indptr, dtype), shape)


def sums_at(places: Tensor, values: Tensor, count: int) -> Tensor:
    sums = _core.zeros(
        (count, *values.shape[1:]), working_dtype(values.dtype), device=values.device
    )
    _core.add_at(sums, places, cast(values, sums.dtype))
    return cast(sums, values.dtype)


def _check_vectors(data: Tensor, **indices: Tensor) -> None:
    for what, x in {"data": data, **indices}.items():
        if x.ndim != 1:
            raise ValueError(f"csr_array: {what} must be a vector, but has shape {x.shape}")
        if what in indices and x.size and x.dtype.kind not in "iu":
            raise TypeError(f"csr_array: {what} must hold integers, not {x.dtype}")
        if what != "indptr" and len(x) != len(data):
            raise ValueError(f"csr_array: there are {len(data)} entries, but {len(x)} in {what}")


def _extent(what: str, indices: Tensor, extent: int | None) -> int:
    """Checks the indices against the extent, or finds the least that holds them."""
    if indices.size == 0:
        if extent is None:
            raise ValueError("csr_array: with no entries, the shape must be given")
        return extent
    least, most = _core.concat([indices.min()[None], indices.max()[None]]).tolist()
    if least < 0 or most >= (2**63 - 1 if extent is None else extent):
        bounds = "" if extent is None else f" for {extent} {what}s"
        raise ValueError(
            f"csr_array: the {what} index {least if least < 0 else most} is out of range{bounds}"
        )
    return most + 1 if extent is None else extent


def from_coordinates(parts: list[Tensor], shape: Shape2D | None) -> Rows:
    data, row, column = parts
    _check_vectors(data, row=row, col=column)
    rows, columns = shape or (None, None)
    return compress(
        data, row, column, (_extent("row", row, rows), _extent("column", column, columns))
    )


def from_compressed(parts: list[Tensor], shape: Shape2D | None) -> Rows:
    data, indices, indptr = parts
    _check_vectors(data, indices=indices, indptr=indptr)
    rows, columns = shape or (max(len(indptr) - 1, 0), None)
    if len(indptr) != rows + 1:
        raise ValueError(f"csr_array: indptr has {len(indptr)} elements, but must have {rows + 1}")
    count = int(indptr[-1])
    if count > len(data) or (indptr[0] != 0) | (indptr[1:] < indptr[:-1]).any():
        raise ValueError(f"csr_array: indptr must rise from 0 to at most the {len(data)} entries")
    shape = rows, _extent("column", indices[:count], columns)
    return compress(data[:count], row_of_each(indptr, count), indices[:count], shape)


def from_dense(x: Tensor) -> Rows:
    if x.ndim != 2:
        raise ValueError(f"csr_array: needs a matrix, but the shape is {x.shape}")
    row, column = nonzero(x)
    return compress(x[row, column], row, column, (x.shape[0], x.shape[1]))
