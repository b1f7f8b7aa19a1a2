"""Random numbers. A seed gives NumPy's own; large draws without one are made on the device."""

from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
from numpy.random import BitGenerator

from tinycuda._core import NotSupportedError, _Array
from tinycuda._numpy import estimates
from tinycuda._numpy.catalog import Cost, Kind
from tinycuda._numpy.classes import stand_in
from tinycuda._numpy.engine import state
from tinycuda._numpy.functions import make

# NumPy's nanoseconds for each number, and the place of `size` among the arguments.
_DRAWS = {
    "rand": (6, None),
    "randn": (20, None),
    **dict.fromkeys(("random", "random_sample"), (5, 0)),
    **dict.fromkeys(("standard_normal", "standard_exponential"), (15, 0)),
    **dict.fromkeys(("uniform", "randint", "integers"), (7, 2)),
    **dict.fromkeys(("normal", "lognormal", "laplace", "gamma", "beta", "binomial"), (25, 2)),
    **dict.fromkeys(("exponential", "poisson", "chisquare", "standard_t"), (25, 1)),
}
_OVERHEAD = 60_000  # mostly to seed a generator of ours


class _Source:
    """One of NumPy's generators. Ours take their seeds from it, so it stays the only state."""

    def __init__(self, generator: Any, kind: type, is_seeded: bool) -> None:
        self.generator, self.kind, self._is_seeded = generator, kind, is_seeded

    def is_seeded(self) -> bool:
        # RandomState.seed leaves this mark, whoever calls it.
        was_reseeded = self.generator._bit_generator.seed_seq is None
        return (self._is_seeded or was_reseeded) and not state.has_fast_random

    def revealing(self, name: str) -> Any:
        """Whoever has the state may expect to repeat the draws."""

        def reveal(*args: Any, **kwargs: Any) -> Any:
            self._is_seeded = True
            return getattr(self.kind, name)(self.generator, *args, **kwargs)

        return reveal

    def method(self, name: str) -> Any:
        host = getattr(self.kind, name).__get__(self.generator)
        if name in ("get_state", "set_state", "__reduce__", "__setstate__"):
            return self.revealing(name)
        if name == "shuffle":
            # A list must not be replaced by a copy that holds NumPy's arrays.
            return lambda x, *a, **k: (make(host) if type(x) is _Array else host)(x, *a, **k)
        if name not in _DRAWS:
            return make(host)
        weight, place = _DRAWS[name]

        def estimate(*args: Any, size: Any = None, **kwargs: Any) -> estimates.Work:
            shape = args if place is None else args[place] if len(args) > place else size
            if shape is None:
                shape = 1
                for parameter in (*args, *kwargs.values()):
                    shape = max(shape, getattr(parameter, "size", 1))
            return (0, 0) if shape == 1 or self.is_seeded() else estimates.filled(shape)

        def twin(*args: Any, **kwargs: Any) -> Any:
            if self.is_seeded():
                raise NotSupportedError("it has a seed")
            ours = import_module("tinycuda.random")
            seed = self.generator._bit_generator.random_raw(4).tolist()
            create = ours.default_rng if self.kind is np.random.Generator else ours.RandomState
            return getattr(create(seed), name)(*args, **kwargs, device=state.device)

        twin.draws = True  # type: ignore[attr-defined]
        cost = Cost(Kind.ESTIMATED, weight, _OVERHEAD, estimate=estimate)
        function = make(host, cost, lambda: twin)
        function._is_seeded_draw = self.is_seeded
        return function


def _lazy_method(name: str) -> Any:
    return cached_property(lambda self: self._source.method(name))


def _subclass(real: type) -> Any:
    def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
        make(real.__init__)(self, *args, **kwargs)  # type: ignore[misc]
        self._source = _Source(self, real, any(x is not None for x in (*args, *kwargs.values())))

    def bit_generator(self: Any) -> Any:
        self._source._is_seeded = True
        return self._bit_generator

    names = [name for name in dir(real) if name[0] != "_" and callable(getattr(real, name))]
    members = {name: _lazy_method(name) for name in (*names, "__reduce__")}
    if real is np.random.Generator:
        members["bit_generator"] = property(bit_generator)
    return stand_in(real, __init__=initialise, **members)


Generator, RandomState = _subclass(np.random.Generator), _subclass(np.random.RandomState)


def default_rng(seed: Any = None) -> Any:
    real = make(np.random.default_rng)(seed)
    if real is seed:
        return seed
    bits: BitGenerator = real.bit_generator
    generator = Generator(bits)
    generator._source._is_seeded = seed is not None
    return generator


_GLOBAL = np.random.mtrand._rand
_global_source = _Source(_GLOBAL, np.random.RandomState, is_seeded=False)


def counterpart(value: Any) -> Any:
    """Of something in numpy.random, or None."""
    if getattr(value, "__self__", None) is _GLOBAL:
        return _global_source.method(value.__name__)
    for ours in (Generator, RandomState):
        if value is ours._real:
            return ours
    return default_rng if value is np.random.default_rng else None
