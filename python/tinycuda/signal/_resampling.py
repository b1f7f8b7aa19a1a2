"""Changes of the sampling rate."""

import math
import operator
from typing import Any

import numpy as np

from tinycuda import _core, fft
from tinycuda._common.arguments import read_integer
from tinycuda._common.composing import cast, complex_dtype
from tinycuda._common.typing import Operand
from tinycuda._core import Tensor
from tinycuda._functions.creation.ranges import arange
from tinycuda._functions.statistics.quantiles import median
from tinycuda._scipy.dispatch import differentiable_like_scipy, on_host, scipy_module
from tinycuda.signal._design import designed, window_of
from tinycuda.signal._filter_rules import run_taps
from tinycuda.signal._filtering import filtfilt, lfilter, sosfilt, sosfiltfilt
from tinycuda.signal._samples import EXTENSIONS, extend, read_signal, time_last, upload

_BACKGROUNDS: dict[str, Any] = {
    "mean": _core.mean,
    "median": median,
    "minimum": _core.min,
    "maximum": _core.max,
}


def _read_taps(name: str, what: str, h: Operand, x: Tensor) -> Tensor:
    taps = read_signal(name, h, x)
    if taps.ndim != 1 or taps.size == 0:
        raise ValueError(f"{name}: {what} must be 1-D with non-zero length, not {taps.shape}")
    return taps


def _filter_extended(
    h: Tensor, x: Tensor, count: int, up: int, down: int, shift: int, mode: str, cval: Any
) -> Tensor:
    dtype = _core.result_type(h.dtype, x.dtype, np.float32)
    x = cast(x, dtype)
    if x.size and (mode != "constant" or cval != 0):
        before = (len(h) - 1) // up
        after = max(0, ((count - 1) * down + shift) // up + 1 - x.shape[-1])
        x, shift = extend(x, before, after, mode, cval), shift + before * up
    return run_taps(cast(h, dtype), x, count, up, down, shift)


@differentiable_like_scipy
def upfirdn(
    h: Operand,
    x: Operand,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: float = 0,
) -> Tensor:
    """Upsample by `up` with zeros, apply the FIR filter h, and downsample by `down`."""
    name, up, down = "upfirdn", int(up), int(down)
    samples = time_last(name, read_signal(name, x, h), axis)
    taps = _read_taps(name, "h", h, samples)
    if min(up, down) < 1:
        raise ValueError(f"{name}: both up and down must be >= 1, not {up} and {down}")
    if str(mode).lower() not in EXTENSIONS:
        raise ValueError(f"{name}: Unknown mode {mode!r}; choose from {', '.join(EXTENSIONS)}")
    count = max(0, ((samples.shape[-1] - 1) * up + len(taps) - 1) // down + 1)
    y = _filter_extended(taps, samples, count, up, down, 0, mode.lower(), on_host(cval))
    return _core.moveaxis(y, -1, axis)


@differentiable_like_scipy
def resample_poly(
    x: Operand,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: float | None = None,
) -> Tensor:
    """Resample to `up / down` times the rate, by polyphase filtering.

    `window` is the window of the low-pass filter, or its coefficients.
    """
    name = "resample_poly"
    if up != int(up) or down != int(down) or min(up, down) < 1:
        raise ValueError(f"{name}: up and down must be integers >= 1, not {up} and {down}")
    if padtype not in (*_BACKGROUNDS, *EXTENSIONS):
        choices = ", ".join((*_BACKGROUNDS, *EXTENSIONS))
        raise ValueError(f"{name}: padtype must be one of {choices}, not {padtype!r}")
    if cval is not None and padtype != "constant":
        raise ValueError(f"{name}: cval has no effect when padtype is {padtype!r}")
    common = math.gcd(int(up), int(down))
    up, down = int(up) // common, int(down) // common
    given = read_signal(name, x, window)
    if up == down:
        return given.copy()
    samples = time_last(name, given, axis)
    if isinstance(window, list | np.ndarray | Tensor):
        taps = _read_taps(name, "window", window, samples) * up
    else:
        rate = max(up, down)
        lowpass = designed("firwin", 20 * rate + 1, 1 / rate, window=window)
        taps = upload(lowpass * up, samples, samples.dtype if samples.dtype.kind in "fc" else None)
    count, delay = -(-samples.shape[-1] * up // down), (len(taps) - 1) // 2
    if padtype in _BACKGROUNDS:
        level = _BACKGROUNDS[padtype](samples, axis=-1, keepdims=True)
        y = _filter_extended(taps, samples - level, count, up, down, delay, "constant", 0) + level
    else:
        value = 0 if cval is None else on_host(cval)
        y = _filter_extended(taps, samples, count, up, down, delay, padtype, value)
    return _core.moveaxis(y, -1, axis)


def _antialiasing(ftype: Any, q: int, n: int | None, dtype: Any) -> tuple[str, tuple[Any, ...]]:
    """The filter's form, which is "taps", "sections" or "fraction", and its coefficients."""
    if ftype == "fir":
        taps = designed("firwin", (20 * q if n is None else n) + 1, 1 / q, window="hamming")
        return "taps", (taps.astype(dtype),)
    if ftype == "iir":
        sections = designed("cheby1", 8 if n is None else n, 0.05, 0.8 / q, output="sos")
        return "sections", (sections.astype(dtype),)
    scipy = scipy_module("signal")
    if not isinstance(ftype, scipy.dlti):
        raise ValueError(f"decimate: invalid ftype {ftype!r}; give 'iir', 'fir' or a dlti")
    roots, fraction = ftype.to_zpk(), ftype.to_tf()
    if len(roots.poles) == 0:
        return "taps", (fraction.num / fraction.den,)
    if np.iscomplex([*roots.poles, roots.gain]).any():
        return "fraction", (fraction.num, fraction.den)
    return "sections", (scipy.zpk2sos(roots.zeros, roots.poles, roots.gain).astype(dtype),)


@differentiable_like_scipy
def decimate(
    x: Operand,
    q: int,
    n: int | None = None,
    ftype: Any = "iir",
    axis: int = -1,
    zero_phase: bool = True,
) -> Tensor:
    """Downsample by keeping every q-th sample, after a low-pass filter of order n."""
    name, q, n = "decimate", operator.index(q), None if n is None else operator.index(n)
    if q < 1:
        raise ValueError(f"{name}: q must be at least 1, not {q}")
    samples = time_last(name, read_signal(name, x), axis)
    dtype = samples.dtype if samples.dtype.char in "fdFD" else np.float64
    form, coefficients = _antialiasing(ftype, q, n, dtype)
    if form == "taps" and zero_phase:
        y = resample_poly(samples, 1, q, -1, *coefficients)
    elif form == "taps":
        y = upfirdn(coefficients[0], samples, 1, q)[..., : -(-samples.shape[-1] // q)]
    else:
        pair: Any = (sosfilt, sosfiltfilt) if form == "sections" else (lfilter, filtfilt)
        y = pair[bool(zero_phase)](*coefficients, samples)[..., ::q].copy()
    return _core.moveaxis(y, -1, axis)


def _spectral_weights(window: Any, x: Tensor) -> Tensor:
    """In the order of `fftfreq`."""
    length = x.shape[-1]
    if callable(window):
        return read_signal("resample", window(fft.fftfreq(length, device=x.device)), x)
    if not hasattr(window, "shape"):
        return upload(np.fft.fftshift(window_of(window, length)), x)
    if window.shape != (length,):
        raise ValueError(
            f"resample: window.shape={window.shape} is not ({length},), the number of frequencies"
        )
    return read_signal("resample", window, x)


def _resample_real(x: Tensor, num: int, weights: Tensor | None) -> Tensor:
    length, kept = x.shape[-1], min(x.shape[-1], num)
    spectrum = fft.rfft(x)[..., : kept // 2 + 1]
    if weights is not None:
        # A real signal has the mean of the weights of a frequency and of its negative.
        even = (weights + _core.concat([weights[:1], weights[:0:-1]])) / 2
        spectrum *= even[: kept // 2 + 1]
    if kept % 2 == 0 and num != length:
        spectrum[..., -1] *= 2 if num < length else 0.5
    return fft.irfft(spectrum / length, num, norm="forward")


def _resample_spectrum(spectrum: Tensor, num: int) -> Tensor:
    length, kept = spectrum.shape[-1], min(spectrum.shape[-1], num)
    shape, dtype = (*spectrum.shape[:-1], num), complex_dtype(spectrum.dtype)
    resized = _core.zeros(shape, dtype, device=spectrum.device)
    highest, negative = kept // 2, (kept - 1) // 2
    resized[..., : highest + 1] = spectrum[..., : highest + 1]
    resized[..., num - negative :] = spectrum[..., length - negative :]
    # An even length has one entry for its highest frequency and the negative of that.
    if kept % 2 == 0 and num < length:
        resized[..., highest] += spectrum[..., -highest]
    elif kept % 2 == 0 and num > length:
        resized[..., highest] = resized[..., -highest] = spectrum[..., highest] / 2
    return fft.ifft(resized / length, norm="forward")


@differentiable_like_scipy
def resample(
    x: Operand,
    num: int,
    t: Operand | None = None,
    axis: int = 0,
    window: Any = None,
    domain: str = "time",
) -> Tensor | tuple[Tensor, Tensor]:
    """Resample a periodic signal to `num` points by the FFT.

    With times t, it returns new ones too.
    """
    name = "resample"
    if domain not in ("time", "freq"):
        raise ValueError(f"{name}: Parameter {domain=} not in ('time', 'freq')")
    given = read_signal(name, x, t, window)
    axis = axis if given.ndim > 1 else 0
    samples, num = time_last(name, given, axis), read_integer(name, "num", num)
    if min(num, samples.shape[-1]) < 1:
        raise ValueError(f"{name}: cannot resample {samples.shape[-1]} points to {num}")
    weights = None if window is None else _spectral_weights(window, samples)
    if domain == "time" and samples.dtype.kind != "c":
        y = _resample_real(samples, num, weights)
    else:
        spectrum = fft.fft(samples) if domain == "time" else samples
        y = _resample_spectrum(spectrum if weights is None else spectrum * weights, num)
    y = _core.moveaxis(y, -1, axis)
    if t is None:
        return y
    times = read_signal(name, t, given)
    step = (times[1] - times[0]) * (samples.shape[-1] / num)
    return y, times[0] + step * arange(num, device=given.device)
