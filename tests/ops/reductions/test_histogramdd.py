"""Histograms in several dimensions."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import for_dtypes, named
from support.inputs import place, sample, small_integers
from support.mirroring import mirror, with_nans


def mirror_dd(device, points, *args, **kwargs):
    given = place(points, device) if isinstance(points, np.ndarray) else points
    if isinstance(points, tuple):
        given = [place(x, device) for x in points]
    with tc.fusion.mode("auto" if device == "cpu" else "off"), tc.forbid_sync():
        counts, edges = tc.histogramdd(given, *args, **kwargs)
    expected_counts, expected_edges = np.histogramdd(points, *args, **kwargs)
    check(counts, expected_counts, device=device)
    for ours, theirs in zip(edges, expected_edges, strict=True):
        check(ours, theirs, device=device)


@for_dtypes(named("bool", "int16", "float16", "float32", "float64"))
def test_histogram2d_of_each_dtype(device, dtype):
    x, y = sample((2, 2003), dtype)
    mirror("histogram2d", device, x, y, (3, 7))
    mirror("histogram2d", device, with_nans(x), y, 4, [(-2, 1.5), None], layout="reversed")
    mirror("histogram2d", device, with_nans(x), y, [-3, 0, 0, 1, 90])


def test_forms_of_samples_and_bins(device):
    points = sample((200, 3), np.float32)
    mirror_dd(device, points, (2, [-1, 0, 2.5], 4), [None, None, (0, 1)])
    mirror_dd(device, points[:, 0], 5)
    mirror_dd(device, (points[:, 0], small_integers(200, np.int64)), 3)
    mirror_dd(device, points[:0], 2)
    mirror_dd(device, points, (2, [1], 3))
    mirror("histogram2d", device, *points.T[:2], [np.array([0, 1, 2]), 3])
    mirror("histogram2d", device, *points.T[:2], np.array([2, 3]), np.array([[0, 1], [-1, 2.0]]))


def test_weights_and_density(device):
    x, y = sample((2, 500), np.float64)
    weights = small_integers(500, np.uint8)
    mirror("histogram2d", device, x, y, 3, weights=weights)
    mirror("histogram2d", device, x, y, (4, [-2, 0, 0.5]), density=True, weights=weights)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_equal_bins_agree_with_their_edges_however_narrow(device, dtype):
    rng = np.random.default_rng(0)
    for spacings in (0, 1, 5, 37, 100, 10**4, 10**9):
        for start in (1, -1, 1000.3, -1e-30):
            first = dtype(start)
            last = dtype(first + spacings * abs(np.spacing(first)))
            count = int(rng.integers(1, 100))
            edges = np.linspace(first, last, count + 1)
            values = np.concatenate([np.nextafter(edges, end) for end in (-np.inf, edges, np.inf)])
            mirror_dd(device, values, count, [(first, last)])


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "histogram2d: .*same shape", lambda x: tc.histogram2d(x, x[1:])),
        (ValueError, "histogram2d: .*same shape", lambda x: tc.histogram2d(x, x, weights=1.0)),
        (ValueError, "histogram2d: .*entry", lambda x: tc.histogram2d(x, x, range=[(0, 1)])),
        (ValueError, "histogramdd: .*positive", lambda x: tc.histogramdd(x, 0)),
        (TypeError, "histogramdd: .*integer", lambda x: tc.histogramdd(x, 2.0)),
        (ValueError, "histogramdd: .*decrease", lambda x: tc.histogramdd(x, [[2, 1]])),
        (ValueError, "histogramdd: .*matrix", lambda x: tc.histogramdd(x[None, None])),
        (tc.NotSupportedError, "histogramdd: .*real", lambda x: tc.histogramdd(x * 1j)),
        (tc.NotSupportedError, "not 17", lambda x: tc.histogramdd([x] * 17, 1)),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(tc.arange(3.0))
