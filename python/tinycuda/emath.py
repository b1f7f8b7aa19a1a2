"""Functions that give complex results for real values outside their real domain, as in NumPy.

One such value makes the whole result complex. So for real values they wait for a GPU.
"""

from tinycuda._functions.math.complex_domains import *  # noqa: F403
from tinycuda._functions.math.complex_domains import __all__ as __all__
from tinycuda._interop.pickled_names import publish as _publish

_publish(globals())
