"""histogram, digitize and interp."""

import itertools

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import BFLOAT16, BOOL, FLOAT32, FLOATS, INTEGERS, for_dtypes
from support.inputs import LAYOUTS, place, sample, small_integers
from support.mirroring import mirror, refuses_values, with_nans
from support.tolerances import ulps_for

REALS = [BOOL, *INTEGERS, *FLOATS]
inf, nan = np.inf, np.nan


@for_dtypes([dtype for dtype in REALS if dtype != BFLOAT16])
def test_histogram_of_each_dtype(device, dtype):
    values = sample(1003, dtype)
    mirror("histogram", device, values, 7)
    mirror("histogram", device, with_nans(values), 8, (0, 100))
    mirror("histogram", device, with_nans(values), [-3, 0, 0.5, 1, 1, 90])


def test_histogram_of_bfloat16_agrees_with_its_edges(device):
    values = sample(1000, BFLOAT16)
    counts, edges = tc.histogram(place(values, device), 7)
    exact = np.linspace(*np.float32([values.min(), values.max()]), 8, dtype=np.float32)
    check(edges, exact.astype(BFLOAT16))
    check(counts, np.histogram(values.astype(float), edges.numpy().astype(float))[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_on_the_edges(device, dtype):
    for count, limits in [(10, (0, 1)), (49, (-0.7, 0.3)), (3, (np.float32(0.1), 2))]:
        edges = np.histogram_bin_edges(np.ones(0, dtype), count, limits)
        values = np.concatenate([edges, np.nextafter(edges, inf), np.nextafter(edges, -inf)])
        mirror("histogram", device, values, count, limits)
        mirror("histogram", device, edges, count)
    mirror("histogram", device, np.array([-inf, 0, inf, nan], dtype), np.array([-inf, 0, inf]))


@for_dtypes()
def test_weights(device, dtype):
    values = sample((30, 11), np.float64)
    mirror("histogram", device, values, 5, (-3, 3), weights=small_integers((30, 11), dtype))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(device, layout):
    values, edges = sample((30, 11), np.float32), np.array([-3, -1, 0.5, 2], np.float32)
    weights = small_integers((30, 11), np.uint8).astype(float)
    mirror("histogram", device, values, edges, density=True, weights=weights, layout=layout)
    mirror("digitize", device, values, edges, layout=layout)
    mirror("interp", device, values, edges, edges**2, layout=layout, ulps=1, scale=9)


def test_histograms_of_little(device):
    for values in (np.ones(0), np.array(3), np.full(5, 2.5, np.float32)):
        mirror("histogram", device, values, 4)
        mirror("histogram", device, values, 4, (1, 1), density=True)
        mirror("histogram", device, values, [1])
        mirror("histogram", device, values, [])
        mirror("histogram", device, values, "auto")
    mirror("histogram", device, np.arange(9.0), np.array(3), (np.array(1.0), np.array(7.0)))


def test_a_long_histogram(device):
    mirror("histogram", device, sample(300_007, np.float32), 5, density=True)


@pytest.mark.parametrize(
    "rule", ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"]
)
def test_rules_for_the_number_of_bins(device, rule):
    values = np.random.default_rng(0).normal(size=2000)
    mirror("histogram", device, values, rule)
    mirror("histogram", device, values, rule, (-1, 2))
    mirror("histogram", device, (values * 20).astype(np.int32), rule)
    mirror("histogram_bin_edges", device, np.exp(values[:300]), rule)
    mirror("histogram_bin_edges", device, values[:2], rule)


@for_dtypes(REALS)
def test_digitize(device, dtype):
    values = with_nans(small_integers((4, 9), dtype))
    for bins, right in itertools.product(
        [[-2, 0, 0, 1], [2.5, 1, 1, -inf], [1], []], (False, True)
    ):
        mirror("digitize", device, values, bins, right)
    mirror("digitize", device, values, np.array([2, 1, 0], np.int8))
    mirror("digitize", device, 1, np.array([0, 1, 1], dtype), True)
    mirror("digitize", device, values[:0], np.array([0, 1], dtype))


@for_dtypes()
def test_interp_of_each_dtype(device, dtype):
    xp, x = np.array([-3, -1, 0, 0.5, 3]), sample(50, dtype if dtype.kind != "c" else np.float32)
    options = {"ulps": ulps_for("linspace", FLOAT32), "scale": 8}
    mirror("interp", device, x, xp, small_integers(5, dtype), **options)
    mirror("interp", device, x, xp, small_integers(5, dtype), -9, np.array(9), **options)
    mirror("interp", device, x, xp, small_integers(5, dtype), period=-2.25, **options)


def test_interp_with_nan_infinity_and_steps(device):
    x = np.array([nan, -inf, inf, *np.arange(-1, 4.5, 0.5)])
    for xp in ([0, 1, 2, 3], [0, 1, 1, 3], [0, 0, 3, 3], [-inf, 1, 2, inf]):
        for fp in ([1, 2, 4, 8], [1, inf, inf, 2], [-inf, inf, 0, nan], [nan, 1, 1, 1]):
            mirror("interp", device, x, xp, fp)
    mirror("interp", device, x, [1], [5], 0, 9)
    mirror("interp", device, x[:0], [1, 2], [5, 6])
    check(tc.interp(place(x[:0], device), [], []), x[:0], device=device)
    mirror("interp", device, 0.25, np.array([0, 1]), [5, 6])


def test_bad_values(device):
    x = place(np.array([1, 3, 2.0]), device)
    refuses_values(ValueError, "finite", device, lambda: tc.histogram(x * nan))
    refuses_values(ValueError, "cannot divide", device, lambda: tc.histogram(1 + x * 1e-16))
    refuses_values(ValueError, "not decrease", device, lambda: tc.histogram(x, x))
    refuses_values(ValueError, "monotonic", device, lambda: tc.digitize(x, x))
    for call in (
        lambda: tc.histogram(x, [1, 3, 2]),
        lambda: tc.histogram(x, range=(2, 1)),
        lambda: tc.histogram(x, range=(0, inf)),
        lambda: tc.digitize(x, np.array([1, 3, 2])),
    ):
        with pytest.raises(ValueError, match=r"histogram|digitize"):
            call()


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "histogram: .*positive", lambda x: tc.histogram(x, 0)),
        (TypeError, "histogram: .*integer", lambda x: tc.histogram(x, 2.5)),
        (ValueError, "histogram: .*vector", lambda x: tc.histogram(x, x[None])),
        (ValueError, "histogram: range", lambda x: tc.histogram(x, 2, (1, 2, 3))),
        (ValueError, "histogram: weights", lambda x: tc.histogram(x, weights=x[1:])),
        (tc.NotSupportedError, "histogram: needs real", lambda x: tc.histogram(x * 1j)),
        (TypeError, "no weights", lambda x: tc.histogram(x, "fd", weights=x)),
        (ValueError, "not 'many'", lambda x: tc.histogram(x, "many")),
        (TypeError, "digitize: needs real", lambda x: tc.digitize(x * 1j, x)),
        (ValueError, "digitize: .*vector", lambda x: tc.digitize(x, 1)),
        (ValueError, "interp: xp and fp", lambda x: tc.interp(x, x, x[1:])),
        (ValueError, "interp: xp and fp", lambda x: tc.interp(x, [], [])),
        (ValueError, "interp: period", lambda x: tc.interp(x, x, x, period=0)),
        (TypeError, "interp: needs real", lambda x: tc.interp(x * 1j, x, x)),
        (TypeError, "interp: left", lambda x: tc.interp(x, x, x, left=1j)),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(tc.arange(3.0))
