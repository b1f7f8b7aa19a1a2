"""Tables of calls that are written once, and run with NumPy and with tinycuda."""

from contextlib import nullcontext

import numpy as np
import pytest

import tinycuda as tc
from support.checking import Expected, check
from support.inputs import place
from support.mirroring import quietly


def for_cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table)


def _compare(got, wanted, device, ulps):
    __tracebackhide__ = True
    if isinstance(wanted, list | tuple):
        assert type(got) is type(wanted)
        for pair in zip(got, wanted, strict=True):
            _compare(*pair, device, ulps)
    elif isinstance(wanted, np.poly1d):
        assert isinstance(got, tc.poly1d)
        _compare(got.coeffs, wanted.coeffs, device, ulps)
    elif isinstance(got, tc.Tensor):
        assert tc._core._is_scalar(got) != isinstance(wanted, np.ndarray)
        wanted = np.asarray(wanted)
        scale = float(np.max(abs(wanted[np.isfinite(wanted)]), initial=0))
        check(got, Expected(wanted, wanted.dtype, ulps, scale, signed_zeros=False), device=device)
    else:
        assert got == wanted


def compare(case, modules, device, *, ulps=0, waits=False, layout="contiguous"):
    """Calls `case(module, on)` for NumPy's module and ours; `on` makes an array on the device.

    The ulps are of each result's largest value.
    """
    __tracebackhide__ = True
    theirs, ours = modules
    wanted = quietly(case, theirs, np.array)
    # Fusion changes no bit, and on a GPU each group would cost a compile.
    with (
        tc.fusion.mode("auto" if device == "cpu" else "off"),
        nullcontext() if waits else tc.forbid_sync(),
    ):
        got = case(ours, lambda *args: place(np.array(*args), device, layout))
    _compare(got, wanted, device, ulps)
