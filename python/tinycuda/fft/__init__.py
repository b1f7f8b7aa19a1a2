"""Discrete Fourier transforms, as in NumPy.

A length pads an axis with zeros or cuts it. `norm` says which direction divides by the number of
points: "backward" (the default) or "forward"; "ortho" divides both by its square root. Integers
compute in float64, and half types in float32. `out` receives the result, and must have its shape.
"""

from tinycuda._interop.pickled_names import publish as _publish
from tinycuda.fft._frequencies import fftfreq, fftshift, ifftshift, rfftfreq
from tinycuda.fft._transforms import (
    fft,
    fft2,
    fftn,
    hfft,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftn,
)

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

_publish(globals())
