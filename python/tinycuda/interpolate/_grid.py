"""Interpolation on rectilinear grids."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_tensors
from tinycuda._common.composing import cast, check_real, widened
from tinycuda._common.typing import Operand
from tinycuda._core import Tensor
from tinycuda._functions.shapes.manipulation import broadcast_arrays, stack
from tinycuda._gradients.levels import open_levels
from tinycuda._gradients.tracing import is_traced
from tinycuda._scipy import kernels
from tinycuda._scipy.dispatch import (
    device_of,
    differentiable_like_scipy,
    in_scipy,
    needs_rules,
    no_rule,
    on_host,
    runs_own_code,
    scipy_module,
)
from tinycuda.interpolate._gathering import gather_grid
from tinycuda.interpolate._intervals import CELLS_PER_KNOT, interval_hints

_NAME = "RegularGridInterpolator"
_SPLINES = ("slinear", "cubic", "quintic", "pchip", "splinef2d")


def _check_method(method: str) -> None:
    if str(method).removesuffix("_legacy") in _SPLINES:
        raise _core.NotSupportedError(
            f"{_NAME}: method={method!r} is not supported on a GPU; use 'linear' or 'nearest'"
        )
    if method not in ("linear", "nearest"):
        raise ValueError(f"{_NAME}: Method {method!r} is not defined")


def _out_of_bounds(axis: int) -> ValueError:
    return ValueError(f"One of the requested xi is out of bounds in dimension {axis}")


def _read_grid(points: Sequence[Operand], values: Tensor) -> tuple[list[Any], Tensor]:
    """Ascending axes on the host, and a view of the values in their order."""
    if not 0 < (count := len(points)) <= values.ndim:
        raise ValueError(
            f"{_NAME}: There are {count} point arrays, but values has {values.ndim} dimensions"
        )
    axes = [np.asarray(on_host(axis), np.float64) for axis in points]
    for i, axis in enumerate(axes):
        subject = f"{_NAME}: The points in dimension {i}"
        if axis.ndim != 1 or not axis.size:
            raise ValueError(f"{subject} must be 1-dimensional, and not empty")
        if not (axis[1:] > axis[:-1]).all():
            if not (axis[1:] < axis[:-1]).all():
                raise ValueError(f"{subject} must be strictly ascending or descending")
            axes[i], values = axis[::-1], _core.flip(values, i)
        if len(axis) != values.shape[i]:
            raise ValueError(
                f"{_NAME}: There are {len(axis)} points and {values.shape[i]} values in "
                f"dimension {i}"
            )
    return axes, values


def _read_coordinates(xi: Any, knots: Tensor, ndim: int) -> Tensor:
    parts = read_tensors(_NAME, knots, *(xi if isinstance(xi, tuple) else [xi]))[1:]
    check_real(_NAME, *parts)
    parts = [cast(part, np.float64) for part in parts]
    points = parts[0] if len(parts) == 1 else stack(broadcast_arrays(*parts), -1)
    if len(parts) == 1 and points.ndim < 2 and points.size % ndim == 0:
        points = points.reshape(-1, ndim)
    if points.shape[-1:] != (ndim,):
        raise ValueError(
            f"{_NAME}: sample points of shape {points.shape} do not fit a grid of dimension {ndim}"
        )
    return points


class RegularGridInterpolator:
    """An interpolator of values on a grid, whose coordinates along each axis are `points`.

    They must ascend or descend. Further axes of the values are those of each result. A point
    outside raises ValueError if `bounds_error`, which waits for a GPU; otherwise it gives
    `fill_value`, or extrapolates if that is None. A GPU has the methods "linear" and "nearest", and
    the CPU all of SciPy's.
    """

    def __init__(
        self,
        points: Sequence[Operand],
        values: Operand,
        method: str = "linear",
        bounds_error: bool = True,
        fill_value: Any = math.nan,
        *,
        solver: Any = None,
        solver_args: dict[str, Any] | None = None,
    ) -> None:
        device = device_of(values, points)
        table = values if isinstance(values, Tensor) else _core.array(values, device=device)
        table = cast(table, np.float64) if table.dtype.kind in "biu" else table
        axes, self.values = _read_grid(points, table.to(device))
        self.method, self.bounds_error = method, bounds_error
        self.fill_value = on_host(fill_value)
        self.grid = tuple(_core.array(axis, device=device) for axis in axes)
        self._knots, self._in_scipy = _core.concat(self.grid), None
        if not runs_own_code(device):
            # SciPy still checks the arguments, and serves once the values are constants again.
            constants = _core._alias(self.values) if open_levels else self.values
            constants = constants.copy() if is_traced(table) else constants
            self._in_scipy = scipy_module("interpolate").RegularGridInterpolator(
                *(axes, on_host(constants), method, bounds_error, self.fill_value),
                solver=solver,
                solver_args=solver_args,
            )
            return
        _check_method(method)
        if solver is not None or solver_args:
            raise ValueError(f"{_NAME}: method={method!r} does not accept a solver")
        fill = np.asarray(0 if fill_value is None else self.fill_value)
        if not np.can_cast(fill.dtype, widened(table).dtype, "same_kind"):
            raise ValueError(
                f"{_NAME}: fill_value must be None or of a type compatible with values"
            )
        self._hints = _core.concat([interval_hints(_NAME, axis) for axis in self.grid])

    def _interpolate(self, points: Tensor, is_linear: bool, fill: Any) -> Tensor:
        """A row for each point."""
        ndim, device = len(self.grid), points.device
        shape = tuple(axis.size for axis in self.grid)
        if self.values.shape[:ndim] != shape:
            raise ValueError(f"{_NAME}: values of shape {self.values.shape} do not fit the grid")
        table = widened(self.values).reshape(*shape, math.prod(self.values.shape[ndim:]))
        if needs_rules(table, points):
            for axis, knots in enumerate(self.grid if self.bounds_error else ()):
                if not ((points[:, axis] >= knots[0]) & (points[:, axis] <= knots[-1])).all():
                    raise _out_of_bounds(axis)
            out = gather_grid(table, self.grid, points, is_linear, fill)
            return out if is_linear else cast(out, self.values.dtype)
        dtype = np.result_type(table.dtype, np.float64) if is_linear else table.dtype
        out = _core.empty((len(points), table.shape[-1]), dtype, device=device)
        stray_axis = _core.full(1, ndim, np.int32, device=device) if self.bounds_error else None
        kernel = kernels.kernel(
            device, "interpolate/grid", "interpolate", table.dtype, dtype, ndim, is_linear
        )
        filling = fill is not None, dtype.type(0 if fill is None else fill)
        kernel[kernels.over(out.size)](
            table, self._knots, self._hints, CELLS_PER_KNOT, points, out, *filling, stray_axis
        )
        if stray_axis is not None and (axis := int(stray_axis[0])) < ndim:
            raise _out_of_bounds(axis)
        return out if is_linear else cast(out, self.values.dtype)

    def __call__(self, xi: Any, method: str | None = None, *, nu: Any = None) -> Tensor:
        """The values at points whose coordinates lie along the last axis, or are in a tuple."""
        method, ndim = self.method if method is None else method, len(self.grid)
        points = _read_coordinates(xi, self._knots, ndim)
        if is_traced(self.values, points):
            if str(method).removesuffix("_legacy") in _SPLINES:
                raise no_rule(_NAME, f"{method=}")
        elif self._in_scipy is not None:
            self._in_scipy.bounds_error = self.bounds_error
            self._in_scipy.fill_value = self.fill_value
            return _core.asarray(in_scipy(self._in_scipy, points, method, nu=nu))
        _check_method(method)
        if nu is not None:
            raise ValueError(f"{_NAME}: method={method!r} has no derivatives")
        rows, rest = points.reshape(-1, ndim), self.values.shape[ndim:]
        fill: Any = None if self.bounds_error else self.fill_value
        if np.ndim(fill) == 0:
            out = self._interpolate(rows, method == "linear", fill)
        else:  # one for each of the values at a point
            out = self._interpolate(rows, method == "linear", None)
            fills = _core.array(np.broadcast_to(fill, rest).ravel(), out.dtype, device=out.device)
            ends = stack([stack([axis[0], axis[-1]]) for axis in self.grid], 1)
            is_outside = ((rows < ends[0]) | (rows > ends[1])).any(1) & ~_core.isnan(rows).any(1)
            out = _core.where(is_outside[:, None], fills, out)
        return out.reshape(points.shape[:-1] + rest)


@differentiable_like_scipy
def interpn(
    points: Sequence[Operand],
    values: Operand,
    xi: Any,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: Any = math.nan,
) -> Tensor:
    """Interpolate on a grid at the points `xi`. See `RegularGridInterpolator`."""
    if not isinstance(values, Tensor):
        values = _core.array(values, device=device_of(xi, points))
    return RegularGridInterpolator(points, values, method, bounds_error, fill_value)(xi)
