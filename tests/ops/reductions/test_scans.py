"""Running sums and products. Most operands are small integers, so that any order is exact."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import Expected, check
from support.dtypes import HALVES, computed_in, convert, for_dtypes, kind, named
from support.inputs import LAYOUTS, place, sample, small_integers


def expect(function, a, axis):
    result = function(a.astype(computed_in(a.dtype)), axis)
    return Expected(result, a.dtype if a.dtype in HALVES else result.dtype, signed_zeros=False)


def factors(shape, dtype):
    """Their products stay small, or wrap."""
    if kind(dtype) in "iu":
        return sample(shape, dtype) | 1
    units = [1, -1, 1j, -1j] if kind(dtype) == "c" else [1, -1]
    return convert(np.random.default_rng(0).choice(units, shape), dtype)


@for_dtypes()
def test_every_dtype(device, dtype):
    for shape, axis in [
        ((), None),
        ((0, 3), 1),
        ((3, 0), 1),
        ((7, 5), None),
        ((3, 9000), 1),
        ((900, 5), 0),
    ]:
        a, b = small_integers(shape, dtype), factors(shape, dtype)
        check(place(a, device).cumsum(axis), expect(np.cumsum, a, axis), str(shape), device=device)
        check(tc.cumprod(place(b, device), axis), expect(np.cumprod, b, axis), str(shape))


@for_dtypes(named("float32", "int64", "complex128"))
def test_lines_of_every_length(device, dtype):
    for length in sorted({2**power + more for power in range(15) for more in (-1, 0, 1)} - {0}):
        a = small_integers((20_000 // length + 2, length), dtype)
        for axis in (0, 1):
            check(
                tc.cumsum(place(a, device), axis), expect(np.cumsum, a, axis), f"{a.shape} {axis}"
            )


@pytest.mark.parametrize(
    ("shape", "axis"), [(5_000_011, 0), ((700_001, 2), 0), ((3, 70, 60_000), 1)], ids=str
)
def test_several_levels_of_chunks(device, shape, axis):
    a = sample(shape, np.int64)
    check(tc.cumsum(place(a, device), axis), np.cumsum(a, axis))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_axis(device, layout):
    a = small_integers((5, 1, 70, 9), np.float64)
    for axis in range(4):
        x = place(a, device, layout)
        check(tc.cumulative_sum(x, axis=axis), expect(np.cumsum, a, axis))
        check(x, a)


def test_floats_are_accurate_and_the_same_every_time(device):
    a = abs(sample(300_000, np.float32))
    exact = np.cumsum(a, dtype=np.float64)
    first, *others = (tc.cumsum(place(a, device)).numpy() for _ in range(5))
    assert all(first.tobytes() == other.tobytes() for other in others)
    assert abs(first - exact).max() <= abs(np.cumsum(a) - exact).max()


def test_a_nan_reaches_only_the_rest_of_its_row(device):
    a = np.ones((500, 37), np.float32)
    a[::3, 20], a[1::7, 0] = np.nan, np.inf
    check(tc.cumsum(place(a, device), 1), np.cumsum(a, 1))
    check(tc.cumsum(tc.tensor([-0.0, -0.0], device=device)), np.array([-0.0, -0.0]))


def test_options(device):
    a = np.array([[100, 100, 100], [1, 0, 2]], np.int8)
    x = place(a, device)
    for name in ("cumulative_sum", "cumulative_prod"):
        for dtype in (None, np.int8, np.float32, bool):
            options = {"axis": 1, "dtype": dtype, "include_initial": True}
            check(getattr(tc, name)(x, **options), getattr(np, name)(a, **options), device=device)
        with pytest.raises(ValueError, match="needs an axis"):
            getattr(tc, name)(x)
    out = tc.empty((2, 3), tc.float32, device=device)
    assert tc.cumsum(x, 1, out=out) is out
    check(out, np.cumsum(a, 1, np.float32))


def test_out_must_be_a_tensor(device):
    with pytest.raises(TypeError, match="cumsum: out must be a tensor, not list"):
        tc.cumsum(tc.ones(1, device=device), out=[1])
