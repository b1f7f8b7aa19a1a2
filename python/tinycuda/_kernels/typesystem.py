"""The types of a kernel's values, and how they combine."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tinycuda._common.composing import is_float8
from tinycuda._core import result_type


class Refusal(Exception):
    """Something that a kernel cannot do. Whoever knows the line makes a CompileError of it."""


@dataclass(frozen=True)
class Number:
    """A weak number is one of Python's own: it adopts the dtype of what it meets."""

    dtype: np.dtype[Any]
    weak: bool = False

    @property
    def kind(self) -> str:
        return "f" if self.is_half else self.dtype.kind

    @property
    def is_half(self) -> bool:
        return self.dtype.name in ("float16", "bfloat16")

    @property
    def part(self) -> "Number":
        """The type of its real part."""
        return Number(np.finfo(self.dtype).dtype, self.weak) if self.kind == "c" else self

    def holds(self, integer: int) -> bool:
        limits = np.iinfo(self.dtype)
        return limits.min <= integer <= limits.max

    def __str__(self) -> str:
        return self.dtype.name.rstrip("0123456789") if self.weak else self.dtype.name


@dataclass(frozen=True)
class Array:
    element: Number
    ndim: int

    def __str__(self) -> str:
        return f"{self.ndim}-d tensor of {self.element}"


@dataclass(frozen=True)
class Tuple:
    items: tuple["Type", ...]

    def __str__(self) -> str:
        return f"tuple[{', '.join(map(str, self.items))}]"


# None is the type of a call that returns nothing.
Type: TypeAlias = Number | Array | Tuple | None

WEAK = {kind: Number(np.dtype(kind), weak=True) for kind in (bool, int, float, complex)}
BOOL, INT, FLOAT, COMPLEX = WEAK.values()
INT8, INT32, INT64, UINT64, FLOAT32, FLOAT64 = (
    Number(np.dtype(name)) for name in ("int8", "int32", "int64", "uint64", "float32", "float64")
)


def number_type(scalar_class: type) -> Number | None:
    """The type of a class's instances, if they are numbers that tensors compute with."""
    if not issubclass(scalar_class, np.generic):
        return next((WEAK[kind] for kind in WEAK if issubclass(scalar_class, kind)), None)
    try:
        dtype = result_type(scalar_class)
    except TypeError:
        return None
    return None if is_float8(dtype) else Number(dtype)


def promote(*types: Number) -> Number:
    if all(each.weak for each in types):
        return Number(result_type(*(each.dtype for each in types)), weak=True)
    return Number(result_type(*(t.dtype.type(0).item() if t.weak else t.dtype for t in types)))


def join(first: Type, second: Type, holder: str) -> Type:
    """The one type of something that gets values of both types."""
    if first == second:
        return first
    if isinstance(first, Number) and isinstance(second, Number):
        return promote(first, second)
    if (
        isinstance(first, Tuple)
        and isinstance(second, Tuple)
        and len(first.items) == len(second.items)
    ):
        pairs = zip(first.items, second.items, strict=True)
        return Tuple(tuple(join(a, b, holder) for a, b in pairs))
    raise Refusal(f"{holder} must have one type, but is both {first} and {second}")
