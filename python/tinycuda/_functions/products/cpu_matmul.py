"""The CPU's matrix products, which the extension leaves to NumPy's BLAS."""

import contextvars
import functools
from typing import Any

import numpy as np

from tinycuda._runtime.host_memory import making_room

# NumPy keeps its error state in a context variable. Calls run in a copy of this context give no
# floating-point warnings, at a fraction of the cost of np.errstate.
_quiet_context = contextvars.Context()
_quiet_context.run(np.seterr, all="ignore")
copy_quiet_context = _quiet_context.copy

matmul = np.matmul
half_matmul = making_room(functools.partial(np.matmul, dtype=np.float32, casting="unsafe"))


@making_room
def multiply_and_add(a: Any, b: Any, out: Any, bias: Any) -> None:
    with np.errstate(all="ignore"):
        product = half_matmul(a, b) if out.itemsize == 2 else matmul(a, b, out)
        np.add(product, bias, out, dtype=product.dtype, casting="unsafe")
