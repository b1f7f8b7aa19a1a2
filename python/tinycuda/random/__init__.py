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

beta = _function(_shared.beta)
binomial = _function(_shared.binomial)
bytes = _function(_shared.bytes)
chisquare = _function(_shared.chisquare)
choice = _function(_shared.choice)
dirichlet = _function(_shared.dirichlet)
exponential = _function(_shared.exponential)
f = _function(_shared.f)
gamma = _function(_shared.gamma)
geometric = _function(_shared.geometric)
get_state = _function(_shared.get_state)
gumbel = _function(_shared.gumbel)
hypergeometric = _function(_shared.hypergeometric)
laplace = _function(_shared.laplace)
logistic = _function(_shared.logistic)
lognormal = _function(_shared.lognormal)
logseries = _function(_shared.logseries)
multinomial = _function(_shared.multinomial)
multivariate_normal = _function(_shared.multivariate_normal)
negative_binomial = _function(_shared.negative_binomial)
noncentral_chisquare = _function(_shared.noncentral_chisquare)
noncentral_f = _function(_shared.noncentral_f)
normal = _function(_shared.normal)
pareto = _function(_shared.pareto)
permutation = _function(_shared.permutation)
poisson = _function(_shared.poisson)
power = _function(_shared.power)
rand = _function(_shared.rand)
randint = _function(_shared.randint)
randn = _function(_shared.randn)
random = _function(_shared.random)
random_integers = _function(_shared.random_integers)
random_sample = _function(_shared.random_sample)
rayleigh = _function(_shared.rayleigh)
seed = _function(_shared.seed)
set_state = _function(_shared.set_state)
shuffle = _function(_shared.shuffle)
standard_cauchy = _function(_shared.standard_cauchy)
standard_exponential = _function(_shared.standard_exponential)
standard_gamma = _function(_shared.standard_gamma)
standard_normal = _function(_shared.standard_normal)
standard_t = _function(_shared.standard_t)
triangular = _function(_shared.triangular)
uniform = _function(_shared.uniform)
vonmises = _function(_shared.vonmises)
wald = _function(_shared.wald)
weibull = _function(_shared.weibull)
zipf = _function(_shared.zipf)
ranf = sample = random_sample

__all__ = sorted(name for name in globals() if not name.startswith("_"))

_publish(globals())
