"""The tests of single values, array_equiv, fix and emath."""

import numpy as np
import pytest

import tinycuda as tc
from support.cases import compare, for_cases
from support.checking import check
from tinycuda import emath

REALS = [-np.inf, -2.7, -0.0, 0.5, np.inf, np.nan]
COMPLEXES = [1, 1j, complex(np.nan, 0), complex(0, np.nan)]

ELEMENTWISE = {
    "infinities": lambda xp, on: (xp.isposinf(on(REALS, "f2")), xp.isneginf(on(REALS))),
    "integers": lambda xp, on: (xp.isposinf(on([127], "i1")), xp.isneginf(on([True]))),
    "out": lambda xp, on: xp.isposinf(on(REALS), on(REALS)),
    "complex": lambda xp, on: (xp.isreal(on(COMPLEXES)), xp.iscomplex(on(COMPLEXES))),
    "real": lambda xp, on: (xp.isreal(on(REALS)), xp.iscomplex(on(REALS)), xp.iscomplex(on(1))),
}
WHOLE = {
    "close": lambda xp, on: xp.real_if_close(on([1 + 1e-14j, 2])),
    "not close": lambda xp, on: xp.real_if_close(on([1 + 1e-13j, 2])),
    "in float32": lambda xp, on: xp.real_if_close(on([1 + 1e-6j], "c8")),
    "absolute": lambda xp, on: [xp.real_if_close(on([1 + 0.1j]), tol) for tol in (0.05, 0.5)],
    "equiv": lambda xp, on: [
        xp.array_equiv(on([[1, 2], [1, 2]]), other)
        for other in ([1, 2], [[1], [2]], [1, 2, 1], 1, None)
    ],
    "None": lambda xp, on: xp.array_equal(on([1]), None),
}
EMATH = {
    "real": lambda xp, on: (xp.sqrt(on([4, np.nan])), xp.log(on([0, 2])), xp.arcsin(on([1, 0.5]))),
    "negative": lambda xp, on: [f(on([-4, 3.0])) for f in (xp.sqrt, xp.log, xp.log2, xp.log10)],
    "beyond one": lambda xp, on: [f(on([-2, 0.5, 3])) for f in (xp.arccos, xp.arcsin, xp.arctanh)],
    "dtypes": lambda xp, on: [xp.sqrt(on(-4, dtype)) for dtype in ("i1", "i4", "f2", "f4", "c8")],
    "logn": lambda xp, on: (xp.logn(2, on([4, 8])), xp.logn(on([-2]), 8)),
    "power": lambda xp, on: [xp.power(on([x, 4]), p) for x, p in ((2, 2), (2, -2), (-2, 0.5))],
}


@for_cases(ELEMENTWISE)
def test_elementwise(device, case):
    compare(case, (np, tc), device)


@for_cases(WHOLE)
def test_whole_tensors(device, case):
    compare(case, (np, tc), device, waits=True)


@for_cases(EMATH)
def test_emath(device, case):
    compare(case, (np.emath, emath), device, ulps=32, waits=True)


def test_fix(device):
    check(tc.fix(tc.array(REALS, device=device)), np.trunc(REALS), device=device)


def test_a_complex_infinity_has_no_sign():
    with pytest.raises(TypeError, match="isposinf"):
        tc.isposinf([1j])
