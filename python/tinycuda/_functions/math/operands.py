"""Reads the data of a function, and the small arguments that go with it, such as a spacing."""

from typing import Any

from tinycuda._common.arguments import read_tensors
from tinycuda._common.composing import check_computes, setting
from tinycuda._common.typing import Operand
from tinycuda._core import Tensor


def is_python_number(value: object) -> bool:
    """These take the precision of the tensors that they meet, which NumPy's scalars do not."""
    return type(value) in (bool, int, float, complex)


def read_data(name: str, x: Operand, *settings: object) -> Tensor:
    """A list or a number goes where the tensors among the settings are."""
    if not (isinstance(x, Tensor) and x.is_cuda):
        x = read_tensors(name, x, *(value for value in settings if isinstance(value, Tensor)))[0]
    check_computes(name, x)
    return x


def read_factor(name: str, value: Operand, data: Tensor) -> Any:
    """An operand for arithmetic with the data. A single number is never uploaded."""
    if is_python_number(value):
        return value
    factor = setting(name, value, data)
    check_computes(name, factor)
    return factor.to(data.device) if factor.ndim else factor
