"""pad."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import BFLOAT16, BOOL, for_dtypes, named
from support.inputs import LAYOUTS, place, sample, small_integers
from support.mirroring import mirror, with_nans

COPYING = ["constant", "edge", "wrap", "reflect", "symmetric"]
COMPUTING = ["maximum", "minimum", "median", "mean", "linear_ramp"]


@for_dtypes()
def test_dtypes(device, dtype):
    for mode in [*COPYING, "maximum", "minimum"]:
        mirror("pad", device, sample((3, 4), dtype), [(1, 2), (7, 0)], mode)
    for mode in ("mean", "median", "linear_ramp"):
        mirror("pad", device, small_integers((4, 2), dtype), [(2, 0), (0, 4)], mode)
    if dtype not in (BOOL, BFLOAT16):
        mirror("pad", device, sample((3, 4), dtype), 9, "reflect", reflect_type="odd")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(device, layout):
    for mode in COPYING + COMPUTING:
        mirror("pad", device, sample((2, 3, 4), np.int16), (1, 3), mode, layout=layout)


@pytest.mark.parametrize("mode", ["wrap", "reflect", "symmetric"])
def test_borders_wider_than_the_tensor(device, mode):
    for length in (1, 2, 3, 5):
        for widths in [(0, 23), (17, 1), (4, 5), (11, 40)]:
            values = sample(length, np.float32)
            mirror("pad", device, values, widths, mode)
            if mode != "wrap":
                mirror("pad", device, values, widths, mode, reflect_type="odd")


def test_the_forms_of_widths_and_values(device):
    values = sample((2, 3), np.int32)
    for form in (0, 2, (1,), (1, 2), [[1], [2]], [[1, 2]], [(0, 1), (2, 3)], np.array([2, 1])):
        mirror("pad", device, values, form)
        mirror("pad", device, values, 2, constant_values=form)
        mirror("pad", device, values, 3, "linear_ramp", end_values=form)
    mirror("pad", device, values, 1, constant_values=-2.7)
    mirror("pad", device, values, 1, constant_values=(np.array(4), np.array(5)))
    mirror("pad", device, sample(3, np.float16), 1, constant_values=(np.nan, -np.inf))
    mirror("pad", device, values.astype(np.complex64), 1, constant_values=1j)
    x = place(values, device)
    check(tc.pad(x, {-1: (1, 2)}), np.pad(values, [(0, 0), (1, 2)]))
    check(tc.pad(x, 1, "empty")[1:-1, 1:-1], values)


@for_dtypes(named("uint8", "float32", "float64"))
def test_statistics_and_ramps(device, dtype):
    values = with_nans(small_integers((8, 4), dtype), 0.05)
    for mode in COMPUTING[:4]:
        for length in (None, 2, 99, [(1, 2), (4, 1)]):
            mirror("pad", device, values, 2, mode, stat_length=length)
    mirror("pad", device, sample((3, 4), dtype), (7, 3), "linear_ramp", end_values=(0.1, 90))


def test_a_constant_that_the_dtype_cannot_hold(device):
    x = tc.ones(2, np.uint8, device=device)
    for value in (np.nan, (1, np.nan), 256, [(-1, 0)]):
        with pytest.raises((ValueError, OverflowError)):
            tc.pad(x, 1, constant_values=value)


def test_empty_and_0d_tensors(device):
    mirror("pad", device, np.ones((0, 2)), 1, constant_values=3)
    for mode in COPYING + COMPUTING:
        mirror("pad", device, np.ones((0, 2)), [(0, 0), (1, 3)], mode)
        mirror("pad", device, np.array(2.0), 1, mode)


@pytest.mark.parametrize(
    ("error", "message", "arguments", "keywords"),
    [
        (ValueError, "negative", (-1,), {}),
        (TypeError, "integral", (1.0,), {}),
        (ValueError, "a pair for each", ((1, 2, 3),), {}),
        (ValueError, "a pair for each", (1,), {"constant_values": [1, 2, 3]}),
        (ValueError, "mode must be", (1, "mirror"), {}),
        (ValueError, "does not take end_values", (1,), {"end_values": 1}),
        (ValueError, "reflect_type", (1, "reflect"), {"reflect_type": "other"}),
        (ValueError, "stat_length of 0", (1, "maximum"), {"stat_length": 0}),
        (ValueError, "empty axis 1", (1, "edge"), {}),
    ],
)
def test_bad_input(error, message, arguments, keywords):
    with pytest.raises(error, match=f"pad: .*{message}"):
        tc.pad(tc.ones((2, 0)), *arguments, **keywords)
