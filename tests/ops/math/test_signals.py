"""sinc, i0 and the window functions."""

import numpy as np
import pytest
from scipy import special

import tinycuda as tc
from support.cases import compare, for_cases
from support.checking import Expected, check
from support.dtypes import FLOATS, convert, for_dtypes
from support.gradients import check_gradient
from support.inputs import place

SINC = {
    "floats": lambda xp, on: xp.sinc(on([0, 1e-300, 1e-5, 1e-4, -0.5, 3, 7.7, np.inf, np.nan])),
    "float32": lambda xp, on: xp.sinc(on([0, 0.005, 0.006, 2.5], "f4")),
    "integers": lambda xp, on: xp.sinc(on([0, 1, 2], "u1")),
    "complex": lambda xp, on: xp.sinc(on([0, 1e-5j, 0.5 + 0.5j])),
    "scalar": lambda xp, on: xp.sinc(on(0.5)),
    "empty": lambda xp, on: xp.sinc(on([])),
}


@for_cases(SINC)
def test_sinc(device, case):
    compare(case, (np, tc), device, ulps=16)


@for_dtypes(FLOATS)
def test_i0_across_both_series_and_up_to_overflow(device, dtype):
    values = convert([*np.linspace(-25, 25, 201), 1e-30, 50, 91, 713, 720, 1e30], dtype)
    wide = values.astype(np.longdouble)
    with np.errstate(all="ignore"):
        exact = special.i0e(wide.astype(float)) * np.exp(abs(wide).clip(0, 1000))
    exact[np.isinf(wide)] = np.inf
    check(tc.i0(place(values, device)), Expected(exact, dtype, 16), device=device)


def test_i0_of_other_values(device):
    check(tc.i0(place(np.array([0, -np.inf, np.nan]), device)), [1, np.inf, np.nan])
    check(tc.i0(tc.zeros((), "i1", device=device)), 1.0, device=device)
    with pytest.raises(TypeError, match="real"):
        tc.i0(1j)


@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hanning", "kaiser"])
def test_windows(device, name):
    beta = [8.6] * (name == "kaiser")
    for points in (-1, 0, 1, 2, np.uint8(9), 12.0):
        with tc.forbid_sync():
            window = getattr(tc, name)(points, *beta, device=device)
        exact = getattr(np, name)(points, *beta)
        check(window, Expected(exact, exact.dtype, 32, 1, False), f"{points}", device=device)
        check(window[::-1], window.numpy())


def test_gradients(device):
    check_gradient(tc.sinc, [0, 1e-17, 2e-5, 0.3, -2], device=device)
    check_gradient(lambda x: tc.log(tc.i0(x)), [0, -1, 19, 20, 21, -300], device=device)
    check_gradient(lambda beta: tc.kaiser(6, beta), 5.0, device=device)
