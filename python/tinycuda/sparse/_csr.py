"""The sparse matrix type."""

from __future__ import annotations

from numbers import Number
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_integers, read_tensors
from tinycuda._common.composing import cast, check_computes, working_dtype
from tinycuda._common.typing import DeviceLike, DTypeLike, GpuLike, Operand, Shape
from tinycuda._core import Device, Tensor
from tinycuda.sparse import _products, _rows
from tinycuda.sparse._rows import Rows, Shape2D


def _read_shape(shape: Shape) -> Shape2D:
    extents = read_integers("csr_array", "shape", shape)
    if len(extents) != 2 or not all(0 <= extent < 2**63 - 1 for extent in extents):
        raise ValueError(f"csr_array: the shape must be two sizes, not {shape}")
    return extents[0], extents[1]


def _read_parts(data: Any, dtype: DTypeLike | None, *indices: Any) -> list[Tensor]:
    """On the host, unless one of them is on a GPU already."""
    gpus = [x.device for x in (data, *indices) if isinstance(x, Tensor) and x.is_cuda]
    place = gpus[0] if gpus else "cpu"
    return [
        _core.asarray(data, dtype, device=place),
        *(_core.asarray(x, device=place) for x in indices),
    ]


def _read_rows(source: Any, shape: Shape2D | None, dtype: DTypeLike | None) -> Rows:
    if isinstance(source, csr_array):
        return source._rows._replace(data=_core.array(source.data, dtype))
    if hasattr(source, "tocoo"):  # SciPy's, whose own conversions trust the indices
        shape = _read_shape(source.shape)
        if source.format == "csr":
            return _read_rows((source.data, source.indices, source.indptr), shape, dtype)
        if source.format == "csc":
            parts = _read_parts(source.data, dtype, source.indices, source.indptr)
            return _transposed(_rows.from_compressed(parts, shape[::-1]))
        triples = source.tocoo(copy=dtype is not None)
        if dtype is not None:  # SciPy casts the sums, not their terms
            triples.sum_duplicates()
        return _read_rows((triples.data, (triples.row, triples.col)), shape, dtype)
    if not isinstance(source, tuple):
        return _rows.from_dense(*_read_parts(source, dtype))
    if len(source) == 3:
        return _rows.from_compressed(_read_parts(source[0], dtype, *source[1:]), shape)
    if len(source) == 2 and all(isinstance(x, int) or getattr(x, "ndim", 1) == 0 for x in source):
        return _rows.from_coordinates(_read_parts([], dtype, [], []), _read_shape(source))
    if len(source) == 2 and hasattr(source[1], "__len__") and len(source[1]) == 2:
        return _rows.from_coordinates(_read_parts(source[0], dtype, *source[1]), shape)
    raise ValueError(
        "csr_array: a tuple must be (rows, columns), (data, (row, col)) or (data, indices, indptr)"
    )


def _transposed(rows: Rows) -> Rows:
    row = _rows.row_of_each(rows.indptr, len(rows.data))
    return _rows.compress(rows.data, rows.indices, row, rows.shape[::-1])


def _home_of(source: object) -> Device | None:
    """Where the tensors among the arguments are: on a GPU if any is."""
    if isinstance(source, Tensor | csr_array):
        return source.device
    homes = [home for x in source if (home := _home_of(x))] if isinstance(source, tuple) else []
    return max(homes, key=lambda home: home.type != "cpu", default=None)


class csr_array:
    """A sparse matrix in compressed rows, from what SciPy's csr_array takes.

    That is a dense matrix, a sparse one of SciPy's or ours, a shape (rows, columns),
    (data, (row, col)) or (data, indices, indptr). Entries may come in any order, and those at one
    place add up. They are always copied. Without a device, the matrix goes where the tensors among
    them are, or else to the default device.
    """

    __module__ = "tinycuda.sparse"  # pickles call this constructor by that name
    __slots__ = ("_positions_of_transpose", "_rows")
    __array_ufunc__ = None  # so that x @ matrix comes to __rmatmul__

    _rows: Rows
    _positions_of_transpose: Rows | None

    def __init__(
        self,
        arg1: Any,
        shape: Shape | None = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
        *,
        device: DeviceLike | None = None,
    ) -> None:
        wanted = None if shape is None else _read_shape(shape)
        rows = _read_rows(arg1, wanted, dtype)
        check_computes("csr_array", rows.data)
        if wanted not in (None, rows.shape):
            raise ValueError(f"csr_array: the shape is {rows.shape}, but {wanted} was asked for")
        place = device or _home_of(arg1) or _core.get_default_device()
        data, indices, indptr = (x.to(place) for x in rows[:3])
        self._rows, self._positions_of_transpose = Rows(data, indices, indptr, rows.shape), None

    def __reduce__(self) -> tuple[Any, ...]:
        return csr_array, (self._rows[:3], self.shape)

    def __repr__(self) -> str:
        return (
            f"<csr_array of {self.dtype}, shape {self.shape}, {self.nnz} entries, on {self.device}>"
        )

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray[Any, Any]:
        raise TypeError("a csr_array is no dense array; use .toarray() or .to_scipy()")

    def __eq__(self, other: object) -> bool:
        """SciPy compares the entries, so an answer by identity would mislead."""
        if isinstance(other, Number | list) or hasattr(other, "shape"):
            raise TypeError("cannot compare a csr_array; use .data, .toarray() or .to_scipy()")
        return NotImplemented

    @property
    def shape(self) -> Shape2D:
        """The numbers of rows and columns."""
        return self._rows.shape

    @property
    def ndim(self) -> int:
        """Always 2."""
        return 2

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the entries."""
        return self._rows.data.dtype

    @property
    def device(self) -> Device:
        """Where the matrix lives."""
        return self._rows.data.device

    @property
    def nnz(self) -> int:
        """The number of stored entries, zeros among them too."""
        return len(self._rows.data)

    @property
    def data(self) -> Tensor:
        """The entries, row by row. Writing to them changes the matrix."""
        return self._rows.data

    @data.setter
    def data(self, values: Operand) -> None:
        if values is self.data:  # from an in-place operator
            return
        # A new tensor, as in SciPy: the dtype may change, and the old entries keep their values.
        data = _core.array(values, device=self.device)
        if data.shape != self.data.shape:
            raise ValueError(f"csr_array: data needs shape {self.data.shape}, not {data.shape}")
        self._rows = self._rows._replace(data=data)

    @property
    def indices(self) -> Tensor:
        """A copy of each entry's column."""
        return self._rows.indices.copy()

    @property
    def indptr(self) -> Tensor:
        """A copy of where each row's entries begin, and where the last one's end."""
        return self._rows.indptr.copy()

    def cuda(self, device: GpuLike | None = None) -> csr_array:
        """The matrix on a GPU, copied only if need be."""
        place = _core._gpu("cuda", self.device if device is None and self.data.is_cuda else device)
        return self if place == self.device else csr_array(self, device=place)

    def cpu(self) -> csr_array:
        """The matrix on the CPU, copied only if need be."""
        return csr_array(self, device="cpu") if self.data.is_cuda else self

    def toarray(self) -> Tensor:
        """The dense matrix, as a tensor on the same device."""
        data, indices, indptr, shape = self._rows
        dense = _core.zeros(shape, self.dtype, device=self.device)
        dense[_rows.row_of_each(indptr, len(data)), indices] = data
        return dense

    def to_scipy(self) -> Any:
        """A copy as SciPy's csr_array. That has no half types, so those become float32."""
        data, indices, indptr, shape = self._rows
        entries = cast(data, working_dtype(self.dtype))
        return _products.in_scipy((x.numpy() for x in (entries, indices, indptr)), shape)

    def transpose(self) -> csr_array:
        """The transpose, as a new matrix. The first call sorts, and later ones reuse the order."""
        if self._positions_of_transpose is None:
            positions = cast(_core._iota(self.nnz, self.device), self._rows.indices.dtype)
            self._positions_of_transpose = _transposed(self._rows._replace(data=positions))
        pattern, result = self._positions_of_transpose, object.__new__(csr_array)
        result._rows = pattern._replace(data=self.data[pattern.data])
        result._positions_of_transpose = None
        return result

    @property
    def T(self) -> csr_array:
        """The same as `transpose()`."""
        return self.transpose()

    def _read_dense(self, other: Operand, axis: int) -> Tensor:
        """The operand that meets this matrix's axis."""
        if isinstance(other, csr_array) or hasattr(other, "tocoo"):
            raise TypeError("matmul: cannot multiply two sparse matrices; use .toarray() on one")
        x = read_tensors("matmul", self.data, other)[1]
        if x.ndim not in (1, 2) or x.shape[axis - 1] != self.shape[axis]:
            shapes = (self.shape, x.shape) if axis else (x.shape, self.shape)
            raise ValueError(
                "matmul: a sparse matrix needs a vector or a matrix that fits it, but the shapes "
                f"are {shapes[0]} and {shapes[1]}"
            )
        return x

    def __matmul__(self, other: Operand) -> Tensor:
        return _products.multiply(self._rows, self._read_dense(other, 1))

    def __rmatmul__(self, other: Operand) -> Tensor:
        x = self._read_dense(other, 0)
        return _products.multiply(self.transpose()._rows, x.transpose()).transpose()
