"""average, cov and corrcoef."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import Expected, check
from support.dtypes import FLOAT32, HALVES, for_dtypes, named
from support.inputs import LAYOUTS, place, sample, small_integers
from support.mirroring import mirror, refuses_values, with_nans
from support.tolerances import ulps_for

MEAN, PRODUCT = ulps_for("mean", FLOAT32), ulps_for("matmul", FLOAT32)


def positive(shape, dtype=np.float64, seed=1):
    return (small_integers(shape, np.uint8, seed) + 1).astype(dtype)


@for_dtypes()
def test_dtypes(device, dtype):
    values = small_integers((3, 16), dtype)
    mirror("average", device, values, 1, returned=True, ulps=MEAN)
    mirror("average", device, values, 1, positive(16, dtype), True, ulps=MEAN)
    mirror("cov", device, values, ulps=PRODUCT, scale=4)
    mirror("corrcoef", device, values, ulps=PRODUCT, scale=1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_weights_along_axes(device, layout):
    values = with_nans(small_integers((2, 3, 4), np.float32), 0.05)
    for axis, shape in [(None, (2, 3, 4)), (1, (2, 3, 4)), (-2, 3), ((2, 0), (4, 2))]:
        weights = positive(shape, np.int8)
        options = {"keepdims": axis == -2, "layout": layout, "ulps": MEAN}
        mirror("average", device, values, axis, weights, True, **options)
    mirror("cov", device, values[0], values[1], layout=layout, ulps=PRODUCT, scale=4)


@for_dtypes(HALVES)
def test_half_types_round_once(device, dtype):
    values = (sample(50_000, np.float32) + 100).astype(dtype)
    mirror("average", device, values, weights=positive(50_000, dtype), ulps=MEAN)
    exact = np.cov(values.astype(float).reshape(2, -1))
    got = tc.cov(place(values, device).reshape(2, -1), dtype=dtype)
    check(got, Expected(exact, dtype, PRODUCT, scale=exact.max()))


@for_dtypes(named("float64", "complex128"))
@pytest.mark.parametrize(
    "options",
    [
        {"bias": True},
        {"ddof": 3},
        {"ddof": 20},
        {"fweights": positive(9, np.int32)},
        {"fweights": positive(9).tolist(), "ddof": 0},
        {"aweights": positive(9) / 3},
        {"fweights": positive(9, int), "aweights": positive(9, seed=2) / 3, "ddof": 2},
        {"y": sample(9, np.float32)},
    ],
    ids=lambda options: "-".join(options),
)
def test_options_of_cov(device, dtype, options):
    values = sample((3, 9), dtype)
    if options.get("ddof") == 20:  # only a real quotient by zero has one answer
        values = values.real
    mirror("cov", device, values, ulps=PRODUCT, scale=16, **options)
    mirror("cov", device, values.T, rowvar=False, ulps=PRODUCT, scale=16, **options)


@pytest.mark.parametrize("name", ["cov", "corrcoef"])
def test_small_shapes(device, name):
    for shape in [(), (0,), (1,), (5,), (1, 5), (5, 1), (0, 3), (2, 0)]:
        mirror(name, device, sample(shape, np.float64), ulps=PRODUCT, scale=16)
    mirror(name, device, sample(5, np.float32), [1, 2, 3, 4, 6], False, ulps=PRODUCT, scale=16)
    mirror(name, device, sample((2, 5), np.float32), dtype=np.float32, ulps=PRODUCT, scale=16)
    mirror("average", device, np.ones((2, 0)), 1)


def test_correlation_stays_within_one(device):
    rows = sample((40, 1), np.float64) * sample(7, np.float64, 1)
    rows[0] = 1
    result = mirror("corrcoef", device, rows, ulps=PRODUCT, scale=1)
    assert tc.nanmax(abs(result)).item() == 1


def test_bad_weights(device):
    x = tc.ones((2, 3), device=device)
    for error, message, call in [
        (ZeroDivisionError, "sum to zero", lambda: tc.average(x, 1, [1, 0, -1])),
        (ZeroDivisionError, "sum to zero", lambda: tc.cov(x, aweights=[0, 0, 0])),
        (TypeError, "integers", lambda: tc.cov(x, fweights=[1, 1, 0.5])),
        (ValueError, "negative", lambda: tc.cov(x, aweights=[1, 1, -1])),
    ]:
        refuses_values(error, message, device, call)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "average: .*need an axis", lambda x: tc.average(x, weights=x[0])),
        (ValueError, "average: .*do not fit", lambda x: tc.average(x, 0, x[0])),
        (ValueError, "cov: .*2 dimensions", lambda x: tc.cov(x[None])),
        (ValueError, "cov: ddof", lambda x: tc.cov(x, ddof=0.5)),
        (ValueError, "corrcoef: .*3 and 2 observations", lambda x: tc.corrcoef(x, x.T)),
        (RuntimeError, "cov: fweights", lambda x: tc.cov(x, fweights=[1, 2])),
        (TypeError, "cov: dtype", lambda x: tc.cov(x, dtype=int)),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(tc.ones((2, 3)))
