"""Least-squares fits of polynomials."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_tensors
from tinycuda._common.composing import cast, check_computes, inexact_dtype
from tinycuda._common.typing import Operand
from tinycuda._core import Tensor


class Samples(NamedTuple):
    x: Tensor
    y: Tensor  # a vector, or a column for each fit
    weights: Tensor | None


def read_samples(x: Operand, y: Operand, w: Operand | None) -> Samples:
    tensors = read_tensors("polyfit", x, y, *([] if w is None else [w]))
    check_computes("polyfit", *tensors)
    points, values, *weights = (cast(one, inexact_dtype(one.dtype)) for one in tensors)
    if points.ndim != 1 or points.size == 0:
        raise TypeError(f"polyfit: x must be a vector that is not empty, not {points.shape}")
    if values.ndim not in (1, 2) or len(values) != len(points):
        raise TypeError(
            f"polyfit: y must be a vector or matrix of length {len(points)}, not {values.shape}"
        )
    if weights and weights[0].shape != points.shape:
        raise TypeError(f"polyfit: w must have shape {points.shape}, not {weights[0].shape}")
    return Samples(points, values, weights[0] if weights else None)


class Fit:
    """The combination of the rows of `terms` that is closest to the samples. This waits."""

    def __init__(self, terms: Tensor, samples: Samples, rcond: float | None) -> None:
        from tinycuda.linalg import lstsq

        x, y, weights = samples
        if weights is not None:
            terms, y = terms * weights, (y.T * weights).T
        if rcond is None:
            rcond = len(x) * float(np.finfo(x.dtype).eps)
        # Terms of equal length make for a far better condition number.
        lengths = _core.sqrt(_core.square(abs(terms)).sum(1))
        self._lengths = _core.where(lengths == 0, 1, lengths)
        self._design = terms.T / self._lengths
        solution, self.residuals, self._rank, singular_values = lstsq(self._design, y, rcond)
        self.coefficients = (solution.T / self._lengths).T
        self.diagnostics: list[Any] = [self.residuals, self._rank, singular_values, rcond]

    def warn_of_low_rank(self) -> None:
        if self._rank != len(self._lengths):
            message = "polyfit: the fit may be poorly conditioned"
            warnings.warn(message, np.exceptions.RankWarning, stacklevel=3)

    def unscaled_covariance(self) -> Tensor:
        from tinycuda.linalg import inv

        return inv(self._design.T @ self._design) / (self._lengths[:, None] * self._lengths)
