"""Binary morphology."""

import operator
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._common.arguments import read_tensors
from tinycuda._common.composing import axes_of, cast
from tinycuda._common.typing import Axes, Operand
from tinycuda._core import Tensor
from tinycuda._scipy.dispatch import like_scipy, on_host, scipy_module
from tinycuda.ndimage import _windows
from tinycuda.ndimage._arguments import (
    BOOL,
    GRID_CONSTANT,
    Array,
    Output,
    PerAxis,
    deliver,
    read_real_image,
    read_small,
)
from tinycuda.ndimage._components import find_roots, neighbourhood
from tinycuda.ndimage._ranks import extreme
from tinycuda.ndimage._windows import Window

_STEPS_BETWEEN_WAITS = 16
_MOST_BLIND_STEPS = 1000  # beyond that, a count is a way to say "until nothing changes"
_LARGEST_WHOLE_BOX = 49  # a larger one is quicker side by side


def generate_binary_structure(rank: int, connectivity: int) -> Array:
    """Return a structuring element, as a NumPy array of bools.

    It holds the neighbours that differ from the centre in up to `connectivity` coordinates.
    """
    return neighbourhood(rank, connectivity).copy()


def iterate_structure(
    structure: Operand, iterations: int, origin: PerAxis[int] | None = None
) -> Any:
    """Dilate a structuring element with itself, so that it does `iterations` steps at once.

    Returns a NumPy array, and the new origin too if `origin` is given.
    """
    return scipy_module("ndimage").iterate_structure(on_host(structure), iterations, origin)


def _read(name: str, image: Operand, *others: Any) -> Tensor:
    return cast(read_real_image(name, image, *others), BOOL)


def _window(
    x: Tensor, structure: Operand | None, origin: Any, axes: Axes | None, mirrored: bool
) -> Window:
    filtered = axes_of("binary morphology", axes, x.ndim)
    taps = neighbourhood(len(filtered), 1) if structure is None else read_small(structure, bool)
    if taps.size == 0:
        raise RuntimeError("structure must not be empty")
    window = _windows.footprint_window(
        x.ndim, filtered, np.flip(taps) if mirrored else taps, origin, "structure"
    )
    return _windows.flipped(window) if mirrored else window


def _step(x: Tensor, window: Window, dilates: bool, border: bool) -> Tensor:
    if window.count == 0:
        return _core.full(x.shape, not dilates, device=x.device)
    if window.places is not None or window.count <= _LARGEST_WHOLE_BOX:
        return extreme(x, window, dilates, BOOL, GRID_CONSTANT, border)
    for axis, (size, before) in enumerate(zip(window.shape, window.before, strict=True)):
        if size > 1:
            side = _windows.line(x.ndim, axis, size, before - size // 2)
            x = extreme(x, side, dilates, BOOL, GRID_CONSTANT, border)
    return x


def _connections(window: Window) -> Array | None:
    """The window as a structure for `label`, if it is one and has its centre."""
    if not window.count or any(
        side not in ((1, 0), (3, 1)) for side in zip(*window[:2], strict=True)
    ):
        return None
    box = np.zeros((3,) * len(window.shape), bool)
    box[tuple((window.taps() - window.before + 1).T)] = True
    return box if box.flat[box.size // 2] and (box == np.flip(box)).all() else None


def _flooded(seeds: Tensor, region: Tensor, structure: Array) -> Tensor:
    """The components of the region that have a seed."""
    roots = find_roots(region, structure)[0]
    has_seed = _core.zeros(region.size + 1, BOOL, device=region.device)
    has_seed[_core.where(seeds & region, roots, -1)] = True
    return has_seed[roots] & region


def _repeated(
    x: Tensor, window: Window, dilates: bool, iterations: Any, mask: Any, border: Any
) -> Tensor:
    """With under one iteration, until nothing changes."""
    try:
        iterations = operator.index(iterations)
    except TypeError as error:
        raise TypeError("iterations parameter should be an integer") from error
    if mask is not None:
        mask = cast(read_tensors("binary morphology", x, mask)[1], BOOL)
        if mask.shape != x.shape:
            raise RuntimeError(
                f"mask and input must have equal sizes, not {mask.shape} and {x.shape}"
            )

    def advanced(x: Tensor) -> Tensor:
        after = _step(x, window, dilates, bool(border))
        return after if mask is None else _core.where(mask, after, x)

    x = advanced(x)
    if iterations < 1 and x.size and x.ndim and (structure := _connections(window)) is not None:
        # The first step has brought in all that lies outside the mask.
        region = _core.ones_like(x) if mask is None else mask
        return (
            x | _flooded(x, region, structure) if dilates else x & ~_flooded(~x, region, structure)
        )
    done, may_settle = 1, not 1 <= iterations <= _MOST_BLIND_STEPS
    while done != iterations:
        x, before, done = advanced(x), x, done + 1
        if may_settle and done % _STEPS_BETWEEN_WAITS == 0 and (x == before).all():
            break
    return x


def _morph(
    x: Tensor, dilations: tuple[bool, ...], shape: tuple[Any, Any, Any], *options: Any
) -> Tensor:
    """Erodes for a False and dilates for a True. `shape` is the structure, origin and axes."""
    for dilates in dilations:
        x = _repeated(x, _window(x, *shape, mirrored=dilates), dilates, *options)
    return x


def _deliver(x: Tensor, output: Output) -> Tensor:
    if isinstance(output, np.ndarray):
        raise _core.NotSupportedError("output must be a tensor, not a NumPy array")
    if isinstance(output, Tensor) and output.dtype.kind == "c":
        raise TypeError("Complex output type not supported")
    return deliver(x, output)


@like_scipy
def binary_erosion(
    input: Operand,
    structure: Operand | None = None,
    iterations: int = 1,
    mask: Operand | None = None,
    output: Output = None,
    border_value: int = 0,
    origin: PerAxis[int] = 0,
    brute_force: bool = False,
    *,
    axes: Axes | None = None,
) -> Tensor:
    """Erode a binary image: keep the elements whose neighbours in the structure are all true."""
    x, shape = _read("binary_erosion", input, mask, output), (structure, origin, axes)
    return _deliver(_morph(x, (False,), shape, iterations, mask, border_value), output)


@like_scipy
def binary_dilation(
    input: Operand,
    structure: Operand | None = None,
    iterations: int = 1,
    mask: Operand | None = None,
    output: Output = None,
    border_value: int = 0,
    origin: PerAxis[int] = 0,
    brute_force: bool = False,
    *,
    axes: Axes | None = None,
) -> Tensor:
    """Dilate a binary image: grow its true regions by the structuring element."""
    x, shape = _read("binary_dilation", input, mask, output), (structure, origin, axes)
    return _deliver(_morph(x, (True,), shape, iterations, mask, border_value), output)


@like_scipy
def binary_opening(
    input: Operand,
    structure: Operand | None = None,
    iterations: int = 1,
    output: Output = None,
    origin: PerAxis[int] = 0,
    mask: Operand | None = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Axes | None = None,
) -> Tensor:
    """Return the binary opening: an erosion followed by a dilation."""
    x, shape = _read("binary_opening", input, mask, output), (structure, origin, axes)
    return _deliver(_morph(x, (False, True), shape, iterations, mask, border_value), output)


@like_scipy
def binary_closing(
    input: Operand,
    structure: Operand | None = None,
    iterations: int = 1,
    output: Output = None,
    origin: PerAxis[int] = 0,
    mask: Operand | None = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Axes | None = None,
) -> Tensor:
    """Return the binary closing: a dilation followed by an erosion."""
    x, shape = _read("binary_closing", input, mask, output), (structure, origin, axes)
    return _deliver(_morph(x, (True, False), shape, iterations, mask, border_value), output)


@like_scipy
def binary_propagation(
    input: Operand,
    structure: Operand | None = None,
    mask: Operand | None = None,
    output: Output = None,
    border_value: int = 0,
    origin: PerAxis[int] = 0,
    *,
    axes: Axes | None = None,
) -> Tensor:
    """Dilate within the mask until nothing changes."""
    x, shape = _read("binary_propagation", input, mask, output), (structure, origin, axes)
    return _deliver(_morph(x, (True,), shape, -1, mask, border_value), output)


@like_scipy
def binary_fill_holes(
    input: Operand,
    structure: Operand | None = None,
    output: Output = None,
    origin: PerAxis[int] = 0,
    *,
    axes: Axes | None = None,
) -> Tensor | None:
    """Fill the holes of a binary image: the background that is not connected to the edge.

    Returns None if `output` is a tensor.
    """
    x, shape = _read("binary_fill_holes", input, output), (structure, origin, axes)
    filled = _deliver(~_morph(_core.zeros_like(x), (True,), shape, -1, ~x, 1), output)
    return None if filled is output else filled


@like_scipy
def binary_hit_or_miss(
    input: Operand,
    structure1: Operand | None = None,
    structure2: Operand | None = None,
    output: Output = None,
    origin1: PerAxis[int] = 0,
    origin2: PerAxis[int] | None = None,
    *,
    axes: Axes | None = None,
) -> Tensor | None:
    """Find where the input is true under the first structure and false under the second.

    Returns None if `output` is a tensor.
    """
    x = _read("binary_hit_or_miss", input, output)
    rank = len(axes_of("binary_hit_or_miss", axes, x.ndim))
    first = neighbourhood(rank, 1) if structure1 is None else read_small(structure1, bool)
    second = ~first if structure2 is None else structure2
    hits = _step(x, _window(x, first, origin1, axes, False), False, False)
    window = _window(x, second, origin1 if origin2 is None else origin2, axes, False)
    found = _deliver(hits & ~_step(x, window, True, False), output)
    return None if found is output else found
