"""sliding_window_view, convolve and correlate."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL, BOOL, FLOAT32, INEXACT, for_dtypes, named
from support.inputs import LAYOUTS, place, sample, small_integers
from support.mirroring import mirror
from support.tolerances import ulps_for
from tinycuda import _core

MODES = ["full", "same", "valid"]
# Few outputs; shifted slices; a matrix product with taps left over; ramps that are divided.
LENGTHS = [(40, 7), (1100, 5), (1300, 103), (2300, 2200)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_windows(device, layout):
    values = sample((5, 6), np.int16)
    for window, axis in [((2, 3), None), (4, -1), ((2, 3), (0, 0)), ((5, 1), None), (0, 0)]:
        mirror(sliding_window_view, device, values, window, axis, layout=layout)
    windows = tc.sliding_window_view(place(values, device, layout), (3, 3))
    expected = sliding_window_view(values, (3, 3))
    check(windows.max((2, 3)), expected.max((2, 3)))
    check(windows @ windows, expected @ expected)


def test_windows_are_read_only_views_that_writes_respect(device):
    values = np.arange(3000.0)
    x = place(values, device)
    windows = tc.sliding_window_view(x, 3)
    x[1:-1] = windows.sum(1)
    values[1:-1] = sliding_window_view(values, 3).sum(1)
    check(windows, sliding_window_view(values, 3))
    with pytest.raises(ValueError, match="read-only"):
        windows += 1


def test_every_mode_of_short_vectors(device):
    for n, m, mode in itertools.product(range(1, 6), range(1, 6), MODES):
        a, v = small_integers(n, np.complex64), small_integers(m, np.complex64, 1)
        mirror("convolve", device, a, v, mode)
        mirror("correlate", device, a, v, mode)
    mirror("convolve", device, np.arange(4), 2.5)
    mirror("correlate", device, [1, 2], np.arange(4, dtype=np.int8))


@for_dtypes(ALL)
def test_dtypes_by_every_route(device, dtype):
    for n, m in LENGTHS[:3]:
        make = small_integers if dtype in [BOOL, *INEXACT] else sample  # integers wrap
        mirror("convolve", device, make(n, dtype), make(m, dtype, 1))


@pytest.mark.parametrize(
    ("n", "m"), [*LENGTHS, (1500, 1), (1500, 33), (80_000, 4200), (6000, 5200)]
)
def test_accuracy(device, n, m):
    a, v = sample(n, np.float32), sample(m, np.float32, 1)
    scale = np.correlate(abs(a), abs(v), "same")
    ulps = ulps_for("matmul", FLOAT32)
    mirror("correlate", device, a, v, "same", ulps=ulps, scale=scale, layout="reversed")


@pytest.mark.parametrize(("n", "m"), LENGTHS)
def test_nan_and_infinity_reach_only_their_own_sums(device, n, m):
    for spoiled, value in itertools.product((0, 1), (np.nan, np.inf)):
        vectors = [small_integers(n, np.float64), small_integers(m, np.float64, 1)]
        vectors[spoiled][m // 2] = value
        mirror("convolve", device, *vectors, layout="stepped")


@for_dtypes(named("float16", "int8"))
def test_narrow_dtypes_promote(device, dtype):
    mirror("convolve", device, small_integers(1200, dtype), small_integers(50, np.float32))


@pytest.mark.parametrize(
    ("n", "m"), [(2**20, 30), (2**20, 900), (30_000, 30_000), (2**17, 2**17 - 500)]
)
def test_memory_does_not_grow_with_the_product_of_the_lengths(device, n, m):
    a, v = tc.ones(n, np.float32, device=device), tc.ones(m, np.float32, device=device)
    with tc.fusion.mode("off"):
        before = _core._memory_stats(device)["live_bytes"]
        _core._reset_peak(device)
        result = tc.convolve(a, v, "full" if n == m else "valid")
        assert result.max().item() == m
        workspace = 0 if device == "cpu" else 32 << 20  # that cuBLASLt may take
        assert _core._memory_stats(device)["peak_bytes"] - before < (48 << 20) + workspace


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "convolve: needs vectors", lambda x: tc.convolve(x, [])),
        (ValueError, "correlate: needs vectors", lambda x: tc.correlate(x[None], x)),
        (ValueError, "convolve: mode", lambda x: tc.convolve(x, x, "wide")),
        (ValueError, "does not fit", lambda x: tc.sliding_window_view(x, 5)),
        (ValueError, "does not fit", lambda x: tc.sliding_window_view(x, -1)),
        (ValueError, "does not fit", lambda x: tc.sliding_window_view(x, (3, 3), (0, 0))),
        (ValueError, "one length for each", lambda x: tc.sliding_window_view(x, (1, 1))),
        (ValueError, "16 dimensions", lambda x: tc.sliding_window_view(x, [1] * 16, [0] * 16)),
        (TypeError, "expected an integer", lambda x: tc.sliding_window_view(x, 1.5)),
        (np.exceptions.AxisError, "window", lambda x: tc.sliding_window_view(x, 2, 1)),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(tc.ones(4))
