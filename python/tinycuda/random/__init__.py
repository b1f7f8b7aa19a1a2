"""Random numbers. A seed gives the same uniform numbers and integers on every device."""

from tinycuda._interop.pickled_names import publish as _publish
from tinycuda.random._generator import default_rng

__all__ = ["default_rng"]

_publish(globals())
