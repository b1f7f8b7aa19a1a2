"""NumPy's own names for what the standard calls otherwise."""

from tinycuda import _core
from tinycuda._functions.ufuncs import composed

__all__ = [
    "absolute",
    "amax",
    "amin",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "around",
    "bitwise_not",
    "concatenate",
    "conjugate",
    "degrees",
    "invert",
    "left_shift",
    "mod",
    "ndarray",
    "power",
    "radians",
    "right_shift",
    "true_divide",
]

absolute = _core.abs
amax = _core.max
amin = _core.min
arccos = _core.acos
arccosh = _core.acosh
arcsin = _core.asin
arcsinh = _core.asinh
arctan = _core.atan
arctan2 = _core.atan2
arctanh = _core.atanh
around = _core.round
bitwise_not = _core.bitwise_invert
concatenate = _core.concat
conjugate = _core.conj
degrees = composed.rad2deg
invert = _core.bitwise_invert
left_shift = _core.bitwise_left_shift
mod = _core.remainder
ndarray = _core.Tensor
power = _core.pow
radians = composed.deg2rad
right_shift = _core.bitwise_right_shift
true_divide = _core.divide
