"""Compressed rows times a dense vector or matrix."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import cast, working_dtype
from tinycuda._core import Tensor
from tinycuda._runtime.host_memory import making_room
from tinycuda.sparse._rows import Rows, row_of_each, sums_at


def in_scipy(arrays: Iterable[Any], shape: tuple[int, int]) -> Any:
    try:
        from scipy.sparse import csr_array
    except ImportError as error:
        raise ImportError(
            "to_scipy and sparse products on the CPU need SciPy; install it with "
            "`pip install 'tinycuda[sparse]'`"
        ) from error
    return csr_array(tuple(arrays), shape)


@making_room
def multiply(rows: Rows, x: Tensor) -> Tensor:
    data, indices, indptr, shape = rows
    dtype = _core.result_type(data, x)
    working = working_dtype(dtype)
    if data.size == 0 or x.size == 0:
        return _core.zeros((shape[0], *x.shape[1:]), dtype, device=x.device)
    if not x.is_cuda:
        arrays = map(np.asarray, (cast(data, working), indices, indptr))
        product = in_scipy(arrays, shape) @ np.asarray(cast(x, working))
        return _core.array(product, dtype, device=x.device)
    if dtype.kind in "biu":
        return multiply_integers(rows, x)
    out = _core.empty((shape[0], *x.shape[1:]), working, device=x.device)
    _core._multiply_sparse(data, indices, indptr, x, out)
    return cast(out, dtype)


def multiply_integers(rows: Rows, x: Tensor) -> Tensor:
    """cuSPARSE has no such product, and float64 would round it."""
    terms = (rows.data if x.ndim == 1 else rows.data[:, None]) * x[rows.indices]
    return sums_at(row_of_each(rows.indptr, len(rows.data)), terms, rows.shape[0])
