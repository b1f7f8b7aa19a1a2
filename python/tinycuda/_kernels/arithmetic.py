"""NumPy's rules for numbers: which dtype an operation computes in, and which it gives."""

import contextlib
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tinycuda._kernels import ir, scalars
from tinycuda._kernels.typesystem import (
    BOOL,
    FLOAT,
    FLOAT32,
    INT,
    INT8,
    INT64,
    UINT64,
    Array,
    Number,
    Refusal,
    number_type,
    promote,
)

TRUE, FALSE = ir.Constant(BOOL, True), ir.Constant(BOOL, False)

# For each operator, the kinds of dtype that it has a scalar function for, and Python's own.
_OPERATORS: dict[str, tuple[str, Callable[..., Any]]] = {
    "add": ("biufc", operator.add),
    "subtract": ("iufc", operator.sub),
    "multiply": ("biufc", operator.mul),
    "divide": ("fc", operator.truediv),
    "floor_divide": ("iuf", operator.floordiv),
    "remainder": ("iuf", operator.mod),
    "pow": ("iufc", operator.pow),
    "negative": ("iufc", operator.neg),
    "positive": ("iufc", operator.pos),
    "abs": ("biufc", abs),
    "maximum": ("biuf", np.maximum),
    "minimum": ("biuf", np.minimum),
    "bitwise_and": ("biu", operator.and_),
    "bitwise_or": ("biu", operator.or_),
    "bitwise_xor": ("biu", operator.xor),
    "bitwise_invert": ("biu", operator.invert),
    "bitwise_left_shift": ("iu", operator.lshift),
    "bitwise_right_shift": ("iu", operator.rshift),
}


def type_of(value: ir.Value) -> Number:
    if not isinstance(value.type, Number):
        raise Refusal(f"expected a number, but got {value.type}")
    return value.type


def as_number(value: ir.Value) -> ir.Value:
    """A 0-d tensor stands for its element."""
    if isinstance(value, ir.Local) and isinstance(value.type, Array) and value.type.ndim == 0:
        return ir.Load(value.type.element, value, ())
    type_of(value)
    return value


def cast(value: ir.Value, to: Number) -> ir.Value:
    source = type_of(value)
    if source.kind == "c" and to.kind not in "bc":
        raise Refusal(f"cannot convert {source} to {to}; take .real or abs()")
    if not isinstance(value, ir.Constant):
        return value if source == to else ir.Cast(to, value)
    if source == to and to != INT:
        return value
    try:
        with np.errstate(all="ignore"):
            if not source.weak:
                converted = scalars.caster(source, to)(value.value)
            elif to.kind in "iu":
                converted = to.dtype.type(int(value.value))
            else:
                converted = to.dtype.type(float(value.value) if to.kind == "f" else value.value)
    except (OverflowError, ValueError):
        raise Refusal(f"{value.value} is out of bounds for {to.dtype}") from None
    return ir.Constant(to, converted.item() if to.weak else converted)


def truth(value: ir.Value) -> ir.Value:
    return cast(value, Number(BOOL.dtype, type_of(value).weak))


def _apply(name: str, dtype: Number, result: Number, *operands: ir.Value) -> ir.Value:
    """Half types compute in float32, and round once."""
    converted = tuple(cast(operand, dtype) for operand in operands)
    if dtype.is_half and name != "nextafter":
        wide = _apply(name, FLOAT32, FLOAT32 if result.is_half else result, *converted)
        return cast(wide, result)
    return ir.Operation(result, name, dtype, converted)


def _folded(name: str, operands: tuple[ir.Value, ...]) -> ir.Value | None:
    """Literals combine as in Python, so that 2**64 - 1 and 10**-3 mean what they say."""
    values = [x.value for x in operands if isinstance(x, ir.Constant) and x.type in (INT, FLOAT)]
    if len(values) == len(operands):
        with contextlib.suppress(ArithmeticError, TypeError, ValueError):
            value = _OPERATORS[name][1](*values)
            value = value.item() if isinstance(value, np.generic) else value
            if isinstance(value, int | float) and (type_ := number_type(type(value))):
                return ir.Constant(type_, value)
    return None


def operate(name: str, *operands: ir.Value) -> ir.Value:
    if folded := _folded(name, operands):
        return folded
    kinds, _ = _OPERATORS[name]
    dtype = promote(*map(type_of, operands))
    if dtype == BOOL and name not in ("bitwise_and", "bitwise_or", "bitwise_xor"):
        dtype = INT
    if name == "divide" and dtype.kind in "biu":
        dtype = Number(FLOAT.dtype, dtype.weak)
    if dtype.kind == "b" and "b" not in kinds and name not in ("subtract", "negative", "positive"):
        dtype = INT8
    if dtype.kind not in kinds:
        given = " and ".join(str(operand.type) for operand in operands)
        raise Refusal(f"{name} is not supported for {given}; convert with int() or a dtype first")
    if name == "pow" and isinstance(operands[1], ir.Constant):
        if operands[1].value == 2:
            return _apply("square", dtype, dtype, operands[0])
        if operands[1].value == 0.5:
            return _apply("sqrt", dtype, dtype, operands[0])
    return _apply(name, dtype, dtype.part if name == "abs" else dtype, *operands)


def _exact_type(value: ir.Value, other: Number) -> Number:
    """A type for an integer that is to be compared, in which it cannot wrap around."""
    if value.type != INT:
        return type_of(value)
    if not isinstance(value, ir.Constant):
        return INT64
    return next((t for t in (other, INT64) if t.holds(value.value)), UINT64)


def compare(name: str, left: ir.Value, right: ir.Value, keep: Callable[..., Any]) -> ir.Value:
    """`keep` turns a value into two: one that computes it, and one that repeats it."""
    a, b = type_of(left), type_of(right)
    dtype = promote(a, b)
    result = Number(BOOL.dtype, dtype.weak)
    if dtype.kind == "c" and name not in ("equal", "not_equal"):
        raise Refusal("complex numbers have no order; compare .real or abs()")
    if a.kind in "iu" and b.kind in "iu":
        a, b = _exact_type(left, b), _exact_type(right, a)
        dtype = promote(Number(a.dtype), Number(b.dtype))
        if dtype.kind == "f":
            # No integer holds both, but float64 is wrong only where it finds them equal.
            (left, left_again), (right, right_again) = keep(cast(left, a)), keep(cast(right, b))
            return ir.Choice(
                result,
                _apply("equal", dtype, result, left, right),
                _apply(name, UINT64, result, left_again, right_again),
                _apply(name, dtype, result, left_again, right_again),
            )
    return _apply(name, dtype, result, left, right)


def real_function(name: str, *operands: ir.Value) -> ir.Value:
    """One of `math`. Floats keep their dtype, and integers become float64."""
    dtype = promote(*map(type_of, operands))
    if dtype.kind == "c":
        raise Refusal(f"expected a real number, but got {dtype}")
    if dtype.kind != "f":
        if name in ("ceil", "floor", "round", "trunc"):
            return operands[0]
        dtype = Number(FLOAT.dtype, dtype.weak)
    is_test = name in ("isfinite", "isinf", "isnan")
    return _apply(name, dtype, Number(BOOL.dtype, dtype.weak) if is_test else dtype, *operands)


def complex_of(re: ir.Value, im: ir.Value) -> ir.Value:
    parts = promote(type_of(re), type_of(im))
    if parts.kind == "c":
        raise Refusal(f"expected a real number, but got {parts}")
    dtype = promote(parts, Number(np.dtype(complex), weak=True))
    return _apply("complex", dtype.part, dtype, re, im)


def as_index(value: ir.Value) -> ir.Value:
    dtype = type_of(value)
    if dtype.kind not in "iu":
        raise Refusal(f"expected an integer, but got {dtype}; convert it with int()")
    if dtype == UINT64:  # a huge one must not come to count from the end
        value = operate("minimum", value, ir.Constant(INT, 2**63 - 1))
    return cast(value, INT)
