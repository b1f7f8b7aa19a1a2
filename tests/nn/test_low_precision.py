"""tc.nn.quantize and tc.nn.scaled_matmul."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import E4M3, E5M2, FLOAT8S, FLOAT32, FLOATS, HALVES, convert, for_dtypes
from support.inputs import LAYOUTS, place, sample, small_integers

INT8 = np.dtype("int8")
TARGETS = [*FLOAT8S, INT8]
pairs = pytest.mark.parametrize(
    "pair", [(E4M3, E4M3), (E4M3, E5M2), (E5M2, E4M3), (INT8, INT8)], ids=lambda p: f"{p[0]}-{p[1]}"
)


@pytest.fixture
def cores(device):
    if device == "cuda":
        card = tc.cuda.get_device_properties()
        if (card.major, card.minor) < (8, 9):
            pytest.skip("needs tensor cores for float8")
    return device


def finite_values(dtype):
    """In ascending order, with one zero. Neighbours differ in their last bit."""
    values = np.arange(256, dtype=np.uint8).view(dtype).astype(np.float64)
    return np.unique(values[np.isfinite(values)])


def nearest(quotients, dtype):
    """By a search among all values, and so without any cast that rounds."""
    values = finite_values(dtype)
    x = np.clip(np.float64(quotients), values[0], values[-1])
    above = np.searchsorted(values, x).clip(1, len(values) - 1)
    middle = (values[above - 1] + values[above]) / 2
    is_even = (above - np.searchsorted(values, 0)) % 2 == 0
    found = values[np.where((x > middle) | ((x == middle) & is_even), above, above - 1)]
    return np.where(np.isnan(x), 0 if dtype == INT8 else np.nan, found)


def values_of(x):
    return x.numpy().astype(np.float64)


@for_dtypes(TARGETS)
@pytest.mark.parametrize("source", FLOATS, ids=str)
def test_quantize_rounds_to_even_and_saturates(device, dtype, source):
    values = finite_values(dtype)
    ties = (values[1:] + values[:-1]) / 2
    beyond = [np.inf, -np.inf, np.nan, 1e30, -1e30, values[-1] * 1.1, values[0] * 1.1]
    points = np.concatenate([values, ties, ties * (1 + 2**-40), ties * (1 - 2**-20), beyond])
    working = np.float32 if source in HALVES else source.type
    for scale in (1, 0.25, 0.37):
        x = convert(points * scale, source)
        result = tc.nn.quantize(place(x, device), dtype, scale)
        assert (result.dtype, result.device.type) == (dtype, device)
        expected = nearest(x.astype(working) / working(scale), dtype)
        np.testing.assert_array_equal(values_of(result), expected, f"scale {scale}")


@for_dtypes(TARGETS)
def test_quantize_takes_tensors_for_scales(device, dtype):
    x = sample((5, 48), ml_dtypes.bfloat16)
    for shape, layout in itertools.product([(), (5, 1), (48,)], ["contiguous", "transposed"]):
        scale = np.asarray(abs(sample(shape, FLOAT32, 1)) / 100)
        result = tc.nn.quantize(place(x, device, layout), dtype, place(scale, device))
        np.testing.assert_array_equal(values_of(result), nearest(np.float32(x) / scale, dtype))
        assert result.strides == ((48, 1) if layout == "contiguous" else (1, 5))


@for_dtypes(TARGETS)
def test_quantize_is_one_kernel(device, dtype):
    values = sample((64, 1024), np.float16)
    x = place(values, device)
    for scale in (0.01, tc.asarray(np.float32(0.01), device=device)):
        with tc.fusion.mode("blocking"):
            tc.fusion.flush()
            before = tc.stats()["launches"]
            result = tc.nn.quantize(x, dtype, scale)
            tc.fusion.flush()
            assert tc.stats()["launches"] - before == 1
        expected = nearest(np.float32(values) / np.float32(0.01), dtype)
        np.testing.assert_array_equal(values_of(result), expected)


@pytest.mark.parametrize(
    ("source", "dtype", "scale", "error", "message"),
    [
        (FLOAT32, "uint8", 1, TypeError, "dtype must be one of float8_e4m3fn"),
        (E5M2, E4M3, 1, TypeError, "float8_e5m2; cast"),
        ("complex64", E4M3, 1, TypeError, "complex64; cast"),
        (FLOAT32, E4M3, 1e-60, ValueError, "which is 0 in float32"),
        (FLOAT32, E4M3, 1e60, ValueError, "must be finite in float32"),
        (FLOAT32, E4M3, np.nan, ValueError, "must be finite"),
        (FLOAT32, E4M3, 1j, TypeError, "must be real"),
        (FLOAT32, E4M3, np.ones((2, 3)), ValueError, r"must broadcast to \(3,\)"),
    ],
)
def test_quantize_refuses(source, dtype, scale, error, message):
    with pytest.raises(error, match=message):
        tc.nn.quantize(tc.ones(3, source), dtype, scale)


def operands(m, k, n, pair):
    """Small integers, whose sums even tensor cores get exactly."""
    shapes = enumerate([(m, k), (k, n)])
    return [small_integers(shape, FLOAT32, i).astype(pair[i]) for i, shape in shapes]


def expect(a, b, scale, dtype=FLOAT32):
    return convert((a.astype(np.float64) @ b.astype(np.float64) + 0.0) * scale, dtype)


def multiply(a, b, scale_a=1, scale_b=1, dtype=FLOAT32):
    return tc.nn.scaled_matmul(a, b, scale_a, scale_b, out_dtype=dtype)


@pairs
@for_dtypes([*HALVES, FLOAT32])
def test_sizes(cores, pair, dtype):
    sizes = [(1, 16, 16), (1, 768, 2304), (7, 48, 80), (17, 32, 16), (256, 512, 128)]
    for m, k, n in [*sizes, (0, 16, 16), (3, 0, 16), (3, 16, 0)]:
        a, b = operands(m, k, n, pair)
        result = multiply(place(a, cores), place(b, cores, "transposed"), 0.5, 3, dtype)
        check(result, expect(a, b, 1.5, dtype), f"{m} x {k} x {n}", device=cores)


@for_dtypes([E4M3, INT8])
def test_layouts(cores, dtype):
    a, b = operands(24, 32, 48, (dtype, dtype))
    for layout in LAYOUTS:
        x = place(a, cores, layout)
        check(multiply(x, place(b, cores, layout)), expect(a, b, 1), layout)
        check(multiply(x, place(b.T, cores, layout).T), expect(a, b, 1), f"{layout}, transposed")


@pairs
def test_every_form_of_scale(cores, pair):
    a, b = operands(32, 16, 32, pair)
    x, y, steps = place(a, cores), place(b, cores), np.arange(1, 33, dtype=np.float32)
    on_device = place(steps, cores)
    scalars = [(2, 2), (np.float32(3), 3), (tc.asarray(5.0), 5), (on_device[6, ...], 7)]
    lefts = [*scalars, (on_device[:, None], steps[:, None])]
    rights = [*scalars, (on_device[None, ::-1], steps[::-1])]
    for (left, p), (right, q) in itertools.product(lefts, rights):
        check(multiply(x, y, left, right), expect(a, b, p * q), f"{left!r} and {right!r}")


def test_int8_adds_exactly(cores):
    a, b = sample((9, 4096), INT8), sample((4096, 16), INT8, 1)
    a[0], b[:, 0] = -128, -128
    with tc.allow_tf32():
        check(multiply(place(a, cores), place(b, cores)), expect(a, b, 1))


def test_float8_adds_up_in_float32(cores):
    """Left to themselves, Hopper's tensor cores would lose the small terms after the large one."""
    a, b = np.ones((16, 8192), E4M3), np.ones((8192, 16), E4M3)
    a[:, :1024], b[:1024] = 64, 1
    with tc.allow_tf32():
        check(multiply(place(a, cores), place(b, cores)), expect(a, b, 1))


@for_dtypes([E4M3, INT8])
def test_a_quantized_layer_in_a_graph(cores, dtype):
    def layer(x, w):
        scale = abs(x).max() / 96
        a, b = tc.nn.quantize(x, dtype, scale), tc.nn.quantize(w.T, dtype, 1 / 32)
        return multiply(a, b, scale, 1 / 32)

    replayed, w = tc.graph(layer), small_integers((32, 64), FLOAT32)
    weight = place(w, cores)
    for step in range(6):
        x = small_integers((8, 64), FLOAT32, step) * 2.0**step
        with tc.fusion.mode("blocking"):
            result = replayed(place(x, cores), weight)
        check(result, expect(x, w.T, 1), f"step {step}")


@pytest.mark.parametrize(
    ("left", "right", "dtype", "message"),
    [
        ((2, 16), (32, 16), E4M3, r"must be \(m, k\) and \(k, n\)"),
        ((16,), (16, 16), E4M3, r"must be \(m, k\)"),
        ((16, 24), (24, 16), E4M3, "multiples of 16"),
        ((16, 16), (16, 8), INT8, "multiples of 16"),
        ((1, 2**17), (2**17, 16), INT8, "could overflow int32"),
    ],
)
def test_bad_shapes(device, left, right, dtype, message):
    with pytest.raises(ValueError, match=message):
        multiply(tc.ones(left, dtype, device=device), tc.ones(right, dtype, device=device))


def test_bad_dtypes_and_scales():
    a, b, c, d = (tc.ones((16, 16), dtype) for dtype in (E4M3, E5M2, INT8, FLOAT32))
    for error, message, arguments in [
        (TypeError, "both be float8 or both int8", (a, c)),
        (TypeError, "tc.nn.quantize", (d, d)),
        (TypeError, "float8_e5m2 by float8_e5m2", (b, b)),
        (TypeError, "out_dtype must be", (a, a, 1, 1, E4M3)),
        (ValueError, r"scale_a must broadcast to \(16, 1\)", (a, a, d[0], 1)),
        (ValueError, r"scale_b must broadcast to \(1, 16\)", (a, a, 1, d[:, :1])),
    ]:
        with pytest.raises(error, match=message):
            multiply(*arguments)


def test_neither_has_a_gradient():
    a = tc.ones((16, 16), INT8)
    for name, call in [
        ("quantize", lambda x: tc.nn.quantize(x, INT8, 1)),
        ("quantize", lambda x: tc.nn.quantize(tc.ones(3), E4M3, x)),
        ("scaled_matmul", lambda x: multiply(a, a, x, 1)),
        ("scaled_matmul", lambda x: multiply(a, a, 1, x)),
    ]:
        with pytest.raises(RuntimeError, match=f"{name} has no gradient rule"):
            tc.grad(lambda x, call=call: call(x).astype(FLOAT32).sum())(tc.ones(()))


def test_a_custom_rule_passes_straight_through():
    def rounded(x):
        return tc.nn.quantize(x, E4M3, 1).astype(x.dtype)

    through = tc.custom_vjp(rounded, lambda inputs, output, grad: (grad,))
    check(tc.grad(lambda x: (through(x) ** 2).sum())(tc.asarray([1.01, 3.1])), np.array([2.0, 6.0]))
