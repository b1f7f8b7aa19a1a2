"""Kernels written in Python.

`statements`, `expressions` and `arithmetic` check a function for the types of its arguments and
bring it into the form of `ir`, where every conversion is explicit. `to_python` and `to_cuda` both
start from that form, which is why the two devices agree.
"""

from tinycuda._kernels.intrinsics import atomic_add, index
from tinycuda._kernels.launch import kernel

__all__ = ["atomic_add", "index", "kernel"]
