"""The products that NumPy has as generalized ufuncs. `matmul` is made one in C."""

from collections.abc import Callable
from typing import Any

from tinycuda import _core
from tinycuda._functions.products import contractions

__all__ = ["matvec", "vecdot", "vecmat"]


def _generalized(body: Callable[..., Any]) -> _core.ufunc:
    return _core._compose_ufunc(body.__name__, body.__doc__, 2, 1, body)


matvec = _generalized(contractions.matvec)
vecdot = _generalized(contractions.vecdot)
vecmat = _generalized(contractions.vecmat)

for _function in (_core.matmul, matvec, vecdot, vecmat):
    vars(_function)["__text_signature__"] = (
        "(x1, x2, /, out=None, *, axes=None, axis=None, keepdims=False, casting='same_kind', "
        "order='K', dtype=None, subok=True, signature=None)"
    )
