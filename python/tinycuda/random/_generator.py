"""The generator, with the methods of NumPy's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np

from tinycuda import _core, _pickling
from tinycuda._common.arguments import check_count, read_integer
from tinycuda._common.composing import cast, check_out, deliver, require, working_dtype
from tinycuda._common.trees import flatten
from tinycuda._common.typing import DeviceLike, DTypeLike, Operand, Shape
from tinycuda._core import Tensor
from tinycuda.random import _interval, _sampling
from tinycuda.random._integers import draw_integers
from tinycuda.random._parameters import (
    Request,
    read_device,
    read_float_dtype,
    read_parameter,
    read_request,
    read_size,
    together,
)
from tinycuda.random._stream import Stream


def _check_scale(name: str, what: str, scale: Any) -> None:
    if isinstance(scale, Tensor):
        require(~(scale < 0), ValueError(f"{name}: {what} must not be negative"))
    elif scale < 0:
        raise ValueError(f"{name}: {what} must not be negative, but is {scale}")


def _check_width(width: Any, dtype: np.dtype[Any]) -> None:
    fits = abs(width) <= _interval.limits_of(dtype).max
    message = f"uniform: high - low is not finite in {dtype}"
    if isinstance(width, Tensor):
        require(fits, OverflowError(message))
    elif not fits:
        raise OverflowError(f"{message}: it is {width}")
    _check_scale("uniform", "high - low", width)


def _as_asked(values: Tensor, size: Shape | None) -> Tensor:
    """Without a size a single draw is a scalar, and with the size () a 0-d array."""
    return _core._as_scalar(values) if size is None else _core.asarray(values, copy=False)


class Generator:
    """What `default_rng` gives.

    Without a size, a method gives the shape of its parameters, which is 0-d for numbers. Without a
    device, it draws where a tensor among them is, or else on the default device. A draw on another
    device than the last one waits for that.
    """

    def __init__(self, seeds: np.random.SeedSequence, position: int = 0) -> None:
        key, number = seeds.generate_state(2, np.uint64).tolist()
        self._seeds, self._stream = seeds, Stream(key, number, position)

    def __repr__(self) -> str:
        return "Generator(Philox4x32-10)"

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.reduce_generator(self._seeds, self._stream.position())

    def _floats(
        self, family: str, request: Request, dtype: np.dtype[Any], scale: Any = 1, shift: Any = 0
    ) -> Tensor:
        values = self._stream.draw(family, request.shape, working_dtype(dtype), request.device)
        if family == "uniform" and values.dtype != dtype:  # rounding to nearest could give 1
            spacing = _interval.limits_of(dtype).eps / 2
            values = _core.floor(values / spacing) * spacing
        for operator, operand, neutral in ((_core.multiply, scale, 1), (_core.add, shift, 0)):
            if isinstance(operand, Tensor):
                operator(values, operand.to(values.device, values.dtype), values)
            elif operand != neutral:
                operator(values, operand, values)
        return cast(values, dtype)

    def _standard(
        self,
        name: str,
        family: str,
        size: Shape | None,
        dtype: DTypeLike | None,
        out: Tensor | None,
        device: DeviceLike | None,
    ) -> Tensor:
        check_out(name, out)
        if out is not None:
            size = out.shape if size is None else size
            dtype = out.dtype if dtype is None else dtype
            device = out.device if device is None else device
        request = read_request(name, size, device)
        values = self._floats(family, request, read_float_dtype(name, dtype))
        return _as_asked(values, size) if out is None else deliver(name, values, out, "no")

    def random(
        self,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Uniform numbers in [0, 1)."""
        return self._standard("random", "uniform", size, dtype, out, device)

    def standard_normal(
        self,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Normal numbers with a mean of 0 and a standard deviation of 1."""
        return self._standard("standard_normal", "normal", size, dtype, out, device)

    def uniform(
        self,
        low: Operand = 0.0,
        high: Operand = 1.0,
        size: Shape | None = None,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Uniform numbers in [low, high). Unlike in NumPy, rounding never gives `high`."""
        request = read_request("uniform", size, device, low, high)
        start, end = (
            cast(x, np.float64) if isinstance(x, Tensor) else float(x) for x in together(request)
        )
        width, found = end - start, read_float_dtype("uniform", dtype)
        _check_width(width, working_dtype(found))
        _interval.check_bounds(start, end, found)
        values = _interval.confine(
            self._floats("uniform", request, found, width, start), start, end
        )
        return _as_asked(values, size)

    def normal(
        self,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        size: Shape | None = None,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Normal numbers with the mean `loc` and the standard deviation `scale`."""
        request = read_request("normal", size, device, loc, scale)
        mean, deviation = request.parameters
        _check_scale("normal", "scale", deviation)
        values = self._floats("normal", request, read_float_dtype("normal", dtype), deviation, mean)
        return _as_asked(values, size)

    def exponential(
        self,
        scale: Operand = 1.0,
        size: Shape | None = None,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Exponential numbers with the mean `scale`."""
        request = read_request("exponential", size, device, scale)
        (mean,) = request.parameters
        _check_scale("exponential", "scale", mean)
        values = self._floats("exponential", request, read_float_dtype("exponential", dtype), mean)
        return _as_asked(values, size)

    def integers(
        self,
        low: Operand,
        high: Operand | None = None,
        size: Shape | None = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
        *,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """Integers from low up to high, which `endpoint` includes; or from 0 up to a lone bound."""
        bounds = (0, low) if high is None else (low, high)
        request = read_request("integers", size, device, *bounds)
        found = _core.result_type(np.int64 if dtype is None else dtype)
        values = draw_integers(self._stream, request, found, bool(endpoint))
        return _as_asked(values, size)

    def permutation(
        self,
        x: Operand,
        axis: SupportsIndex = 0,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """A copy of x, or arange(x) for an integer, in a random order along an axis."""
        population = _sampling.Population(
            "permutation", x, axis, read_device("permutation", device, x)
        )
        return population.pick(
            _sampling.shuffled(self._stream, population.size, population.device), dtype
        )

    def choice(
        self,
        a: Operand,
        size: Shape | None = None,
        replace: bool = True,
        p: Operand | None = None,
        axis: SupportsIndex = 0,
        shuffle: bool = True,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """A sample along an axis of a, or of arange(a), with the probabilities p or equal ones.

        It is always in a random order. A small sample without replacement waits for a GPU.
        """
        shape, place = read_size("choice", size), read_device("choice", device, a, p)
        population, count = _sampling.Population("choice", a, axis, place), math.prod(shape)
        if count and (population.size == 0 or (count > population.size and not replace)):
            manner = "" if replace else " without replacement"
            raise ValueError(f"choice: cannot draw {count} of {population.size}{manner}")
        weights = None if p is None else _core.asarray(read_parameter("choice", p))
        if weights is not None:
            _sampling.check_probabilities(weights, population.size, 0 if replace else count)
        picks = _sampling.positions(self._stream, population.size, count, replace, weights, place)
        values = population.pick(picks.reshape(shape), dtype)
        return _as_asked(values, size)

    def spawn(self, n_children: SupportsIndex) -> list[Generator]:
        """Generators that are independent of this one, of each other, and of earlier children."""
        count = read_integer("spawn", "number of children", n_children)
        if count < 0:
            raise ValueError(f"spawn: cannot make {count} children")
        check_count("spawn", "children", count)
        _core._refuse_capture("spawn")
        return [Generator(seeds) for seeds in self._seeds.spawn(count)]


def default_rng(
    seed: int | Sequence[int] | np.random.SeedSequence | Generator | None = None,
) -> Generator:
    """A generator for a seed as NumPy takes it, or for one from the system if there is none.

    Its numbers are not those of NumPy's generator. Given a generator, this returns it.
    """
    if isinstance(seed, Generator):
        return seed
    if isinstance(seed, Sequence):
        check_count("default_rng", "entries for the seed", len(seed))
    if isinstance(seed, np.random.SeedSequence):
        return Generator(seed)
    if seed is None:
        _core._refuse_capture("making a generator without a seed")
    flatten(seed)  # refuses a list that holds itself, on which some NumPy releases crash
    try:
        return Generator(
            np.random.SeedSequence(seed.tolist() if isinstance(seed, Tensor) else seed)
        )
    except (TypeError, ValueError) as error:
        raise type(error)(f"default_rng: cannot take {seed!r} as a seed: {error}") from None
