"""Elementwise operators over shapes, strides, alignments and broadcasts."""

import itertools

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL, ONE_OF_EACH_SIZE, convert, for_dtypes
from support.elementwise import ARITY, accepts, check_operator, expect, within_domain
from support.inputs import LAYOUTS, place, sample

SHAPES = [(0,), (3, 0, 2), (), (1,), (1031,), (37, 41), (301, 3), (5, 1, 64), (2, 3, 2, 3, 2, 3)]
BROADCASTS = [
    ((37, 64), (64,)),
    ((37, 64), (37, 1)),
    ((37, 41), (41,)),
    ((37, 1), (1, 48)),
    ((700, 3), (3,)),
    ((700, 3), (700, 1)),
    ((3, 5, 8, 16), (5, 1, 1)),
    ((2, 1, 3, 1, 2, 1), (3, 1, 2, 1, 16)),
    ((1031,), ()),
    ((1031,), (1,)),
    ((0, 4), (1, 4)),
    ((3, 1), (0,)),
]


@pytest.mark.parametrize("name", ARITY)
def test_every_operator_in_every_layout(device, name):
    arity = ARITY[name]
    dtypes = itertools.cycle([dtype for dtype in ALL if accepts(name, *[dtype] * arity)])
    cases = [([(19, 23)] * arity, layout) for layout in LAYOUTS]
    cases += [([shape] * arity, "contiguous") for shape in [(0, 3), ()]]
    cases += [([(19, 32), (32,), (19, 1)][:arity], "contiguous")] * 3
    for (shapes, layout), dtype in zip(cases, dtypes, strict=False):
        args = [sample(shape, dtype, seed) for seed, shape in enumerate(shapes)]
        check_operator(name, within_domain(name, args), device, [layout] * arity)


@for_dtypes()
def test_every_dtype_in_every_layout(device, dtype):
    for shape in SHAPES:
        args = [sample(shape, dtype, seed) for seed in range(2)]
        expected = expect("add", *args)
        for layout in LAYOUTS:
            check_operator("add", args, device, [layout, "contiguous"], expected=expected)


@for_dtypes(ONE_OF_EACH_SIZE)
def test_every_pair_of_layouts(device, dtype):
    args = [sample((3, 17, 32), dtype, seed) for seed in range(2)]
    for layouts in itertools.product(LAYOUTS, repeat=2):
        check_operator("subtract", args, device, layouts)


@for_dtypes(ONE_OF_EACH_SIZE)
def test_lengths_around_a_pack_and_a_block(device, dtype):
    pack = 16 // dtype.itemsize
    edges = [pack, 2 * pack, 32 * pack, 256 * pack, 512 * pack, 1024 * pack, 5 * 512 * pack]
    for length in sorted({edge + step for edge in edges for step in (-1, 0, 1)}):
        a, b, mask = sample(length, dtype), sample(length, dtype, 1), sample(length, bool)
        check_operator("negative", [a], device)
        check_operator("subtract", [a, b], device)
        check_operator("subtract", [a, b], device, ["misaligned", "reversed"])
        check_operator("less", [a, b], device)
        check_operator("where", [mask, a, b], device)


@for_dtypes(ONE_OF_EACH_SIZE)
def test_every_offset_within_a_pack(device, dtype):
    values = sample(700, dtype)
    x = place(values, device)
    for first, second in itertools.product(range(16 // dtype.itemsize + 1), (0, 1, 4)):
        left, right = slice(first, first + 640), slice(second, second + 640)
        check(x[left] - x[right], values[left] - values[right], f"offsets {first} and {second}")


@for_dtypes(ONE_OF_EACH_SIZE)
def test_broadcasting(device, dtype):
    for shapes, layout in itertools.product(BROADCASTS, ["contiguous", "misaligned", "fortran"]):
        a, b = (sample(shape, dtype, seed) for seed, shape in enumerate(shapes))
        check_operator("subtract", [a, b], device, [layout, "contiguous"])
        check_operator("less", [b, a], device, [layout, "contiguous"])
        check_operator("where", [sample(b.shape, bool), a, b], device, [layout] * 3)


@for_dtypes(ONE_OF_EACH_SIZE)
def test_operands_that_are_already_broadcast(device, dtype):
    for shape in [(), (48,), (21, 1)]:
        values = sample(shape, dtype)
        x = tc.broadcast_to(place(values, device), (21, 48))
        check(-x, -np.broadcast_to(values, (21, 48)), f"negative of {shape}")
        check(x + x, np.broadcast_to(values + values, (21, 48)), f"add of {shape}")


def test_sixteen_dimensions(device):
    a, b = (sample((2,) * 16, np.int16, seed) for seed in range(2))
    check_operator("subtract", [a, b], device, ["fortran", "contiguous"])
    check_operator("subtract", [a, sample((2, 1) * 8, np.int16)], device, ["reversed", "padded"])


def test_millions_of_elements(device):
    a, b = (sample((1201, 1003), np.float32, seed) for seed in range(2))
    for layouts in [["contiguous"] * 2, ["padded", "reversed"], ["transposed", "contiguous"]]:
        check_operator("subtract", [a, b], device, layouts)
    check_operator("multiply", [a, b[0]], device)


def test_more_rows_than_a_grid_has(device):
    """The second and third dimensions of a CUDA grid end at 65535."""
    values = sample((70_001, 2, 3), np.int8)
    check_operator("add", [values, values[0]], device, ["padded", "contiguous"])
    check(tc.ascontiguousarray(place(values, device, "transposed")), values, "transposed copy")


@for_dtypes(ONE_OF_EACH_SIZE)
def test_transposed_copies_around_a_tile(device, dtype):
    extents = [1, 3, 63, 64, 65, 130]
    shapes = [*itertools.product(extents, repeat=2), (3, 64, 128), (3, 65, 70), (2, 3, 33, 67)]
    for shape in shapes:
        values = sample(shape, dtype)
        copy = tc.ascontiguousarray(place(values, device, "transposed"))
        assert copy.strides[-1] == dtype.itemsize or shape[-1] == 1
        check(copy, values, f"copy of transposed {shape}")


@for_dtypes(ONE_OF_EACH_SIZE)
def test_copies_in_every_order_of_axes(device, dtype):
    values = sample((5, 66, 71), dtype)
    for layout in ["contiguous", "padded", "reversed"]:
        x = place(values, device, layout)
        for axes in itertools.permutations(range(3)):
            copy = tc.ascontiguousarray(tc.permute_dims(x, axes))
            check(copy, values.transpose(axes), f"{layout} {axes}")
    target = tc.empty((5, 71, 66), dtype=tc.complex128, device=device)
    target[...] = x.mT
    check(target, convert(values.mT, target.dtype), "transposed copy with a cast")


def test_results_keep_the_memory_order_of_their_operands(device):
    values = sample((4, 5, 6), np.float32)
    x = place(values, device)
    for axes in itertools.permutations(range(3)):
        view, model = tc.permute_dims(x, axes), values.transpose(axes)
        assert (view * 2).strides == (model * 2).strides
        assert tc.astype(view, tc.float64).strides == model.astype(np.float64).strides
