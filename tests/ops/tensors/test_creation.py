"""Creation functions."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import Expected, check
from support.dtypes import convert, for_dtypes, named
from support.inputs import place, sample
from support.tolerances import ulps_for


@for_dtypes()
def test_filled_tensors(device, dtype):
    for shape in [(), 0, 7, (3, 0), (33, 65), [1] * 16]:
        where = {"dtype": dtype, "device": device}
        check(tc.full(shape, 3, **where), np.full(shape, 3, dtype), f"full {shape}", device=device)
        check(tc.zeros(shape, **where), np.zeros(shape, dtype), f"zeros {shape}", device=device)
        check(tc.ones(shape, **where), np.ones(shape, dtype), f"ones {shape}", device=device)
        empty = tc.empty(shape, **where)
        empty[...] = 1
        check(empty, np.ones(shape, dtype), f"empty {shape}", device=device)


def test_default_dtypes(device):
    check(tc.zeros(2, device=device), np.zeros(2))
    check(tc.ones(2, device=device), np.ones(2))
    assert tc.empty(2, device=device).dtype == np.float64
    for value in (True, 3, -0.0, np.nan, 2 - 1j, np.float32(0.1), np.uint8(200)):
        check(tc.full(2, value, device=device), np.full(2, value), repr(value))


def test_full_keeps_every_bit_of_an_integer(device):
    for value, dtype in [(2**63 - 1, np.int64), (-(2**63), np.int64), (2**64 - 1, np.uint64)]:
        check(tc.full(3, value, dtype=dtype, device=device), np.full(3, value, dtype))


def test_dtypes_are_named_as_in_numpy(device):
    for dtype in (float, int, bool, complex, "float32", "u2", np.int8, np.dtype("complex64")):
        check(tc.ones(2, dtype=dtype, device=device), np.ones(2, dtype), repr(dtype))


def test_like(device):
    values = sample((3, 4), np.int16)
    x = place(values, device, "reversed")
    check(tc.zeros_like(x), np.zeros_like(values), device=device)
    check(tc.ones_like(x, dtype=tc.float32), np.ones_like(values, np.float32), device=device)
    check(tc.full_like(x, 7), np.full_like(values, 7), device=device)
    check(tc.zeros_like(x, device="cpu"), np.zeros_like(values), device="cpu")
    empty = tc.empty_like(x)
    assert (empty.shape, empty.dtype, empty.device) == (x.shape, x.dtype, x.device)


def test_exact_ranges(device):
    ranges = [(0,), (5,), (-3,), (70_001,), (2, 9), (9, 2), (2, 20, 3), (9, -9, -4), (5.0,)]
    for args in [*ranges, (0, 1, 0.25), (1.5, -2, -0.5), (2**62, 2**62 + 5), (0, 2**62, 2**60 + 1)]:
        check(tc.arange(*args, device=device), np.arange(*args), str(args), device=device)
    for dtype in named("int8", "uint64", "float16", "float32", "complex64"):
        check(tc.arange(3, 100, 7, dtype=dtype, device=device), np.arange(3, 100, 7, dtype))


@for_dtypes(named("float32", "float64"))
def test_inexact_ranges_have_numpys_values(device, dtype):
    for args in [(0, 1, 0.1), (1, 1.3, 0.1), (-5, 5, 0.001)]:
        check(tc.arange(*args, dtype, device=device), np.arange(*args, dtype=dtype), str(args))


@pytest.mark.parametrize("endpoint", [True, False])
def test_linspace(device, endpoint):
    for start, stop, num in [(0, 1, 0), (2, 3, 1), (0, 1, 5), (7.3, -1.1, 1001), (1j, 2 - 3j, 9)]:
        exact = np.linspace(start, stop, num, endpoint=endpoint)
        expected = Expected(
            exact, exact.dtype, ulps_for("linspace", exact.dtype), abs(start - stop)
        )
        result = tc.linspace(start, stop, num, endpoint=endpoint, device=device)
        check(result, expected, f"linspace({start}, {stop}, {num})", device=device)
        if endpoint and num > 1:
            check(result[:: num - 1], exact[:: num - 1], "the two ends")


@for_dtypes(named("bool", "int32", "bfloat16", "float64"))
def test_eye(device, dtype):
    for rows, columns, k in [
        (0, None, 0),
        (4, None, 0),
        (3, 5, 1),
        (5, 3, -2),
        (3, 3, 7),
        (2, 4, -2),
    ]:
        result = tc.eye(rows, columns, k=k, dtype=dtype, device=device)
        check(
            result, convert(np.eye(rows, columns, k), dtype), f"{rows, columns, k}", device=device
        )


def test_identity(device):
    check(tc.identity(3, device=device), np.identity(3), device=device)
    check(tc.identity(2, tc.int8, device=device), np.identity(2, np.int8))


def test_order_and_shape(device):
    model = np.ones((2, 3, 4), np.int16).transpose(1, 2, 0)
    x = tc.ones((2, 3, 4), tc.int16, device=device).transpose(1, 2, 0)
    for order in "CF":
        assert tc.full((2, 3), 1, order=order).strides == np.full((2, 3), 1, order=order).strides
    for options in [{}, {"order": "C"}, {"order": "F"}, {"shape": (5, 2)}, {"shape": ()}]:
        result, expected = tc.full_like(x, 7, **options), np.full_like(model, 7, **options)
        check(result, expected, str(options), device=device)
        assert result.strides == expected.strides


@for_dtypes(named("int8", "float32", "float64"))
def test_linspace_between_tensors(device, dtype):
    start, stop = convert([[0], [-3], [5]], dtype), convert([1, 7], dtype)
    ends = [
        (start, stop),
        (start, 5),
        (0.1, stop),
        (start[1, 0, ...], stop[1, ...]),
        ([1, 2], stop),
    ]
    choices = [{"num": 7}, {"num": 1}, {"num": 0}, {"endpoint": False, "axis": -1}, {"dtype": int}]
    for pair in ends:
        placed = [place(end, device) if isinstance(end, np.ndarray) else end for end in pair]
        for options in choices:
            expected = np.linspace(*pair, **options)
            with tc.fusion.mode("off"):
                check(tc.linspace(*placed, **options), expected, f"{pair} {options}", device=device)
        check(tc.linspace(*placed, retstep=True)[1], np.linspace(*pair, retstep=True)[1])
    check(tc.linspace(start, stop, device=device), np.linspace(start, stop), device=device)


def test_logspace(device):
    exact = np.longdouble(2) ** np.linspace(-3, 2, 9)
    expected = Expected(exact, np.dtype(float), ulps_for("pow", exact.dtype))
    check(tc.logspace(-3, 2, 9, base=2, device=device), expected, device=device)
