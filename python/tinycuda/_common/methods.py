"""The methods of Tensor that are written in Python. Each module adds its own."""

from tinycuda._core import Tensor


def add_methods(**methods: object) -> None:
    for name, method in methods.items():
        setattr(Tensor, name, method)
