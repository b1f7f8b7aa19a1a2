"""Random numbers. A seed gives the same uniform numbers and integers on every device.

The numbers are never NumPy's. Its seed sequences and bit generators are here, and supply seeds.
"""

from numpy.random import (
    MT19937 as MT19937,
    PCG64 as PCG64,
    PCG64DXSM as PCG64DXSM,
    SFC64 as SFC64,
    BitGenerator as BitGenerator,
    Philox as Philox,
    SeedSequence as SeedSequence,
)

from tinycuda._interop.pickled_names import publish as _publish
from tinycuda.random._generator import Generator as Generator, default_rng as default_rng
from tinycuda.random._legacy import RandomState as RandomState, as_function as _function

_shared = RandomState()

choice = _function(_shared.choice)
exponential = _function(_shared.exponential)
get_state = _function(_shared.get_state)
normal = _function(_shared.normal)
permutation = _function(_shared.permutation)
rand = _function(_shared.rand)
randint = _function(_shared.randint)
randn = _function(_shared.randn)
random = _function(_shared.random)
random_integers = _function(_shared.random_integers)
random_sample = _function(_shared.random_sample)
seed = _function(_shared.seed)
set_state = _function(_shared.set_state)
shuffle = _function(_shared.shuffle)
standard_exponential = _function(_shared.standard_exponential)
standard_normal = _function(_shared.standard_normal)
uniform = _function(_shared.uniform)
ranf = sample = random_sample

__all__ = sorted(name for name in globals() if not name.startswith("_"))

_publish(globals())
