"""The methods that Generator and RandomState share."""

from tinycuda.random._floats import Floats
from tinycuda.random._shuffles import Shuffles


class Distributions(Floats, Shuffles):
    pass
