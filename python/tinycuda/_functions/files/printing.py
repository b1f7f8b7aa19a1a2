"""Tensors as text, under NumPy's print options."""

from typing import Any

import numpy as np

from tinycuda._common.methods import add_methods
from tinycuda._core import Tensor, _alias, concat

__all__: list[str] = []


def _edges(x: Tensor, edge: int, first_axis: int = 0) -> Tensor:
    """The ends of each long axis. All are cut before any are joined, so that little is copied."""
    for axis, length in enumerate(x.shape[first_axis:], first_axis):
        if length > 2 * edge + 1:
            # One element stays between the two ends, for NumPy to replace with dots.
            before = (slice(None),) * axis
            ends = (slice(edge + 1), slice(length - edge, None))
            return concat([_edges(x[*before, end], edge, axis + 1) for end in ends], axis)
    return x


def _text(x: Tensor, **options: Any) -> tuple[str, bool]:
    """The values, and whether some are left out. Only those that are shown leave the device."""
    x = _alias(x)  # a constant, so that a traced tensor prints too
    settings = np.get_printoptions()
    shortened = x.size > settings["threshold"]
    if shortened:
        x = _edges(x, settings["edgeitems"])
        options["threshold"] = 0
    return np.array2string(x.numpy(), **options), shortened


def to_repr(x: Tensor) -> str:
    values, shortened = _text(x, separator=", ", prefix="Tensor(", suffix=",")
    details = [f"dtype={x.dtype}"]
    if shortened or (x.size == 0 and x.ndim > 1):
        details.insert(0, f"shape={x.shape}")
    if x.is_cuda:
        details.append(f"device='{x.device}'")
    start, end = f"Tensor({values},", f"{', '.join(details)})"
    fits = len(start.rpartition("\n")[2]) + 1 + len(end) <= np.get_printoptions()["linewidth"]
    return start + (" " if fits else "\n       ") + end


def to_str(x: Tensor) -> str:
    return str(_alias(x).numpy()) if x.ndim == 0 else _text(x)[0]


def to_format(x: Tensor, spec: str) -> str:
    if not spec:
        return to_str(x)
    if x.ndim > 0:
        raise TypeError(f"format: {spec!r} needs a 0-d tensor, but the shape is {x.shape}")
    return format(_alias(x).item(), spec)


def to_rounded(x: Tensor, ndigits: int | None = None) -> int | Tensor:
    """round(x), for the 0-d tensors that stand where NumPy gives scalars."""
    if x.ndim > 0:
        raise TypeError(f"round: needs a 0-d tensor, but the shape is {x.shape}; use x.round()")
    return int(x.round()) if ndigits is None else x.round(ndigits)


add_methods(__round__=to_rounded, __repr__=to_repr, __str__=to_str, __format__=to_format)
