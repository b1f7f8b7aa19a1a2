"""The generator, with the methods of NumPy's."""

from __future__ import annotations

from typing import Any, SupportsIndex

from tinycuda import _pickling
from tinycuda._common.typing import DeviceLike, DTypeLike, Operand, Shape
from tinycuda._core import Tensor
from tinycuda.random._distributions import Distributions
from tinycuda.random._integers import draw_integers
from tinycuda.random._legacy import RandomState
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
