"""The numeric parts of `numpy.lib`."""

from numpy.lib import NumpyVersion

from tinycuda.lib import array_utils, stride_tricks

__all__ = ["NumpyVersion", "array_utils", "stride_tricks"]
