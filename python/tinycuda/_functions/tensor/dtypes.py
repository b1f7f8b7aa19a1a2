"""Questions about dtypes, answered for those of ml_dtypes as for NumPy's own."""

from typing import Any, Literal

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import is_float8
from tinycuda._common.typing import DTypeLike
from tinycuda._core import Tensor
from tinycuda._functions.results import FloatInfo

__all__ = ["can_cast", "finfo", "iinfo", "isdtype"]

ML_DTYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2")

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _as_numpys(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float16 in place of the floats of ml_dtypes, which NumPy may take for raw bytes."""
    return np.dtype(np.float16) if dtype.type.__name__ in ML_DTYPES else dtype


def finfo(type: DTypeLike | Tensor, /) -> FloatInfo:
    """The limits of a floating-point dtype, or of a complex dtype's parts, as Python numbers."""
    dtype = _core.result_type(type)
    if _as_numpys(dtype).kind not in "fc":
        raise ValueError(f"finfo: {dtype} is not a floating-point dtype; for integers, use iinfo")
    if dtype.name in ML_DTYPES:
        import ml_dtypes

        limits: Any = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    else:
        limits = np.finfo(dtype)
    fields = FloatInfo.__annotations__.items()
    numbers = {name: kind(getattr(limits, name)) for name, kind in fields if name != "dtype"}
    return FloatInfo(dtype=limits.dtype, **numbers)


def iinfo(type: DTypeLike | Tensor, /) -> "np.iinfo[Any]":
    """The limits of an integer dtype: `bits`, `min` and `max`."""
    dtype = _core.result_type(type)
    if dtype.kind not in "iu":
        raise ValueError(f"iinfo: {dtype} is not an integer dtype; for floats, use finfo")
    return np.iinfo(dtype)


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Whether `dtype` is of `kind`: a dtype, the name of a kind, or a tuple of those.

    The names are "bool", "signed integer", "unsigned integer", "integral", "real floating",
    "complex floating" and "numeric".
    """
    if not isinstance(dtype, np.dtype | type):
        raise TypeError(f"isdtype: expected a dtype, got {type(dtype).__name__}")
    own = np.dtype(dtype)

    def matches(wanted: object) -> bool:
        if isinstance(wanted, np.dtype | type):
            return own == wanted
        if not isinstance(wanted, str):
            raise TypeError(f"isdtype: a kind is a dtype or a name, not {type(wanted).__name__}")
        if wanted not in _KINDS:
            raise ValueError(f"isdtype: {wanted!r} is not a kind; use one of {list(_KINDS)}")
        return _as_numpys(own).kind in _KINDS[wanted]

    return True in map(matches, kind if isinstance(kind, tuple) else (kind,))


def can_cast(
    from_: DTypeLike | Tensor,
    to: DTypeLike,
    /,
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "safe",
) -> bool:
    """Whether the rule `casting` allows the cast. A safe cast is one that promotion would make."""
    if isinstance(from_, int | float | complex) and not isinstance(from_, np.generic):
        raise TypeError(f"can_cast: expected a dtype or a tensor, got the Python number {from_}")
    source, target = _core.result_type(from_), _core.result_type(to)
    never_promotes = is_float8(source) or is_float8(target)
    if casting == "safe" and not never_promotes:
        return _core.result_type(source, target) == target
    if casting in ("no", "equiv", "safe"):
        return source == target
    return np.can_cast(_as_numpys(source), _as_numpys(target), casting)
