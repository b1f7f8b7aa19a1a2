"""Optimisers with PyTorch's arguments and arithmetic, over nested dicts, lists and tuples."""

from tinycuda._interop.pickled_names import publish as _publish
from tinycuda.optim._optimisers import SGD, AdamW

__all__ = ["SGD", "AdamW"]

_publish(globals())
