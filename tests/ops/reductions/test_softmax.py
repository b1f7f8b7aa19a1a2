"""softmax, log_softmax and logsumexp."""

import itertools

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import FLOATS, convert, for_dtypes, named
from support.inputs import LAYOUTS, place, sample, small_integers
from support.reductions import SOFTMAXES, check_reduction, expect_reduction

pytestmark = pytest.mark.parametrize("name", SOFTMAXES)


@for_dtypes(FLOATS)
def test_row_lengths(device, name, dtype):
    for length in sorted({2**power + step for power in range(1, 15) for step in (-1, 0, 1)}):
        check_reduction(name, sample((max(2, 1100 // length), length), dtype), device, -1)


@for_dtypes(named("float16", "float32"))
def test_every_axis_and_layout(device, name, dtype):
    for axis in (0, 1, 2):
        check_reduction(name, sample((3, 40, 130), dtype), device, axis, LAYOUTS)


def test_several_axes_at_once(device, name):
    for axis in [(1, 2), (0, 2), (0, 1, 2), None]:
        check_reduction(name, sample((3, 10, 13), np.float32), device, axis)


def test_long_rows_and_many_rows(device, name):
    for shape in [(2, 50_001), (70_001, 3), (3, 2, 3, 2, 3, 20)]:
        check_reduction(name, sample(shape, np.float32), device, -1, ["contiguous", "padded"])


def test_lengths_of_a_first_or_middle_axis(device, name):
    for length in (2, 8, 9, 16, 17, 256, 257, 512, 513, 5000):
        check_reduction(name, sample((length, 35), np.float32), device, 0)
    for shape in [(5, 3000, 3), (200, 600, 32)]:
        check_reduction(name, sample(shape, np.float32), device, 1)


def test_a_maximum_that_keeps_rising(device, name):
    values = np.arange(40_000, dtype=np.float32) / 1024 * np.array([[1], [-1]], np.float32)
    check_reduction(name, values, device, 1, ["contiguous", "fortran"])


@for_dtypes(FLOATS)
def test_huge_logits_do_not_overflow(device, name, dtype):
    for length, axis in [(10, 1), (600, 1), (600, 0), (17_000, 1)]:
        offsets = np.array([[-30_000], [-200], [200], [30_000]])
        values = convert(offsets + small_integers((4, length), np.int64), dtype)
        check_reduction(name, values if axis else values.T, device, axis)


@for_dtypes(FLOATS)
def test_masked_and_invalid_logits(device, name, dtype):
    for length in (5, 600, 17_000):
        values = sample((8, length), dtype)
        values[0, ::2] = values[1, :-1] = values[2] = -np.inf
        values[3, 1], values[4, -1] = np.inf, np.nan
        values[6, [0, -1]] = np.inf, np.nan
        values[7, :-1], values[7, -1] = -np.inf, -30_000
        check_reduction(name, values, device, 1, ["contiguous", "fortran"])


def test_integers_become_float64(device, name):
    for dtype in named("int16", "int64"):
        check_reduction(name, small_integers((4, 9), dtype), device, 1)


def test_empty_input(device, name):
    for shape in [(0, 4), (4, 0)]:
        check_reduction(name, np.empty(shape, np.float32), device, 1)


def test_default_axis(device, name):
    values = sample((4, 9), np.float32)
    axis = None if name == "logsumexp" else -1
    check(getattr(tc, name)(place(values, device)), expect_reduction(name, values, axis))
    if name == "logsumexp":
        for axis, layout in itertools.product([None, 0, 1], ["contiguous", "fortran"]):
            check_reduction(name, values, device, axis, [layout], keepdims=True)
