"""median, quantile and percentile, with NaN and skipping it."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import Expected, check
from support.dtypes import FLOATS, INTEGERS, for_dtypes, named
from support.inputs import LAYOUTS, place, sample, small_integers
from support.mirroring import mirror, refuses_values, with_nans

METHODS = """
    linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation
    interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased
"""


@for_dtypes()
def test_median_of_each_dtype(device, dtype):
    for length in (1, 6, 7):
        mirror("median", device, with_nans(small_integers((9, length), dtype), 0.05), 1)


@for_dtypes(INTEGERS + FLOATS)
def test_quantiles_of_each_dtype(device, dtype):
    values = with_nans(small_integers((9, 6), dtype), 0.05)
    for q in (0.25, [0.125, 0.5, 1], np.array(0.75)):
        mirror("quantile", device, values, q, 1)
    mirror("percentile", device, values, 50, 1)
    mirror("quantile", device, sample(9, dtype), [0.3, 0.9], method="nearest")


@pytest.mark.parametrize("method", METHODS.split())
def test_methods(device, method):
    levels = np.concatenate([np.arange(21) / 20, np.arange(17) / 16, [1e-9, 1 / 3]])
    for length in (1, 2, 8, 10, 11):
        values = sample((2, length), np.float64)
        mirror("quantile", device, values, levels, -1, method=method)
        mirror("percentile", device, values, (levels * 100).tolist(), -1, method=method)
    mirror("quantile", device, values, 0.4, method=method)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_axes_and_layouts(device, layout):
    values = with_nans(sample((3, 4, 5), np.float64), 0.02)
    for axis, keepdims in [(None, True), (0, False), ((2, 0), True), (-2, True), ((), False)]:
        options = {"axis": axis, "keepdims": keepdims, "layout": layout}
        mirror("median", device, values, **options)
        mirror("quantile", device, values, [[0.1], [0.7]], **options)
        mirror("percentile", device, values, 33, **options)


def test_edges_of_size_and_value(device):
    mirror("median", device, np.ones((2, 0)), 1)
    mirror("median", device, np.array(3))
    mirror("median", device, np.array([[1, np.inf, np.inf], [-np.inf, 0, np.inf]]), 1)
    mirror("median", device, np.array([65504, 65504], np.float16))
    mirror("quantile", device, np.array(3.0), 0.5)
    mirror("quantile", device, np.ones((0, 3)), [0.5], 1)
    mirror("quantile", device, np.ones(3), [])
    mirror("quantile", device, np.arange(5), [0, 1])
    mirror("quantile", device, np.array([1, 2, 3, np.inf]), [0.2, 0.7, 0.9, 1])


def test_neighbours_far_apart_do_not_overflow(device):
    check(tc.quantile(place(np.array([-128, 127], np.int8), device), 0.5), np.float64(-0.5))
    check(tc.quantile(place(np.array([-6e4, 6e4], np.float16), device), 0.75), np.float16(3e4))


def test_a_long_float32_row(device):
    values = sample(300_001, np.float32)
    exact = np.quantile(values.astype(float), 0.777777)
    check(tc.quantile(place(values, device), 0.777777), Expected(exact, values.dtype, ulps=1))


def test_weights(device):
    values = with_nans(sample((6, 7), np.float64), 0.03)
    weights = small_integers((6, 7), np.uint8)
    for q, axis, w in [
        (0.3, None, weights),
        ([0, 0.5, 1], 1, weights),
        ([0, 0.25], 0, weights[:, 0]),
    ]:
        mirror("quantile", device, values, q, axis, method="inverted_cdf", weights=w)
    ends = np.array([0, 1, 1, 0])
    mirror("percentile", device, np.arange(4), [0, 100], method="inverted_cdf", weights=ends)


def test_many_weighted_levels_with_ties(device):
    values, weights = sample((3, 8, 4), np.float64), small_integers((3, 8, 4), np.uint8) % 3
    weights[:, 3] = 1
    levels = np.random.default_rng(0).integers(0, 13, (5, 8)) / 12
    for q in (levels, levels.tolist(), []):
        mirror("quantile", device, values, q, 1, method="inverted_cdf", weights=weights)


def test_more_weighted_levels_or_rows_take_no_more_operators(device):
    def operators(rows, levels):
        x = tc.ones((rows, 10), device=device)
        before = tc.stats()["operators"]
        tc.quantile(x, np.linspace(0, 1, levels), 1, method="inverted_cdf", weights=x)
        return tc.stats()["operators"] - before

    assert operators(50, 50) == operators(2, 2)


def test_sixteen_dimensions(device):
    values = sample((2, 3) + (1,) * 13 + (2,), np.float64)
    for axis in ((), 1):
        mirror("median", device, values, axis)
        mirror("quantile", device, values, 0.3, axis, keepdims=True)
    mirror("quantile", device, values, [0.3, 1], 1, method="inverted_cdf", weights=abs(values))


def test_out_and_the_input(device):
    values = sample((3, 5), np.float64)
    x, out = place(values, device), tc.empty(3, device=device)
    assert tc.median(x, 1, out, True) is out
    check(out, np.median(values, 1))
    assert tc.quantile(x, 0.1, 1, out, True) is out
    check(out, np.quantile(values, 0.1, 1))
    check(x, values)


def rows_of_every_count(length, dtype):
    """Row i has i values that are not NaN."""
    values = sample((length + 1, length), dtype)
    if dtype != np.int16:
        values[np.arange(length) >= np.arange(length + 1)[:, None]] = np.nan
    return np.random.default_rng(0).permuted(values, axis=1)


@for_dtypes(named("int16", "float16", "bfloat16", "float32", "complex128"))
def test_nanmedian(device, dtype):
    values = with_nans(small_integers((8, 3, 5), dtype), 0.5)
    for axis, keepdims in [(None, False), (1, True), ((0, 2), False)]:
        mirror("nanmedian", device, values, axis, keepdims=keepdims, layout="transposed")
    mirror("nanmedian", device, values[0, 0, 0, ...])
    mirror("nanmedian", device, values[:0], 0)


def test_nanmedian_of_an_odd_count_does_not_overflow(device):
    mirror("nanmedian", device, np.array([3e38, np.nan], np.float32))


@pytest.mark.parametrize("method", METHODS.split())
def test_methods_skipping_nan(device, method):
    values = rows_of_every_count(11, np.float64)
    mirror("nanquantile", device, values, np.arange(21) / 20, 1, method=method)
    mirror("nanpercentile", device, values.T, 30, 0, method=method, keepdims=True)


def test_shapes_dtypes_and_weights_skipping_nan(device):
    values = rows_of_every_count(6, np.float64)
    mirror("nanquantile", device, values, [[0.1], [1]], keepdims=True)
    mirror("nanquantile", device, values, [0.5, 0.75], ())
    mirror("nanquantile", device, values[:0], 0.5, 0)
    mirror("nanquantile", device, rows_of_every_count(6, np.int16) // 4, [0.25], 1)
    mirror("nanquantile", device, with_nans(small_integers((9, 5), np.float16)), 0.25, 1)
    weights = small_integers(values.shape, np.uint8) + 1
    mirror("nanquantile", device, values, [0, 0.4, 1], 1, method="inverted_cdf", weights=weights)


def test_a_quantile_broadcasts_to_out(device):
    check(tc.quantile(tc.arange(4.0, device=device), 0.5, out=tc.empty(1, device=device)), [1.5])


def test_skipping_nan_does_not_wait(device):
    x = place(rows_of_every_count(4, np.float64), device)
    with tc.fusion.mode("off"), tc.forbid_sync():
        found = [tc.nanmedian(x, 1), tc.nanquantile(x, 0.5, 1), tc.nanpercentile(x, [50], 1)[0]]
    for each in found:
        np.testing.assert_allclose(each.numpy()[1:], np.nanmedian(x.numpy()[1:], 1), 1e-14)


def test_bad_values(device):
    x = tc.ones(3, device=device)
    for q in (1.5, [0.5, -0.1], np.nan):
        with pytest.raises(ValueError, match=r"quantile: q must lie in \[0, 1\]"):
            tc.quantile(x, q)
    refuses_values(ValueError, "100", device, lambda: tc.percentile(x, x * 101))
    for weights in ([1, 2, -1], [0, 0, 0], [1, 1, np.inf]):

        def call(weights=weights):
            return tc.quantile(x, 0.5, method="inverted_cdf", weights=weights)

        refuses_values(ValueError, "weights must", device, call)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "quantile: needs real", lambda x: tc.quantile(x * 1j, 0.5)),
        (ValueError, "percentile: method", lambda x: tc.percentile(x, 5, method="cubic")),
        (ValueError, "takes weights", lambda x: tc.quantile(x, 0.5, weights=x)),
        (IndexError, "quantile: .*empty", lambda x: tc.quantile(x[:0], 0.5)),
        (ValueError, "median: out has shape", lambda x: tc.median(x, out=x)),
        (np.exceptions.AxisError, "median", lambda x: tc.median(x, 1)),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(tc.ones(3))
