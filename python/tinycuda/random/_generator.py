"""The generator, with the methods of NumPy's."""

from __future__ import annotations

from typing import Any, SupportsIndex

from tinycuda import _core, _pickling
from tinycuda._common.arguments import read_axis
from tinycuda._common.composing import check_out, deliver
from tinycuda._common.typing import DeviceLike, DTypeLike, Operand, Shape
from tinycuda._core import Tensor
from tinycuda._functions.indexing.index_arrays import take_along_axis
from tinycuda.random._distributions import Distributions
from tinycuda.random._integers import draw_integers
from tinycuda.random._legacy import RandomState
from tinycuda.random._multivariate import draw_colors
from tinycuda.random._parameters import check_choice, read_device
from tinycuda.random._sampling import shuffled
from tinycuda.random._seeds import ALGORITHM, Bits, Seed, read_seed


class Generator(Distributions):
    """What `default_rng` gives. `bit_generator` is one of NumPy's, such as PCG64(seed), or a seed.

    One of NumPy's only supplies the seed: the numbers are always Philox's, and are not NumPy's.
    Without a size, a method gives the shape of its parameters, or a scalar for numbers. Without a
    device, it draws where a tensor among them is, or else on the default device. A draw on another
    device than the last one waits for that.
    """

    def __init__(self, bit_generator: Seed | Bits) -> None:
        given = bit_generator
        self._bits = given if isinstance(given, Bits) else Bits(read_seed("Generator", given))
        self._stream = self._bits._stream

    def __repr__(self) -> str:
        return f"Generator({ALGORITHM})"

    def __reduce__(self) -> tuple[Any, ...]:
        state, seeds = self._bits.state, self._bits.seed_seq
        recipe = _pickling.reduce_generator(seeds, state["position"])
        follows_from_seed = state | {"position": 0} == Bits(seeds).state
        return recipe if follows_from_seed else (*recipe, state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._bits.state = state

    @property
    def bit_generator(self) -> Bits:
        """Has `seed_seq`, `spawn`, and a `state` that can be read and assigned."""
        return self._bits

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
        bounds = low, high
        return draw_integers("integers", self._stream, bounds, size, dtype, bool(endpoint), device)

    def multivariate_hypergeometric(
        self,
        colors: Operand,
        nsample: Operand,
        size: Shape | None = None,
        method: str = "marginals",
        *,
        device: DeviceLike | None = None,
    ) -> Tensor:
        """The items of each color among `nsample` that are drawn without replacement.

        `colors` counts the items. The methods "marginals" and "count" are one and the same here.
        """
        check_choice("multivariate_hypergeometric", "method", method, "marginals", "count")
        return draw_colors(self._stream, colors, nsample, size, device)

    def permuted(
        self, x: Operand, *, axis: SupportsIndex | None = None, out: Tensor | None = None
    ) -> Tensor:
        """x with each line along an axis in a random order of its own, or else all its elements."""
        check_out("permuted", out)
        place = read_device("permuted", None if out is None else out.device, x)
        values = _core.asarray(x, device=place)
        lines = values.ravel() if axis is None else values
        along = read_axis("permuted", 0 if axis is None else axis, lines.ndim)
        if lines.size:
            lines = take_along_axis(lines, shuffled(self._stream, lines.shape, place, along), along)
        else:
            lines = lines.copy()
        result = lines.reshape(values.shape)
        return result if out is None else deliver("permuted", result, out, "safe")

    def spawn(self, n_children: SupportsIndex) -> list[Generator]:
        """Generators that are independent of this one, of each other, and of earlier children."""
        return [Generator(bits) for bits in self._bits.spawn(n_children)]


def default_rng(seed: Seed | Bits | Generator | RandomState = None) -> Generator:
    """A generator for a seed as NumPy takes it, or for one from the system if there is none.

    Its numbers are not those of NumPy's generator, which as an argument only supplies a seed.
    Given a Generator, this returns it. The generator of a RandomState shares its sequence.
    """
    if isinstance(seed, Generator):
        return seed
    if isinstance(seed, RandomState):
        return Generator(Bits(seed._seeds, seed._stream))
    return Generator(seed if isinstance(seed, Bits) else read_seed("default_rng", seed))
