"""Trading the precision of float32 products for speed."""

from collections.abc import Iterator
from contextlib import contextmanager

from tinycuda import _core


@contextmanager
def allow_tf32() -> Iterator[None]:
    """Inside this block, this thread's float32 products and convolutions may use tensor cores.

    Those round each operand to 11 significant bits, and still add in float32. The same goes for
    complex64. The CPU, and GPUs before Ampere, compute as they always do.
    """
    before = _core._allow_tf32(True)
    try:
        yield
    finally:
        _core._allow_tf32(before)
