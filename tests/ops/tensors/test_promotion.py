"""Mixed dtypes, scalars and casts."""

import operator

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import (
    ALL,
    BFLOAT16,
    FLOATS,
    HALVES,
    INTEGERS,
    convert,
    for_dtypes,
    kind,
    named,
    widen,
)
from support.elementwise import ARITY, accepts, check_operator, expect, within_domain
from support.inputs import place, sample, small_integers, special_values

BINARY = [name for name, arity in ARITY.items() if arity == 2]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
SYMBOLS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "pow": operator.pow,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "bitwise_left_shift": operator.lshift,
    "bitwise_right_shift": operator.rshift,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


@for_dtypes()
def test_every_pair_of_dtypes(device, dtype):
    for other in ALL:
        a, b = sample(67, dtype), sample(67, other, 1)
        check_operator("add", [a, b], device)
        check_operator("less", [a, b], device, ["reversed", "contiguous"])
        check_operator("where", [sample(67, bool), a, b], device)
        check_operator("divide", [a, np.where(b == 0, np.ones_like(b), b)], device)


@pytest.mark.parametrize("name", BINARY)
def test_every_operator_on_mixed_dtypes(device, name):
    pairs = [("int8", "uint8"), ("bool", "int32"), ("uint64", "int16"), ("uint8", "float16")]
    pairs += [("float32", "int32"), (BFLOAT16, "float16"), ("int8", BFLOAT16)]
    for dtypes in pairs:
        if accepts(name, *dtypes):
            args = [sample(67, dtype, seed) for seed, dtype in enumerate(dtypes)]
            check_operator(name, within_domain(name, args), device)


@pytest.mark.parametrize("name", BINARY)
def test_every_operator_with_a_scalar_on_either_side(device, name):
    for dtype in named("uint8", "int32", "float16", "float32", "float64"):
        values = abs(small_integers(67, dtype)) + dtype.type(1)
        for scalar in (3, 0.7):
            if accepts(name, dtype, np.result_type(dtype, scalar)):
                check_operator(name, [values, scalar], device)
                check_operator(name, [scalar, values], device)


@for_dtypes()
def test_python_scalars_are_weak_and_numpy_scalars_are_not(device, dtype):
    values = sample(35, dtype)
    scalars = [True, 3, 0.1, 1.5 - 2j, np.True_, np.int8(-3), np.uint64(5), np.float16(0.1)]
    scalars += [BFLOAT16.type(0.1), np.float32(0.1), np.float64(0.1), np.complex64(2j)]
    for scalar in scalars:
        check_operator("add", [values, scalar], device)
        check_operator("greater", [scalar, values], device)


@for_dtypes(named("int8", "float16", "float32", "complex128"))
def test_scalars_in_each_position_of_three(device, dtype):
    mask, a, b = sample(99, bool), sample(99, dtype), sample(99, dtype, 1)
    for args in [(mask, a, 2), (mask, 2, b), (mask, 1, 2), (mask, 1, 0.5), (True, a, b), (a, a, b)]:
        check_operator("where", args, device)
    for args in [(a, -1, 2), (a, b, 2), (a, -1, b), (a, -0.5, 1.5)]:
        check_operator("clip", args, device)


@for_dtypes(FLOATS)
def test_scalar_exponents(device, dtype):
    values = special_values(dtype)
    for exponent in (0, 1, 2, 3, -1, -2, 2.0, 1.5):
        check_operator("pow", [values, exponent], device)
    check_operator("pow", [abs(values), 0.5], device)


@for_dtypes(FLOATS)
def test_division_by_a_scalar_is_not_a_multiplication(device, dtype):
    for divisor in (3, 0.1, 255, 0, -0.0):
        check_operator("divide", [sample(999, dtype), divisor], device)


def test_a_host_tensor_of_no_dimensions_combines_with_any_device(device):
    values = sample(35, np.float32)
    x, factor = place(values, device), tc.tensor(np.float64(0.1))
    before = x * factor
    factor[...] = 7
    check(before, values * np.float64(0.1), device=device)
    check(factor - x, np.float64(7) - values, device=device)


@pytest.mark.parametrize("name", COMPARISONS)
def test_integers_compare_exactly_whatever_their_range(device, name):
    signed, unsigned = np.meshgrid(*map(special_values, named("int64", "uint64")))
    check_operator(name, [signed, unsigned], device)
    check_operator(name, [unsigned, signed], device)
    for dtype in named("uint8", "int32", "int64", "uint64"):
        for scalar in (-1, 256, 2**53, 2**63, -(2**63) - 1, 2**64, -(10**400)):
            check_operator(name, [special_values(dtype), scalar], device)
            check_operator(name, [scalar, special_values(dtype)], device)


@for_dtypes(INTEGERS)
def test_python_integers_must_fit_in_arithmetic(device, dtype):
    values, limits = special_values(dtype), np.iinfo(dtype)
    x = place(values, device)
    for scalar in (limits.min, limits.max):
        check(x + scalar, values + scalar, f"x + {scalar}")
    for scalar in (limits.min - 1, limits.max + 1):
        with pytest.raises(OverflowError, match=dtype.name):
            x + scalar
        with pytest.raises(OverflowError, match=dtype.name):
            x[0] = scalar
        check(x / scalar, expect("divide", values, float(scalar)), f"x / {scalar}")


def test_huge_python_integers_combine_with_floats(device):
    values = sample(35, np.float64)
    check(place(values, device) * 10**30, values * 10**30)


@pytest.mark.parametrize("name", SYMBOLS)
def test_python_operators(device, name):
    a, b = (abs(small_integers(35, np.int32, seed)) + 1 for seed in range(2))
    x, y, symbol = place(a, device), place(b, device), SYMBOLS[name]
    check(symbol(x, y), expect(name, a, b), "two tensors")
    check(symbol(x, 2), expect(name, a, 2), "scalar on the right")
    check(symbol(2, y), expect(name, 2, b), "scalar on the left")
    check(symbol(np.int64(2), y), expect(name, np.int64(2), b), "NumPy scalar on the left")


def test_unary_python_operators(device):
    values = sample(35, np.int16)
    for symbol in (operator.neg, operator.pos, operator.invert, abs):
        check(symbol(place(values, device)), symbol(values), symbol.__name__)


def castable(values, target):
    """Drops the floats that no integer of the target type stands for."""
    if kind(values.dtype) not in "fc" or kind(target) not in "iu":
        return values
    with np.errstate(invalid="ignore"):
        whole, limits = np.trunc(widen(values).real), np.iinfo(target)
        return values[(whole >= limits.min) & (whole <= limits.max)]


@for_dtypes()
def test_every_cast(device, dtype):
    values = np.concatenate([special_values(dtype), sample(600, dtype)])
    for target in ALL:
        source = castable(values, target)
        for layout in ("contiguous", "stepped"):
            result = tc.astype(place(source, device, layout), target)
            check(result, convert(source, target), f"{dtype} to {target} {layout}", inputs=[source])


@for_dtypes(HALVES)
def test_casts_to_and_from_half_types_round_to_even(device, dtype):
    every = np.arange(2**16, dtype=np.uint16).view(dtype)
    widened = convert(every, np.dtype(np.float32))
    check(tc.astype(place(every, device), tc.float32), widened, "widening")
    finite = widened[: np.argmax(np.isinf(widened))]
    ties = finite[:-1] + np.diff(finite) / 2
    near = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), -ties])
    check(tc.astype(place(near, device), dtype), convert(near, dtype), "narrowing", inputs=[near])


def test_float64_is_rounded_to_float16_only_once(device):
    values = np.array([1 + 2.0**-11 + 2.0**-40, 1 + 3 * 2.0**-11 - 2.0**-40, 65519.999999999])
    check(tc.astype(place(values, device), tc.float16), values.astype(np.float16))


def test_floats_beyond_an_integer_type_cast_alike_on_all_devices(gpu):
    for source in FLOATS:
        values = special_values(source)
        for target in INTEGERS:
            on_host = tc.astype(place(values, "cpu"), target).numpy()
            result = tc.astype(place(values, gpu), target)
            check(result, on_host, f"{source} to {target}", inputs=[values])


def test_astype_copies_unless_told_not_to(device):
    x = tc.zeros(3, dtype=tc.float32, device=device)
    assert tc.astype(x, tc.float32, copy=False) is x
    x.astype(tc.float32)[...] = 1
    check(x, np.zeros(3, np.float32))


@for_dtypes(INTEGERS)
def test_division_by_a_power_of_two_rounds_down(device, dtype):
    values = special_values(dtype)
    x = place(values, device)
    for divisor in (2, 8, 64) if dtype.kind == "u" else (2, 8, 64, -2, -64):
        check(x // divisor, values // divisor, f"// {divisor}")
        check(x % divisor, values % divisor, f"% {divisor}")
