"""Views with strides of your own choosing."""

from tinycuda._functions.shapes.strides import as_strided
from tinycuda._functions.shapes.windows import sliding_window_view
from tinycuda._interop.pickled_names import publish as _publish

__all__ = ["as_strided", "sliding_window_view"]

_publish(globals())
