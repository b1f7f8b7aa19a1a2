"""What `sys.getsizeof` says of a tensor. Dask decides by it what to spill and what to move."""

import math

from tinycuda._common.methods import add_methods
from tinycuda._core import Tensor


def _sizeof(x: Tensor) -> int:
    """The object, and its elements on whichever device. A broadcast element counts once."""
    axes = zip(x.shape, x.strides, strict=True)
    distinct = math.prod(extent if stride else min(extent, 1) for extent, stride in axes)
    return object.__sizeof__(x) + distinct * x.itemsize


add_methods(__sizeof__=_sizeof)
