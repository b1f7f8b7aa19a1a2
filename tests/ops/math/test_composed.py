"""What the functions composed in Python have in common: they fuse, and never wait for a GPU."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.inputs import place, sample

CALLS = {
    "average": lambda x: tc.average(x, 1, abs(x[0])),
    "convolve": lambda x: tc.convolve(x.ravel(), x[0, :3]),
    "correlate": lambda x: tc.correlate(x.ravel(), x[0]),
    "corrcoef": tc.corrcoef,
    "cov": lambda x: tc.cov(x, aweights=abs(x[0])),
    "diag": lambda x: tc.diag(tc.diag(x)),
    "digitize": lambda x: tc.digitize(x, tc.sort(x[0])),
    "einsum": lambda x: tc.einsum("ij,kj,kj->i", x, x, x),
    "histogram": lambda x: tc.histogram(x)[0],
    "hstack": lambda x: tc.hstack([x[0], 1, [2, 3]]),
    "interp": lambda x: tc.interp(x, [-1, 0, 2], x[0, :3]),
    "isclose": lambda x: tc.isclose(x, x[0], atol=1),
    "median": lambda x: tc.median(x, 0),
    "nan_to_num": tc.nan_to_num,
    "nanmax": tc.nanmax,
    "nanstd": lambda x: tc.nanstd(x, 1),
    "pad": lambda x: tc.pad(x, 2, constant_values=x.min()),
    "percentile": lambda x: tc.percentile(x, [5, 50], 1),
    "quantile": lambda x: tc.quantile(x, abs(x[0, 0]) / 4),
}


@pytest.mark.parametrize("name", CALLS)
def test_fused_results_have_the_same_bits_and_nothing_is_read_back(device, name):
    x = place(sample((20, 100), np.float32), device)
    with tc.fusion.mode("off"):
        plain = CALLS[name](x).numpy()
    before = tc.stats()["bytes_to_host"]
    with tc.fusion.mode("blocking"):
        fused = CALLS[name](x)
    assert tc.stats()["bytes_to_host"] == before
    check(fused, plain, device=device)


@pytest.mark.parametrize(
    ("launches", "call"),
    [
        (1, lambda x: tc.isclose(x, x[::-1], equal_nan=True)),
        (1, tc.nan_to_num),
        (1, tc.nansum),
        (1, lambda x: tc.einsum("ij,ij->i", x, x)),
        (1, lambda x: tc.correlate(x.ravel(), x[0, :9])),
        (1, lambda x: tc.nanmean(x, 1)),
        (2, lambda x: tc.nanstd(x, 1)),
    ],
)
def test_passes_over_the_data(launches, call):
    x = tc.ones((20, 100))
    with tc.fusion.mode("blocking"):
        before = tc.stats()["launches"]
        result = call(x)
    assert tc.stats()["launches"] - before <= launches, result.shape
