"""The public names of this folder, and the Python half of the ufunc type."""

# ruff: noqa: F403

from tinycuda._core import ufunc as _ufunc
from tinycuda._functions.ufuncs import (
    accumulating as _accumulating,
    calling as _calling,
    loops as _loops,
    reducing as _reducing,
    updating as _updating,
)
from tinycuda._functions.ufuncs.composed import *
from tinycuda._functions.ufuncs.generalized import *

for _name, _member in {
    "__reduce__": lambda self: self.__name__,  # a name tells pickle that this is a global
    "__repr__": lambda self: f"<ufunc {self.__name__!r}>",
    "_call": _calling.call,
    "accumulate": _accumulating.accumulate,
    "at": _updating.at,
    "identity": property(_loops.identity_of),
    "nargs": property(lambda self: self.nin + self.nout, doc="nin + nout."),
    "outer": _calling.outer,
    "reduce": _reducing.reduce,
    "reduceat": _accumulating.reduceat,
    "signature": property(_loops.signature_of),
}.items():
    setattr(_ufunc, _name, _member)
