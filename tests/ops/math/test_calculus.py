"""gradient, trapezoid, unwrap and ediff1d."""

import re

import numpy as np
import pytest

import tinycuda as tc
from support.cases import compare, for_cases
from support.checking import check
from support.dtypes import HALVES, for_dtypes
from support.gradients import check_gradient
from support.inputs import place, sample, small_integers

F = sample((4, 5, 6), np.float64)
X = np.array([0, 0.5, 2, 2.25, 4])
WITH_NAN = [1, 4, np.nan, 2, 8]
PHASES = F * 5

EXACT = {
    "gradient": lambda xp, on: xp.gradient(on(F)),
    "one spacing": lambda xp, on: xp.gradient(on(F, "f4"), 0.3),
    "spacings": lambda xp, on: xp.gradient(on(F), on(0.3), np.float32(7), axis=(-1, 0)),
    "second order": lambda xp, on: xp.gradient(on(F), 0.3, edge_order=2),
    "two values": lambda xp, on: xp.gradient(on(F[0, :2]), axis=0),
    "unsigned": lambda xp, on: xp.gradient(on([200, 3, 90], "u1"), on([9, 5, 1], "u1")),
    "no axes": lambda xp, on: xp.gradient(on(F), axis=()),
    "no rows": lambda xp, on: xp.gradient(on(F[:0]), axis=1),
    "even coordinates": lambda xp, on: xp.gradient(on(WITH_NAN), on([0, 3, 6, 9, 12])),
    "unwrap": lambda xp, on: xp.unwrap(on([[0, 3, 6, 1, -9], [0, 2, 4, 2, 0]], "i1"), period=4),
    "odd period": lambda xp, on: xp.unwrap(on([0, 3, 6, 1, -9, 9]), period=on(5)),
    "discont": lambda xp, on: xp.unwrap(on([0, 3, 9, 1, np.nan, 2]), 5, period=4),
    "unwrap nothing": lambda xp, on: xp.unwrap(on(F[:, :0]), axis=1),
    "ediff1d": lambda xp, on: xp.ediff1d(on(F)),
    "ends": lambda xp, on: xp.ediff1d(on(X, "f4"), on([[1, 2]]), 7.5),
    "only ends": lambda xp, on: xp.ediff1d(on(X[:0]), to_begin=[1]),
    "keywords": lambda xp, on: (xp.diff(a=on(X)), xp.count_nonzero(a=on(F), axis=0)),
}
ROUNDED = {
    "coordinates": lambda xp, on: xp.gradient(on(F), 2, on(X), axis=(0, 1)),
    "list of coordinates": lambda xp, on: xp.gradient(on(F), X.tolist(), axis=1, edge_order=2),
    "list of values": lambda xp, on: xp.gradient(WITH_NAN, on(X)),
    "complex": lambda xp, on: xp.gradient(on(F + 1j * F**2), 0.5, axis=2),
    "trapezoid": lambda xp, on: xp.trapezoid(on(F, "f4"), dx=0.1),
    "trapezoid at x": lambda xp, on: xp.trapezoid(on(F), on(X), axis=1),
    "x that broadcasts": lambda xp, on: xp.trapezoid(on(F), on(F[0]), axis=-2),
    "trapezoid of integers": lambda xp, on: xp.trapezoid(on([1, 5, 2]), [0, 1, 4]),
    "trapezoid of nothing": lambda xp, on: xp.trapezoid(on(X[:0])),
    "phases": lambda xp, on: (xp.unwrap(on(PHASES)), xp.unwrap(on(PHASES), axis=0)),
}


@pytest.mark.parametrize("layout", ["contiguous", "reversed"])
@for_cases(EXACT)
def test_numpys_bits(device, case, layout):
    compare(case, (np, tc), device, layout=layout)


@for_cases(ROUNDED)
def test_numpys_values(device, case):
    compare(case, (np, tc), device, ulps=8)


@for_dtypes(HALVES)
def test_half_types_round_once(device, dtype):
    values = small_integers(9, dtype)
    x, wide = place(values, device), values.astype(np.float32)
    check(tc.gradient(x, 0.3), np.gradient(wide, 0.3).astype(dtype), device=device)
    check(tc.trapezoid(x, dx=0.25), np.trapezoid(wide, dx=0.25).astype(dtype), device=device)
    check(tc.unwrap(x, period=4), np.unwrap(wide, period=4).astype(dtype), device=device)


def test_timestamps_keep_their_digits(device):
    elapsed = np.array([0, 1, 3, 7])
    slopes = tc.gradient(place(elapsed, device), place(elapsed + 2**62, device))
    np.testing.assert_allclose(slopes.numpy(), 1, rtol=1e-15)


@pytest.mark.parametrize("dtype", ["f4", "i4"])
@pytest.mark.parametrize("edge_order", [1, 2])
def test_one_kernel_writes_each_gradient_but_for_its_edges(dtype, edge_order):
    f = tc.ones((20, 30, 40), dtype, device="cpu")
    tc.fusion.flush()
    text = tc.fusion.explain(tc.gradient, f, edge_order=edge_order)
    large = re.findall(r"over (\(\d+, \d+, \d+\)).*?stores (\d+)", text, re.DOTALL)
    assert large == [("(18, 30, 40)", "1"), ("(20, 28, 40)", "1"), ("(20, 30, 38)", "1")]


def test_gradients(device):
    f, even = F[0], np.arange(5.0)
    check_gradient(lambda f, dx: tc.gradient(f, dx, axis=1), f, 0.7, device=device)
    for x in (X, even):
        check_gradient(lambda f, x: tc.gradient(f, x, axis=0, edge_order=2), f, x, device=device)
    check_gradient(lambda y, x: tc.trapezoid(y, x, axis=0), f, X, device=device)
    check_gradient(lambda p, period: tc.unwrap(p, period=period), f, 1.9, device=device)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda f: tc.gradient(f, 1, 2), TypeError, "2 spacings for 3 axes"),
        (lambda f: tc.gradient(f, X), TypeError, "1 spacings for 3 axes"),
        (lambda f: tc.gradient(f, X, axis=0), ValueError, "4 values, but 5 coordinates"),
        (lambda f: tc.gradient(f, f, axis=0), ValueError, "scalars or 1d"),
        (lambda f: tc.gradient(f[:2], edge_order=2), ValueError, "at least 3 values"),
        (lambda f: tc.gradient(f, edge_order=3), ValueError, "1 or 2"),
        (lambda f: tc.gradient(f > 0), TypeError, "bool"),
        (lambda f: tc.unwrap(f * 1j), TypeError, "complex128"),
        (lambda f: tc.ediff1d(f.astype(int), 0.5), TypeError, "same_kind"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(tc.array(F))
