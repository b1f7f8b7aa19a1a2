"""The types of results. Pickles name this module, so it may never be renamed."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from tinycuda._core import Tensor


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


class UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


class FloatInfo(SimpleNamespace):
    """The limits of a floating-point dtype, as Python numbers."""

    dtype: np.dtype[Any]
    bits: int
    nexp: int
    nmant: int
    minexp: int
    maxexp: int
    precision: int
    eps: float
    epsneg: float
    max: float
    min: float
    resolution: float
    smallest_normal: float
    smallest_subnormal: float
    tiny: float

    # Not fields, so that it equals one from an older pickle.
    @property
    def iexp(self) -> int:
        return self.nexp

    @property
    def machep(self) -> int:
        return -self.nmant

    @property
    def negep(self) -> int:
        return -self.nmant - 1
