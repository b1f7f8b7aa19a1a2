"""Every elementwise operator, on every dtype, over special and ordinary values."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL, COMPLEXES, HALVES, INTEGERS, convert, for_dtypes, kind, named
from support.elementwise import (
    ARITY,
    COMPLEX_ARITHMETIC,
    FUNCTIONS,
    accepts,
    check_operator,
    expect,
    within_domain,
)
from support.inputs import complex_grid, place, sample, special_values

for_operators = pytest.mark.parametrize("name", ARITY)


def combinations(values, arity):
    if arity == 3:
        values = np.concatenate([values[:: len(values) // 12 + 1], values[-2:]])
    return [grid.ravel() for grid in np.meshgrid(*[values] * arity)]


def spread_over_magnitudes(count, dtype, seed):
    rng = np.random.default_rng(seed)
    limits = ml_dtypes.finfo(dtype)
    exponents = rng.uniform(limits.minexp - limits.nmant, limits.maxexp - 1, count)
    exponents[::2] = rng.uniform(-12, 8, exponents[::2].size)
    return convert(rng.choice([-1, 1], count) * 2.0**exponents, dtype)


@for_operators
def test_special_values(device, name):
    for dtype in ALL:
        values = special_values(dtype)
        if not accepts(name, *[dtype] * ARITY[name]):
            with pytest.raises(TypeError, match=name):
                FUNCTIONS[name](*[place(values, device)] * ARITY[name])
            continue
        if kind(dtype) == "c" and name in COMPLEX_ARITHMETIC:
            values = values[np.isfinite(values) & (values != 0)]
        if kind(dtype) == "c" and name == "clip":
            values = values[~np.isnan(values)]
        check_operator(name, within_domain(name, combinations(values, ARITY[name])), device)


@for_operators
def test_ordinary_values(device, name):
    for dtype in ALL:
        if not accepts(name, *[dtype] * ARITY[name]):
            continue
        args = [sample(1501, dtype, seed) for seed in range(ARITY[name])]
        if kind(dtype) == "f":
            args = [
                np.concatenate([arg, spread_over_magnitudes(1500, dtype, seed)])
                for seed, arg in enumerate(args)
            ]
        check_operator(name, within_domain(name, args), device)


@for_dtypes(HALVES)
def test_every_half_value(device, dtype):
    values = np.arange(2**16, dtype=np.uint16).view(dtype)
    for name in ["abs", "ceil", "round", "sign", "isfinite", "square", "reciprocal", "sqrt"]:
        check_operator(name, [values], device)
    for name in ["add", "multiply", "divide", "less", "nextafter"]:
        check_operator(name, [values, np.random.default_rng(0).permutation(values)], device)


@for_dtypes(COMPLEXES)
def test_complex_functions_keep_their_digits_far_from_one(device, dtype):
    large = float(np.finfo(dtype).max) ** 0.75
    values = complex_grid([1 / large, -1e-9, 1e-4, -1e4, 1e9, large, -large], dtype)
    inverses = ["asin", "acos", "atan", "asinh", "acosh", "atanh"]
    for name in ["abs", "sign", "sqrt", "reciprocal", "log", "log1p", "log2", "log10", *inverses]:
        check_operator(name, [values], device)
    check_operator("divide", [values, values * dtype.type(0.5 - 0.25j)], device)
    values = complex_grid([1 / large, -1e-9, 1e-4, 30, -80], dtype)
    for name in ["exp", "expm1", "sin", "cos", "tan", "sinh", "cosh", "tanh"]:
        check_operator(name, [values], device)


@for_dtypes(COMPLEXES)
def test_complex_zero_in_products_and_powers(device, dtype):
    zeros, values = np.zeros(3, dtype), np.array([2, 0.5, 3 + 1j], dtype)
    for name, args in itertools.product(["multiply", "pow"], [(zeros, values), (values, zeros)]):
        check_operator(name, args, device)
    check_operator("pow", [zeros, zeros], device)
    check_operator("divide", [zeros, values], device)
    check_operator("sign", [zeros], device)


@for_dtypes(COMPLEXES)
def test_real_and_imag(device, dtype):
    values = special_values(dtype)
    x = place(values, device)
    check(tc.real(x), values.real, "real")
    check(tc.imag(x[::-1]), values.imag[::-1], "imag")
    check(tc.real(tc.imag(x)), values.imag, "real of a real tensor")


@for_dtypes(INTEGERS)
def test_integer_division_by_zero_gives_zero(device, dtype):
    x = place(special_values(dtype), device)
    zeros = np.zeros(x.shape, dtype)
    check(x // 0, zeros, "x // 0")
    check(x % place(zeros, device), zeros, "x % 0")


@for_dtypes(named("float32", "float64"))
def test_small_exponents_over_the_whole_range(device, dtype):
    limits = np.finfo(dtype)
    magnitudes = np.exp2(np.linspace(limits.minexp - limits.nmant, limits.maxexp - 0.01, 1500))
    bases = np.concatenate([convert(magnitudes, dtype), sample(500, dtype), special_values(dtype)])
    exponents = np.array([*np.arange(-16.5, 17, 0.5), 1 / 2.4, -0.3, 2.2, 7.9, -7.9, 8.1], dtype)
    check_operator("pow", [bases[:, None], exponents], device)


@for_dtypes(named("float32", "float64"))
def test_exact_powers_are_exact(device, dtype):
    bases = np.array([-7, -3, -1, 1, 2, 3, 5, 6], dtype)
    x = place(bases, device)
    for exponent in range(9):
        exact = (bases.astype(np.int64) ** exponent).astype(dtype)
        check(x**exponent, exact)
        check((x * x) ** (exponent / 2), abs(exact))
    check(place(np.array([-2, 0.25], dtype), device) ** -5, np.array([-1 / 32, 1024], dtype))


def test_negative_integer_power_raises_once(device):
    values = np.array([2, 3, 4])
    x = place(values, device)
    for exponent in (-1, place(np.array([1, -1, 2]), device)):
        with pytest.raises(ValueError, match="negative"):
            (x**exponent).numpy()
        check(x**2, values**2, "the next power")


def test_clip_takes_either_bound_or_none(device):
    for dtype in (np.int16, np.float32):
        values = sample(100, dtype)
        x = place(values, device)
        check(tc.clip(x, min=1), np.clip(values, 1, None), "min only")
        check(tc.clip(x, max=1), np.clip(values, None, 1), "max only")
        check(tc.clip(x, None, 2), np.clip(values, None, 2), "None for min")
        check(tc.clip(x), values, "no bounds")
        check(tc.clip(x, 3, -3), np.clip(values, 3, -3), "crossed bounds")
    pixels = sample(100, np.uint8)
    check(tc.clip(place(pixels, device), -5, 300), pixels, "bounds beyond the dtype")


def test_any_nonzero_byte_is_true(device):
    odd = np.array([0, 1, 2, 128, 255, 0, 4], np.uint8).view(bool)
    truth = odd.view(np.uint8) != 0
    x, ones = tc.asarray(odd, device=device), place(np.ones(7, bool), device)
    for name in ["equal", "logical_and", "logical_xor", "add", "multiply", "less"]:
        check(getattr(tc, name)(x, ones), expect(name, truth, np.ones(7, bool)), name)
    check(~x, ~truth, "invert")
    check(tc.astype(x, tc.int32), truth.astype(np.int32), "astype")
    check(tc.sum(x), truth.sum(), "sum")
