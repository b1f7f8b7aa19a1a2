"""Polynomials in both orders of coefficients."""

import pickle
import re

import numpy as np
import pytest
from numpy.polynomial import polynomial as numpy_series

import tinycuda as tc
from support.cases import compare, for_cases
from support.checking import check
from support.dtypes import HALVES, for_dtypes
from support.gradients import check_gradient
from support.inputs import place, sample
from tinycuda import polynomial
from tinycuda.polynomial import polynomial as series

MAIN, SERIES = (np, tc), (numpy_series, series)
C, D = [2.0, -3.0, 0.5, 4.0, 1.0], [1.0, 2.0, -4.0]
X, GRID = sample((2, 3), np.float64), sample((3, 2, 4), np.float64)
T = np.linspace(-1, 2, 12)
Y, W = sample((12, 2), np.float64), 1 + T**2

MAIN_WITHOUT_WAITS = {
    "polyval": lambda xp, on: (xp.polyval(on(C), on(X)), xp.polyval(C, on(X, "f4"))),
    "at a number": lambda xp, on: (xp.polyval(on(C, "f4"), 2), xp.polyval(C, on(2))),
    "integers": lambda xp, on: xp.polyval(on([1, 2, 3], "i1"), on([5, 100], "i1")),
    "several": lambda xp, on: xp.polyval(X.tolist(), on(D)),
    "degenerate": lambda xp, on: (xp.polyval([], on(X)), xp.polyval([3], on([np.inf, 1]))),
    "sums": lambda xp, on: (xp.polyadd(on(C), D), xp.polysub(1, on([0, 2], "i1"))),
    "polyder": lambda xp, on: [xp.polyder(on([5, 4, 3, 2]), m) for m in (0, 1, 2, 9)],
    "polyint": lambda xp, on: [xp.polyint(on(C), 2, k) for k in (None, 3, [1, 2, 3], on([1j, 2]))],
    "poly": lambda xp, on: (xp.poly(on(C, "f4")), xp.poly(on([1, 2, 2]))),
    "vander": lambda xp, on: (xp.vander(on(D, "f4")), xp.vander(on([2, 3]), 4, increasing=True)),
    "no columns": lambda xp, on: xp.vander(on(D), 0),
}
MAIN_WITH_WAITS = {
    "polymul": lambda xp, on: (xp.polymul(on([0, 0, 1, 2]), [0, 3, 4]), xp.polymul(on([]), D)),
    "polydiv": lambda xp, on: [xp.polydiv(on(u), v) for u, v in ((C, D), (D, C), (C, 2))],
    "remainders": lambda xp, on: [xp.polydiv(on([1, 0, r, 1]), [1, 0, 0]) for r in (1e-9, 1e-7)],
    "conjugates": lambda xp, on: (xp.poly(on([1j, 2, -1j])), xp.poly(on([1j, 2]))),
    "trivial roots": lambda xp, on: [xp.roots(on(p)) for p in ([], [0, 0], [3], [0, 2, 0, 0])],
    "arithmetic": lambda xp, on: [
        (p + q, p - q, 2 - p, p * q, 3 * p, p / 2, p / q, -p, q**3, p(q), p(on(X)), p.deriv(2))
        for p, q in [(xp.poly1d(on([0, *C])), xp.poly1d(on(D), r=True))]
    ],
    "items": lambda xp, on: [
        (p[0], p[2], p[7], len(p), p.order, list(p), p == p + 1, p == +p, p.integ(2, [1, 2]))
        for p in [xp.poly1d(on(D))]
    ],
    "text": lambda xp, on: [f(xp.poly1d(on(D, "f4"), variable="z")) for f in (str, repr)],
}
MAIN_FACTORED = {
    "roots": lambda xp, on: [xp.sort(xp.roots(on(p))) for p in ([0, *D, 0], [1j, 2, 3])],
    "complex roots": lambda xp, on: xp.sort(xp.roots(on([1, 2, 5], "f4")).imag),
    "matrix": lambda xp, on: xp.poly(on([[1, 2], [3, 5]])),
    "polyfit": lambda xp, on: xp.polyfit(on(T), on(Y), 2, full=True),
    "covariance": lambda xp, on: xp.polyfit(on(T), on(Y), 2, w=on(W), cov=True),
    "unscaled": lambda xp, on: xp.polyfit(T.tolist(), on(Y[:, 0]), 1, cov="unscaled"),
}
SERIES_WITHOUT_WAITS = {
    "polyval": lambda xp, on: (xp.polyval(on(X), C), xp.polyval(2.5, on(C, "f4"))),
    "tensor": lambda xp, on: (xp.polyval(on(X), on(GRID)), xp.polyval(on(D), X.tolist(), False)),
    "from roots": lambda xp, on: (xp.polyvalfromroots(on(X), D), xp.polyvalfromroots(2, on(X))),
    "each from its roots": lambda xp, on: xp.polyvalfromroots(on(D), on(X), tensor=False),
    "points": lambda xp, on: (xp.polyval2d(D, D, on(X)), xp.polyval3d(on(D), D, D, on(GRID))),
    "grids": lambda xp, on: (xp.polygrid2d(on(C), D, on(X)), xp.polygrid3d(1, D, C, on(GRID))),
    "polyder": lambda xp, on: [xp.polyder(on(GRID), m, 0.5, axis=-1) for m in (0, 2, 4)],
    "polyint": lambda xp, on: xp.polyint(on(X), 3, [1, 2], lbnd=-1, scl=on(2), axis=1),
    "float32": lambda xp, on: (xp.polyint(on(C, "f4"), k=2), xp.polyder(on(C, "f4"))),
    "polyvander": lambda xp, on: (xp.polyvander(on(X), 3), xp.polyvander(on(2), 0)),
    "products": lambda xp, on: xp.polyvander3d(on(D), on([1, 2, 3]), on(D, "f4"), [1, 2, 3]),
    "pairs": lambda xp, on: xp.polyvander2d(on(X), on(X + 1), (2, 1)),
    "polyfromroots": lambda xp, on: [xp.polyfromroots(on(r)) for r in ([], C, [1j, -1j])],
}
SERIES_WITH_WAITS = {
    "sums": lambda xp, on: (xp.polyadd(on([1, 2]), [1, -2]), xp.polysub(D, on(C, "f4"))),
    "products": lambda xp, on: (xp.polymul(on([*C, 0]), D), xp.polymulx(on(D))),
    "powers": lambda xp, on: [xp.polypow(on([1, 2, 0]), n) for n in (0, 1, 6)],
    "polydiv": lambda xp, on: [xp.polydiv(on(u), v) for u, v in ((C, [*D, 0]), (D, C), (C, 2))],
    "zero": lambda xp, on: (xp.polymulx(on([0, 0])), xp.polyint(on([0]), 3, [0, 1])),
    "polytrim": lambda xp, on: [xp.polytrim(on([*C, 0]), tol) for tol in (0, 1, 9)],
    "polyline": lambda xp, on: (xp.polyline(on(1), 2.5), xp.polyline(on(1), 0)),
    "companion": lambda xp, on: xp.polycompanion(on([*C, 0])),
}
SERIES_FACTORED = {
    "polyroots": lambda xp, on: [xp.polyroots(on(c)) for c in ([1], [1, 2, 0], D, [1j, 2, 3])],
    "polyfit": lambda xp, on: xp.polyfit(on(T), on(Y), 2, w=on(W), full=True),
    "chosen powers": lambda xp, on: xp.polyfit(on(T), on(Y[:, 0]), [3, 0]),
}
FACTORED_ULPS = 1024  # a solver's error, times the condition number


@for_cases(MAIN_WITHOUT_WAITS)
def test_main_namespace(device, case):
    compare(case, MAIN, device, ulps=8, layout="stepped")


@for_cases(MAIN_WITH_WAITS)
def test_main_namespace_where_sizes_depend_on_values(device, case):
    compare(case, MAIN, device, ulps=8, waits=True)


@for_cases(MAIN_FACTORED)
def test_main_namespace_through_linalg(device, case):
    compare(case, MAIN, device, ulps=FACTORED_ULPS, waits=True)


@for_cases(SERIES_WITHOUT_WAITS)
def test_series(device, case):
    compare(case, SERIES, device, ulps=16, layout="stepped")


@for_cases(SERIES_WITH_WAITS)
def test_series_whose_sizes_depend_on_values(device, case):
    compare(case, SERIES, device, ulps=8, waits=True)


@for_cases(SERIES_FACTORED)
def test_series_through_linalg(device, case):
    compare(case, SERIES, device, ulps=FACTORED_ULPS, waits=True)


def test_polyvalnd(device):
    x, c = place(X, device), place(GRID, device)
    check(series.polyvalnd([x, x, x], c), series.polyval3d(x, x, x, c).numpy(), device=device)


@for_dtypes(HALVES)
def test_half_types_round_once(device, dtype):
    c, x = np.array(C, dtype), X.astype(dtype)
    exact = np.polyval(c.astype("f4"), x.astype("f4")).astype(dtype)
    check(tc.polyval(place(c, device), place(x, device)), exact, device=device)


def test_roots_round_a_circle_do_not_cancel():
    c = series.polyfromroots(np.exp(2j * np.pi * np.arange(64) / 64))
    np.testing.assert_allclose(c.numpy(), [-1, *[0] * 63, 1], atol=1e-13)


@pytest.mark.parametrize("make", [list, tc.array])
def test_polyval_is_one_kernel(make):
    c, x = make([1.5] * 11), tc.ones(1000, "f4", device="cpu")
    tc.fusion.flush()
    for text in (tc.fusion.explain(tc.polyval, c, x), tc.fusion.explain(series.polyval, x, c)):
        assert text.count("over (1000,)") == 1
        assert re.search(r"over \(1000,\).*?stores (\d+)", text, re.DOTALL)[1] == "1"


def test_coefficients_from_the_host_are_not_uploaded(gpu):
    x, p = place(X, gpu), tc.poly1d(tc.array(C, device="cpu"))
    before = tc.stats()["bytes_to_device"]
    with tc.forbid_sync():
        results = tc.polyval(C, x), p(x), series.polyval(x, C[::-1])
    assert tc.stats()["bytes_to_device"] == before
    for values in results:
        check(values, np.polyval(C, X), device=gpu)


def test_changing_and_storing_a_poly1d(device):
    p = tc.poly1d(place(np.array(D), device))
    p[4] = 7
    p.coeffs += 1
    check(p.coeffs, [8.0, 1, 2, 3, -3], device=device)
    assert np.asarray(p).tolist() == tc.asarray(p).tolist() == [8, 1, 2, 3, -3]
    assert pickle.loads(pickle.dumps(p)) == p
    with pytest.raises(AttributeError, match="in place"):
        p.coeffs = p.coeffs + 1


def test_gradients(device):
    check_gradient(tc.polyval, C, X, device=device)
    check_gradient(lambda u, v: tc.concat(tc.polydiv(u, v)), C, D, device=device)
    check_gradient(lambda r: tc.polyder(tc.poly(r)), [0, 1, -2], device=device)
    check_gradient(tc.vander, [0, 1, -2], device=device)
    check_gradient(lambda c, k, a: series.polyint(c, 2, k, a), C, [1], 0.5, device=device)


def test_a_traced_zero_is_not_dropped():
    with pytest.raises(RuntimeError, match="lose its gradient"):
        tc.grad(lambda c: tc.poly1d(c)(2.0))(tc.array([0.0, 1.0]))


def test_a_fit_of_low_rank_warns():
    for fit in (tc.polyfit, series.polyfit):
        with pytest.warns(np.exceptions.RankWarning):
            fit([1, 1, 1], [1, 2, 3], 1)


def test_constants():
    for name in ("polydomain", "polyone", "polyx", "polyzero"):
        check(getattr(series, name), getattr(numpy_series, name))


def test_what_is_left_out_says_so():
    for module, name in (series, "Polynomial"), (polynomial, "Polynomial"), (polynomial, "hermite"):
        with pytest.raises(AttributeError, match=f"leaves out .* numpy.polynomial.{name} "):
            getattr(module, name)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tc.poly(X), ValueError, "square"),
        (lambda: tc.roots(X), ValueError, "vector"),
        (lambda: tc.polyder(C, -1), ValueError, "negative"),
        (lambda: tc.polyint(C, 3, [1, 2]), ValueError, "at least 3"),
        (lambda: tc.polyfit(T, C, 1), TypeError, "length 12"),
        (lambda: tc.polyfit(D, D, 2, cov=True), ValueError, "more than 3 points"),
        (lambda: tc.poly1d(C) ** 2**40, ValueError, "too many"),
        (lambda: series.polypow(C, 1.5), ValueError, "integer"),
        (lambda: series.polypow(C, 3, 2), ValueError, "maxpower"),
        (lambda: series.polydiv(C, [0, 0]), ZeroDivisionError, "zero"),
        (lambda: series.polyadd(C, []), ValueError, "empty"),
        (lambda: series.polyint(C, 1, [1, 2]), ValueError, "too many"),
        (lambda: series.polyder(C, scl=1j), TypeError, "cannot cast"),
        (lambda: series.polyval2d(C, D, X), ValueError, "incompatible"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
