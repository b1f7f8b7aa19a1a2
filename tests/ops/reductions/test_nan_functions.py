"""Reductions that skip NaN, nan_to_num, ptp and minmax."""

import ml_dtypes
import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL, BFLOAT16, FLOAT32, HALVES, for_dtypes, kind, named
from support.inputs import LAYOUTS, place, sample, small_integers, special_values
from support.mirroring import mirror, refuses_values, with_nans
from support.tolerances import ulps_for

NAMES = ["nansum", "nanmean", "nanvar", "nanstd", "nanmax", "nanmin"]
names = pytest.mark.parametrize("name", NAMES)


def compare(name, device, values, *args, **kwargs):
    mirror(name, device, values, *args, ulps=ulps_for(name[3:], FLOAT32), **kwargs)


@names
@for_dtypes()
def test_dtypes(device, name, dtype):
    values = with_nans(small_integers((5, 9), dtype))
    values[2] = with_nans(values[2], 1)
    compare(name, device, values, 1)
    compare(name, device, values)


@names
def test_axes_and_layouts(device, name):
    values = with_nans(small_integers((3, 4, 5), np.float32), 0.5)
    axes = [None, 0, -1, (0, 2), (), 1, (2, 1), (0, 1, 2)]
    for place_, (layout, axis) in enumerate(zip(LAYOUTS, axes, strict=True)):
        compare(name, device, values, axis, keepdims=place_ % 2 == 0, layout=layout)
    compare(name, device, np.array(np.nan))
    compare(name, device, np.ones((0, 3)), 1)


@names
def test_infinities_count(device, name):
    inf, nan = np.inf, np.nan
    compare(name, device, np.array([[-inf, nan], [inf, nan], [inf, -inf], [inf, 1], [nan, nan]]), 1)


@names
@for_dtypes(named("int16", "float32"))
def test_where_and_initial(device, name, dtype):
    values, mask = with_nans(small_integers((6, 5), dtype)), sample(5, bool)
    initial = {"initial": 1} if name in ("nansum", "nanmax", "nanmin") else {}
    compare(name, device, values, 1, where=mask, **initial)
    compare(name, device, values, 0, where=mask, **initial)
    compare(name, device, values[:0], 0, **initial)


@names
def test_out_and_dtype(device, name):
    values = with_nans(small_integers((4, 5), np.float32))
    out = tc.empty(4, np.float64, device=device)
    assert getattr(tc, name)(place(values, device), 1, out=out) is out
    np.testing.assert_allclose(out.numpy(), getattr(np, name)(values.astype(float), 1), 1e-14)
    if name not in ("nanmax", "nanmin"):
        compare(name, device, values, 1, np.float64)
    with pytest.raises(ValueError, match="shape"):
        getattr(tc, name)(place(values, device), 0, out=out)
    if name == "nansum":  # which casts to any `out`, as NumPy's does
        whole = tc.nansum(place(values, device), 1, out=out.astype(np.int64))
        assert whole.tolist() == np.nansum(values, 1).tolist()
    else:
        with pytest.raises(TypeError):
            getattr(tc, name)(place(values, device), 1, out=out.astype(np.int64))


@pytest.mark.parametrize("name", ["nanvar", "nanstd"])
def test_degrees_of_freedom_and_a_given_mean(device, name):
    values = with_nans(small_integers((20, 3), np.float64), 0.4)
    compare(name, device, values, 1, ddof=2)
    compare(name, device, values, 1, correction=0.5)
    compare(name, device, values, 1, mean=np.ones((20, 1)))
    compare(name, device, np.array([[1, 2], [3, 3]]), 1, ddof=2)


@for_dtypes(named("int8", "float16", "bfloat16", "float32", "complex64"))
def test_products_scans_and_places(device, dtype):
    values = with_nans(small_integers((5, 4), dtype))
    values[:, 0] = 1
    for name in ("nanprod", "nancumsum", "nancumprod", "nanargmax", "nanargmin"):
        mirror(name, device, values, 1, layout="reversed")
        mirror(name, device, values[:1])
        mirror(name, device, values[0, 0, ...])
    mirror("nanprod", device, values, 1, keepdims=True, initial=2, where=sample(4, bool))
    mirror("nancumsum", device, values[:0], 0, np.complex128)
    mirror("nanargmax", device, values, -1, keepdims=True)


def test_a_slice_of_only_nan_has_no_place(device):
    x = place(np.array([[1, np.nan], [np.nan, np.nan]]), device)
    refuses_values(ValueError, "All-NaN slice", device, lambda: tc.nanargmin(x, 1))


@for_dtypes(named("int8", "float32"))
def test_ptp_and_minmax(device, dtype):
    values = with_nans(sample((5, 4), dtype), 0.1)
    mirror("ptp", device, values)
    mirror("ptp", device, values, (1,), keepdims=True)
    x = place(values, device)
    mask = sample(4, bool)
    found = tc.minmax(x, 1, initial=(2, -2), where=place(mask, device))
    check(found[0], values.min(1, initial=2, where=mask))
    check(found[1], values.max(1, initial=-2, where=mask))
    low, high = tc.minmax(x, 0, (x[0], None))
    check(x[0], values.min(0))
    check(low, values.min(0))
    check(high, values.max(0), device=device)


@for_dtypes([*HALVES, FLOAT32])
def test_long_rows_around_a_large_mean(device, dtype):
    values = with_nans((sample(100_000, np.float32) + 200).astype(dtype))
    for name in ("nanmean", "nanvar", "nanstd"):
        compare(name, device, values)


@for_dtypes([dtype for dtype in ALL if dtype != BFLOAT16])
def test_nan_to_num(device, dtype):
    values = special_values(dtype)
    mirror("nan_to_num", device, values, layout="reversed")
    mirror("nan_to_num", device, values, nan=0.1, posinf=np.float64(7), neginf=np.nan)
    x = place(values, device)
    assert tc.nan_to_num(x) is not x and tc.nan_to_num(x, copy=False) is x
    check(x, np.nan_to_num(values))
    if kind(dtype) == "f":
        mirror("nan_to_num", device, np.array(np.nan, dtype), nan=np.inf)


def test_nan_to_num_of_bfloat16(device):
    largest = ml_dtypes.finfo(BFLOAT16).max
    x = place(np.array([np.nan, np.inf, -np.inf, 2], BFLOAT16), device)
    check(tc.nan_to_num(x), np.array([0, largest, -largest, 2], BFLOAT16))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "nanmax: .*empty", lambda x: tc.nanmax(x[:0])),
        (ValueError, "nanmin: where", lambda x: tc.nanmin(x, where=x > 0)),
        (ValueError, "nansum: initial", lambda x: tc.nansum(x, initial=[1, 2])),
        (TypeError, "nansum: where", lambda x: tc.nansum(x, where=x)),
        (TypeError, "nanmean: .*inexact", lambda x: tc.nanmean(x, dtype=int)),
        (TypeError, "nanmean: out", lambda x: tc.nanmean(x, out=np.ones(()))),
        (ValueError, "nanvar: ddof", lambda x: tc.nanvar(x, ddof=1, correction=1)),
        (np.exceptions.AxisError, "nanstd", lambda x: tc.nanstd(x, 1)),
        (TypeError, "minmax: out", lambda x: tc.minmax(x, out=x)),
        (ValueError, "minmax: .*two", lambda x: tc.minmax(x, initial=(1, 2, 3))),
        (TypeError, "nan_to_num: cannot cast", lambda x: tc.nan_to_num(x, nan=1j)),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(tc.ones(3))
