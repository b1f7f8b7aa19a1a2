"""out=, in-place operators, and writes that overlap their inputs."""

import itertools
import operator

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL, BFLOAT16, ONE_OF_EACH_SIZE, convert, for_dtypes, named
from support.elementwise import ARITY, FUNCTIONS, accepts, expect, within_domain
from support.inputs import LAYOUTS, embed, namespace, place, sample, small_integers

IN_PLACE = ["iadd", "isub", "imul", "itruediv", "ifloordiv", "imod", "ipow"]
IN_PLACE += ["iand", "ior", "ixor", "ilshift", "irshift"]


@pytest.mark.parametrize("name", ARITY)
def test_every_operator_takes_out(device, name):
    dtype = np.float32 if accepts(name, *[np.float32] * ARITY[name]) else np.int32
    args = within_domain(name, [sample((5, 9), dtype, seed) for seed in range(ARITY[name])])
    expected = expect(name, *args)
    out = place(sample((5, 9), expected.dtype), device, "transposed")
    assert FUNCTIONS[name](*(place(arg, device) for arg in args), out=out) is out
    check(out, expected, name, inputs=args)


@for_dtypes(ONE_OF_EACH_SIZE)
def test_writes_stay_inside_their_target(device, dtype):
    for shape, layout in itertools.product([(), (1031,), (67, 65), (2, 3, 2, 3, 5)], LAYOUTS):
        a, b = sample(shape, dtype), sample(shape, dtype, 1)
        buffer, view = embed(np.zeros(shape, dtype), layout)
        base = place(buffer, device)
        tc.subtract(place(a, device), place(b, device), out=view(base))
        view(buffer)[...] = a - b
        check(base, buffer, f"out= {shape} {layout}")
        view(base)[...] = place(a, device, "transposed")
        view(buffer)[...] = a
        check(base, buffer, f"copy {shape} {layout}")
        view(base)[...] = view(buffer)[...] = 5
        check(base, buffer, f"fill {shape} {layout}")


def test_inputs_broadcast_to_out(device):
    row, out = sample(8, np.float32), tc.empty((3, 8), dtype=tc.float32, device=device)
    tc.add(place(row, device), 1, out=out)
    check(out, np.broadcast_to(row + 1, (3, 8)))


@for_dtypes(named("bool", "int8", "uint16", "int64", "float16", "float64", "complex64"))
def test_out_takes_casts_within_a_kind_after_the_operator_has_rounded(device, dtype):
    a, b = sample(67, dtype), sample(67, dtype, 1)
    x, y = place(a, device), place(b, device)
    for target in ALL:
        out = tc.zeros(67, dtype=target, device=device)
        if np.can_cast(dtype, np.float16 if target == BFLOAT16 else target, "same_kind"):
            check(tc.add(x, y, out=out), convert(a + b, target), f"{dtype} into {target}")
        else:
            with pytest.raises(TypeError, match=f"{dtype}.*{target}|{target}.*{dtype}"):
                tc.add(x, y, out=out)


@pytest.mark.parametrize("symbol", IN_PLACE)
def test_in_place_operators_write_through_views(device, symbol):
    update = getattr(operator, symbol)
    dtype = np.float32 if symbol == "itruediv" else np.int32
    row = abs(small_integers(9, dtype, 1)) + 1
    for operand in (2, row):
        values = small_integers((6, 9), dtype)
        base = place(values, device)
        view = base[::2]
        assert update(view, place(row, device) if operand is row else operand) is view
        update(values[::2], operand)
        check(base, values, symbol)


def test_in_place_operators_compute_in_the_promoted_type(device):
    values, wide = sample(999, np.float32), sample(999, np.float64, 1)
    x = place(values, device)
    x *= place(wide, device)
    values *= wide
    check(x, values)


OVERLAPS = {
    "itself": (lambda x: x, lambda x: x),
    "its transpose": (lambda x: x, lambda x: x.mT),
    "its reverse": (lambda x: x, lambda x: x[::-1, ::-1]),
    "the row above": (lambda x: x[1:], lambda x: x[:-1]),
    "the row below": (lambda x: x[:-1], lambda x: x[1:]),
    "the column before": (lambda x: x[:, 1:], lambda x: x[:, :-1]),
    "its own first row": (lambda x: x, lambda x: x[0]),
    "its own column": (lambda x: x, lambda x: x[:, 3:4]),
    "its own element": (lambda x: x, lambda x: x[0, 0, ...]),
    "interleaved columns": (lambda x: x[:, ::2], lambda x: x[:, 1::2]),
    "another step": (lambda x: x[::2], lambda x: x[: x.shape[0] // 2]),
}


@pytest.mark.parametrize("overlap", OVERLAPS)
def test_overlapping_operands_are_read_before_the_write(device, overlap):
    target, source = OVERLAPS[overlap]
    for size in (6, 500):
        values = sample((size, size), np.int32)
        x = place(values, device)
        operator.iadd(target(x), source(x))
        operator.iadd(target(values), source(values).copy())
        check(x, values, f"+= at size {size}")
        tc.negative(source(x), out=target(x))
        target(values)[...] = -source(values)
        check(x, values, f"out= at size {size}")
        target(x)[...] = source(x)
        target(values)[...] = source(values).copy()
        check(x, values, f"assignment at size {size}")


def test_parts_of_a_complex_tensor_overlap_it(device):
    values = small_integers(3000, np.complex64)
    z = place(values, device)
    z += tc.imag(z)[::-1]
    check(z, values + values.imag[::-1])


def test_two_imports_of_one_array_overlap():
    values = sample(5000, np.int32)
    expected = values[1:] + values[:-1]
    later, earlier = tc.asarray(values[1:]), tc.asarray(values[:-1])
    later += earlier
    np.testing.assert_array_equal(values[1:], expected)


def test_a_result_is_unmoved_by_later_writes_to_its_input(device):
    def program(x):
        first = x + x * 5
        x[40:900:3] = 17
        second = x + x * 5
        x *= first
        return first, second, x, namespace(x).sum(second)

    values = sample(2000, np.int64)
    results = program(place(values, device))
    for result, expected in reversed(list(zip(results, program(values), strict=True))):
        check(result, expected)


@for_dtypes(named("float16", BFLOAT16, "float32", "float64"))
def test_chains_round_after_every_operator(device, dtype):
    a, b = sample(3000, dtype), sample(3000, dtype, 1)
    x, y = place(a, device), place(b, device)
    # Repeated, since a chain may be compiled once it is hot, and must not keep its first scalar.
    for scale in (1.0, 1 + 2.0**-23, 1 + 2.0**-52, 1 / 3, 2**0.5, 0.7):
        expected = (a * b + a) * convert(scale, dtype) - b
        check((x * y + x) * scale - y, expected, f"scale {scale!r}")


def test_a_chain_longer_than_any_queue(device):
    values = sample(300, np.int32)
    x = place(values, device)
    for step in range(400):
        x, values = x * 3 + step, values * 3 + step
    check(x, values)


@pytest.mark.parametrize("symbol", [*IN_PLACE, "imatmul"])
def test_in_place_operators_refuse_a_masked_array(device, symbol):
    x = tc.ones((2, 2), tc.int64, device=device)
    with pytest.raises(TypeError, match="MaskedArray"):
        getattr(operator, symbol)(x, np.ma.ones((2, 2), np.int64))


def test_numpys_ufuncs_return_every_out_that_they_were_given():
    whole = tc.zeros(2)
    fraction, returned = np.modf(tc.asarray([1.5, -2.25]), out=(None, whole))
    assert returned is whole
    assert (fraction.tolist(), whole.tolist()) == ([0.5, -0.25], [1, -2])


# Each changes a square matrix of positive values, in NumPy or in tinycuda.
WRITES = {
    "assignment": lambda xp, x: operator.setitem(x, slice(1, None), 0),
    "in place": lambda xp, x: operator.iadd(x.T, 1),
    "fill": lambda xp, x: x.fill(0),
    "real": lambda xp, x: setattr(x, "real", 0),
    "bytes": lambda xp, x: x.view(np.uint8).fill(0),
    "operator": lambda xp, x: xp.add(x.T, x[::-1], out=x),
    "clip": lambda xp, x: xp.clip(x.T, None, 2, out=x),
    "reduction": lambda xp, x: xp.sum(x, axis=0, out=x[1]),
    "reduce": lambda xp, x: xp.maximum.reduce(x, 1, out=x[:, 0]),
    "matmul": lambda xp, x: xp.matmul(x, x.T, out=x),
    "outer": lambda xp, x: xp.outer(x[1], x[:, 2], out=x),
    "at": lambda xp, x: xp.add.at(x, [1, 1, 0], x[0]),
}


@pytest.mark.parametrize("write", WRITES)
def test_every_write_follows_earlier_reads_and_its_own(device, write):
    for dtype in named("int32", "float32", "complex128"):
        values = convert(small_integers((40, 40), np.uint8) + 1, dtype)
        x, original = place(values, device), values.copy()
        before = x + x
        WRITES[write](tc, x)
        after = x + x
        WRITES[write](np, values)
        check(after, values + values, f"{dtype} after")
        check(before, original + original, f"{dtype} before")


@pytest.mark.parametrize("write", WRITES)
def test_every_write_refuses_read_only_memory(device, write):
    values = sample((4, 4), np.float32)
    source = values.copy()
    source.flags.writeable = False
    x = tc.asarray(source) if device == "cpu" else tc.broadcast_to(place(source, device), (4, 4))
    with pytest.raises(ValueError, match="read-only"):
        WRITES[write](tc, x)
    check(x, values)


@for_dtypes(named("float32", "float64", "int64"))
def test_a_fused_chain_keeps_every_bit_of_its_scalars(device, dtype):
    def chain(xp, x, scalar):
        return xp.maximum(scalar - x * scalar, scalar) + xp.where(x > scalar, x, scalar)

    values = sample(3000, dtype)
    floats = [1.0, 1 + 2.0**-23, 1 + 2.0**-52, 0.1 + 0.2, 1e-42]
    for scalar in [1, 2**53 + 1, -(2**63) + 1] if dtype.kind == "i" else floats:
        with tc.fusion.mode("blocking"):
            check(chain(tc, place(values, device), scalar), chain(np, values, scalar), repr(scalar))
