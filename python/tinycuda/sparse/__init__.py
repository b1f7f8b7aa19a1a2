"""Sparse matrices, in compressed rows."""

from tinycuda._interop.pickled_names import publish as _publish
from tinycuda.sparse._csr import csr_array

__all__ = ["csr_array"]

_publish(globals())
