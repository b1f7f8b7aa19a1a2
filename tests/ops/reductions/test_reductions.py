"""Reductions: every dtype, every set of axes, and the sizes at which kernels change shape."""

import itertools

import numpy as np
import pytest

import tinycuda as tc
from support.checking import Expected, check
from support.dtypes import ALL, FLOATS, HALVES, INTEGERS, convert, for_dtypes, kind, named
from support.inputs import LAYOUTS, place, sample, small_integers, special_values
from support.reductions import REDUCTIONS, check_reduction, expect_reduction, telling_input
from support.tolerances import ulps_for

for_reductions = pytest.mark.parametrize("name", REDUCTIONS)
ROW_LENGTHS = sorted({2**power + step for power in range(1, 16) for step in (-1, 0, 1)})
# The sum and one search, for each width of element and of accumulator.
PROBES = [
    ("sum", "int8"),
    ("sum", "float16"),
    ("sum", "float32"),
    ("sum", "complex128"),
    ("mean", "float64"),
    ("max", "int16"),
    ("argmax", "uint8"),
    ("argmin", "float32"),
]
for_probes = pytest.mark.parametrize(("name", "dtype"), PROBES)


def check_telling(name, shape, dtype, device, axis, layouts=("contiguous",), **options):
    __tracebackhide__ = True
    values = telling_input(name, shape, dtype, axis)
    check_reduction(name, values, device, axis, layouts, **options)


@for_reductions
def test_every_dtype(device, name):
    for dtype in ALL:
        for shape, axis in [((5003,), None), ((37, 300), 1), ((301, 3), 1), ((300, 37), 0)]:
            check_telling(name, shape, dtype, device, axis)


@for_reductions
def test_every_set_of_axes(device, name):
    axes = [None, 0, 1, 2, 3, -1, -4]
    if not name.startswith("arg"):
        axes += [(), (3, 0), (-1, -2)]
        axes += [some for count in (2, 3, 4) for some in itertools.combinations(range(4), count)]
    for axis, keepdims in itertools.product(axes, (False, True)):
        layout = "fortran" if keepdims else "contiguous"
        check_telling(name, (3, 10, 5, 7), "float32", device, axis, [layout], keepdims=keepdims)


@for_reductions
def test_every_layout(device, name):
    for dtype, axis in itertools.product(["int16", "float32"], [None, 0, 1, 2]):
        check_telling(name, (3, 70, 33), dtype, device, axis, LAYOUTS)


@for_reductions
def test_broadcast_input(device, name):
    for shape, axis in itertools.product([(40,), (9, 1), ()], [None, 0, 1]):
        values = small_integers(shape, np.int32, seed=3)
        result = getattr(tc, name)(tc.broadcast_to(place(values, device), (9, 40)), axis=axis)
        expected = expect_reduction(name, np.broadcast_to(values, (9, 40)), axis)
        check(result, expected, f"{name} of {shape}, axis={axis}")


@for_reductions
def test_single_elements(device, name):
    for shape, axis in [((), None), ((1,), 0), ((1, 1, 1), None), ((300, 1), 1), ((1, 300), 0)]:
        check_telling(name, shape, "float32", device, axis)


@for_reductions
def test_empty_input(device, name):
    cases = [((0,), None), ((4, 0), 0), ((4, 0), 1), ((2, 0, 3), 1), ((0, 0), 0), ((0, 3), None)]
    for (shape, axis), dtype in itertools.product(cases, ["float32", "int8"]):
        values = np.empty(shape, dtype)
        try:
            expect_reduction(name, values, axis)
        except ValueError:
            with pytest.raises(ValueError, match=name):
                getattr(tc, name)(place(values, device), axis=axis)
        else:
            check_reduction(name, values, device, axis)


@for_probes
def test_row_lengths(device, name, dtype):
    for length in ROW_LENGTHS:
        rows = max(3, 2100 // length)
        check_telling(name, (rows, length), dtype, device, 1, ["contiguous", "misaligned"])


@for_probes
def test_long_rows_and_whole_arrays(device, name, dtype):
    for shape, axis in [((2, 100_003), 1), ((40, 16_400), 1), ((1_000_003,), None)]:
        check_telling(name, shape, dtype, device, axis, ["contiguous", "reversed"])


@for_probes
def test_columns(device, name, dtype):
    shapes = [*itertools.product([2, 7, 33, 1025], [2, 3, 31, 32, 33, 129, 256])]
    shapes += [(70_001, 2), (20_000, 17), (4099, 128), (3, 70_001), (67, 4100)]
    for shape in shapes:
        check_telling(name, shape, dtype, device, 0, ["contiguous", "misaligned"])


@for_probes
def test_middle_axes_and_many_rows(device, name, dtype):
    for shape in [(3, 1000, 5), (50, 9, 64), (2, 5000, 33), (70_001, 2, 2), (70_001, 3)]:
        check_telling(name, shape, dtype, device, 1)


@pytest.mark.parametrize("name", ["sum", "min", "var"])
def test_axes_that_cannot_merge(device, name):
    for axis in [None, (0, 2, 4), (1, 3, 5), (0, 1, 2, 3, 4), (1, 2, 3, 4, 5), 2]:
        check_telling(name, (3, 4, 5, 3, 4, 5), "int32", device, axis, ["contiguous", "padded"])
    for axis in [(0, 2), (1, 3)]:
        check_telling(name, (150, 3, 130, 2), "float32", device, axis)
    for axis in [tuple(range(0, 16, 2)), tuple(range(1, 16, 2))]:
        check_telling(name, (2,) * 16, "int8", device, axis)


@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax"])
def test_extremes_are_found_wherever_they_are(device, name):
    sign = 1 if name.endswith("max") else -1
    for length in (3, 33, 300, 2049, 16_384, 40_001):
        spots = np.unique(np.linspace(0, length - 1, 12).astype(int))
        values = np.full((spots.size, length), -sign, np.int8)
        values[np.arange(spots.size), spots] = 0
        check_reduction(name, values, device, 1, ["contiguous", "fortran"])


@pytest.mark.parametrize("name", ["argmin", "argmax"])
def test_ties_go_to_the_first_position_whatever_the_layout(device, name):
    for shape, axis in itertools.product([(5, 9), (130, 257)], [None, 0, 1]):
        values = small_integers(shape, np.float32)
        check_reduction(name, values, device, axis, ["contiguous", "reversed", "fortran"])
    check_reduction(name, np.array([-0.0, 0.0, -0.0]), device)


@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax"])
def test_rows_that_hold_nothing_but_a_limit(device, name):
    for dtype in ALL:
        values = special_values(dtype)
        values = values[np.isfinite(values)] if kind(dtype) == "c" else values
        check_reduction(name, np.repeat(values[:, None], 37, 1), device, 1)


@for_reductions
def test_nan_and_infinity(device, name):
    for dtype, length in itertools.product(FLOATS, (7, 700, 20_001)):
        values = telling_input("prod", (6, length), dtype, 1)
        values[0, 0] = values[1, -1] = values[2, length // 2 :: 3] = np.nan
        values[2, 1] = values[3, -2] = values[4, 2] = np.inf
        values[4, -1] = -np.inf
        check_reduction(name, values, device, 1, ["contiguous", "fortran"])
        check_reduction(name, values[1:], device, None)


@for_dtypes(INTEGERS)
def test_integer_sums_widen_and_then_wrap(device, dtype):
    values = np.full(1000, np.iinfo(dtype).max, dtype)
    check_reduction("sum", values, device)
    check_reduction("mean", values, device)


def test_the_dtype_argument(device):
    values = small_integers((30, 200), np.int16) * 20
    x = place(values, device)
    for dtype in named("int8", "int32", "uint16", "float32", "complex128"):
        check(tc.sum(x, axis=1, dtype=dtype), values.sum(1, dtype), f"sum as {dtype}")
    check(tc.prod(x | 1, axis=0, dtype=tc.int32), (values | 1).prod(0, np.int32), "prod")
    values = np.array([2.0**30, 1, -(2.0**30)], np.float32)
    check(tc.sum(place(values, device), dtype=tc.float64), np.float64(1), "sum as float64")


@for_dtypes(HALVES)
def test_half_types_accumulate_in_float32(device, dtype):
    values = convert(np.random.default_rng(0).integers(50, 60, (9001, 4)), dtype)
    for axis in (None, 0):
        for name in ("mean", "var", "std"):
            check_reduction(name, values, device, axis)
        check_reduction("sum", np.ones_like(values), device, axis)


def test_a_long_float32_sum_is_as_accurate_as_pairwise_summation(device):
    values = np.random.default_rng(0).uniform(1, 2, 5_000_000).astype(np.float32)
    check_reduction("sum", values, device, None, ["contiguous", "stepped"])
    check_reduction("sum", values.reshape(5, -1), device, 1)


def test_variance_far_from_zero(device):
    # Means are exact here, so only a formula that subtracts large squares can go wrong.
    values = 4096 + small_integers((16, 32), np.float32) / 2
    for name, axis in itertools.product(["var", "std"], [None, 0, 1]):
        check_reduction(name, values, device, axis)


@for_dtypes(named("int64", "float32", "float64", "complex64"))
def test_variance_about_a_mean_that_is_rounded(device, dtype):
    offset = 3e4 if dtype in (np.float32, np.complex64) else 1e9
    spread = small_integers((7, 45), dtype)
    values = convert(spread + offset, dtype)
    # The mean may be off by the bound of a sum, and the variance then by the square of that.
    eps = np.finfo(float if dtype.kind == "i" else dtype).eps
    for axis in (None, 0, 1):
        expected = expect_reduction("var", spread, axis, ddof=1)
        expected.ulps += (ulps_for("mean", dtype) * eps * offset) ** 2 / (
            eps * expected.values.min()
        )
        check(tc.var(place(values, device), axis, ddof=1), expected, f"axis {axis}")


def test_degrees_of_freedom(device):
    values = sample((4, 50), np.float64)
    for name in ("var", "std"):
        for options in [{"correction": 1}, {"ddof": 1}, {"correction": 1.5}, {"ddof": 4}]:
            check_reduction(name, values, device, 0, **options)


@for_reductions
def test_methods_and_positional_axes(device, name):
    values = telling_input(name, (6, 7), "float32", 0)
    x = place(values, device)
    check(getattr(x, name)(), expect_reduction(name, values), "method")
    check(getattr(x, name)(0), expect_reduction(name, values, 0), "method with an axis")
    check(getattr(tc, name)(x, 0), expect_reduction(name, values, 0), "positional axis")


def test_sums_have_the_same_bits_whatever_the_alignment(device):
    for shape, axis in [((200_003,), None), ((9, 1024), 1), ((3000, 64), 0)]:
        values = sample(shape, np.float32)
        first = tc.sum(place(values, device), axis=axis).numpy()
        for layout in ("contiguous", "misaligned", "pitched"):
            check(tc.sum(place(values, device, layout), axis=axis), first, f"{shape} {layout}")


def test_a_reduction_of_a_computed_value(device):
    a, b = sample((50, 300), np.float32), sample((300,), np.float32, 1)
    products = (a * b).astype(np.float64)
    total = Expected(products.sum(1), a.dtype, ulps_for("sum", a.dtype), abs(products).sum(1))
    check(tc.sum(place(a, device) * place(b, device), axis=1), total)


def test_complex_variance_is_exact_where_it_can_be(device):
    for dtype in named("complex64", "complex128"):
        values = np.array([1 + 1j, -1 - 1j], dtype)
        check(tc.var(place(values, device)), values.var())


def test_integers_do_not_wrap_on_their_way_into_a_float_out(device):
    for name, value in [("sum", 2**62), ("prod", 2**20)]:
        values, out = np.full(4, value), tc.zeros((), tc.float32, device=device)
        expected = getattr(np, name)(values, out=np.zeros((), np.float32))
        check(getattr(tc, name)(place(values, device), out=out), expected, name)


def test_a_numpy_integer_is_an_axis_like_any_other(device):
    check(tc.ones((), device=device).sum(axis=np.int64(0)), np.float64(1))
