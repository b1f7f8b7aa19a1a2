"""Matrix products. Most operands are small integers, so that results are exact in any order."""

import itertools

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL, INEXACT, INTEGERS, for_dtypes, named
from support.inputs import LAYOUTS, embed, place, sample, small_integers
from support.reductions import check_matmul, expect_matmul
from tinycuda import _core

ONE_OF_EACH_PATH = named("int32", "float16", "float32", "complex128")


def operands(left, right, dtype):
    return small_integers(left, dtype), small_integers(right, dtype, 1)


@for_dtypes()
def test_sizes(device, dtype):
    sizes = [(1, 1, 1), (1, 17, 1), (5, 1, 7), (1, 33, 9), (9, 33, 1), (3, 5, 7), (16, 16, 16)]
    sizes += [(64, 64, 64), (65, 31, 33), (130, 257, 67), (40, 1001, 33), (20, 1030, 21)]
    for m, k, n in sizes:
        check_matmul(*operands((m, k), (k, n), dtype), device)


@for_dtypes(ONE_OF_EACH_PATH)
def test_every_pair_of_layouts(device, dtype):
    a, b = operands((24, 40), (40, 16), dtype)
    for layouts in itertools.product([name for name in LAYOUTS if name != "fortran"], repeat=2):
        check_matmul(a, b, device, layouts)


@for_dtypes(ONE_OF_EACH_PATH)
def test_one_shape_at_every_alignment(device, dtype):
    """A plan that was chosen for aligned operands must not serve misaligned ones."""
    a, b = operands((64, 96), (64, 96), dtype)
    x, y = place(a, device), place(b, device)
    for first, second in [(0, 0), (8, 8), (4, 0), (0, 2), (1, 0), (0, 1), (3, 3), (0, 0)]:
        left, right = np.s_[:, first : first + 64], np.s_[:, second : second + 64]
        check(x[left] @ y[right], expect_matmul(a[left], b[right]), f"offsets {first}, {second}")


@for_dtypes(ONE_OF_EACH_PATH)
def test_vectors_and_batches(device, dtype):
    shapes = [
        ((7,), (7,)),
        ((7,), (7, 5)),
        ((5, 7), (7,)),
        ((7,), (3, 7, 5)),
        ((3, 5, 7), (7,)),
        ((3, 5, 7), (3, 7, 9)),
        ((3, 8, 16), (3, 16, 8)),
        ((3, 5, 7), (7, 9)),
        ((5, 7), (3, 7, 9)),
        ((1, 5, 7), (3, 7, 9)),
        ((4, 1, 7), (4, 7, 1)),
        ((2, 3, 5, 7), (2, 3, 7, 4)),
        ((2, 1, 5, 7), (3, 7, 4)),
        ((2, 1, 3, 1, 2, 3), (2, 1, 2, 3, 2)),
    ]
    for left, right in shapes:
        for layout in ["contiguous", "transposed", "padded", "reversed", "fortran"]:
            check_matmul(*operands(left, right, dtype), device, [layout, layout])


@for_dtypes(ONE_OF_EACH_PATH)
def test_operands_with_zero_strides(device, dtype):
    b = small_integers((2, 6, 6), dtype, 1)
    y = place(b, device)
    for shape in [(), (6,), (6, 1), (6, 6)]:
        values = small_integers(shape, dtype, 2)
        a = np.broadcast_to(values, b.shape)
        x = tc.broadcast_to(place(values, device), b.shape)
        check(x @ y, expect_matmul(a, b), f"broadcast {shape} on the left")
        check(y @ x, expect_matmul(b, a), f"broadcast {shape} on the right")


@for_dtypes(named("int32", "float32"))
def test_more_batches_or_rows_than_a_grid_has(device, dtype):
    check_matmul(*operands((70_001, 2, 3), (70_001, 3, 2), dtype), device)
    check_matmul(*operands((1_100_000, 2), (2, 2), dtype), device)
    check_matmul(*operands((2, 2), (2, 1_100_000), dtype), device)


@for_dtypes(ONE_OF_EACH_PATH)
def test_empty_operands(device, dtype):
    shapes = [((3, 0), (0, 4)), ((0,), (0,)), ((2, 3, 0), (0, 4)), ((0, 3), (3, 4))]
    for left, right in [*shapes, ((3, 4), (4, 0)), ((0, 3, 4), (4, 5))]:
        check_matmul(*operands(left, right, dtype), device)


@for_dtypes(INEXACT)
def test_full_precision(device, dtype):
    """Catches TF32, and partial sums that are kept in a half type."""
    for m, k, n in [(64, 256, 64), (8, 4096, 8)]:
        check_matmul(sample((m, k), dtype), sample((k, n), dtype, 1), device, exact=False)


@for_dtypes(INTEGERS)
def test_integers_wrap(device, dtype):
    check_matmul(sample((19, 70), dtype), sample((70, 21), dtype, 1), device)


def test_a_bool_product_does_not_count(device):
    check_matmul(np.ones((3, 256), bool), np.ones((256, 3), bool), device)


def test_nan_and_infinity_reach_only_their_rows(device):
    a, b = small_integers((9, 8), np.float32), np.ones((8, 5), np.float32)
    a[1, 2], a[4, 7] = np.nan, np.inf
    with np.errstate(invalid="ignore"):
        check_matmul(a, b, device)


def test_mixed_dtypes(device):
    for left, right in itertools.product(ALL, named("int8", "uint64", "float16", "complex64")):
        check_matmul(small_integers((4, 5), left), small_integers((5, 3), right, 1), device)


@for_dtypes(ONE_OF_EACH_PATH)
def test_out(device, dtype):
    shapes = [((8, 5), (5, 16)), ((3, 4, 5), (5, 6)), ((4, 5), (5,)), ((4, 0), (0, 3))]
    for (left, right), layout in itertools.product(shapes, LAYOUTS):
        a, b = operands(left, right, dtype)
        buffer, view = embed(np.full_like(a @ b, 99), layout)
        base = place(buffer, device)
        out = view(base)
        assert tc.matmul(place(a, device), place(b, device), out=out) is out
        expected = expect_matmul(a, b)
        view(buffer)[...] = expected.values
        expected.values = buffer
        check(base, expected, f"{left} @ {right} into {layout}")


@for_dtypes(named("int32", "float32"))
def test_out_may_be_an_operand_or_of_a_wider_dtype(device, dtype):
    a, b = operands((200, 200), (200, 200), dtype)
    x, y, expected = place(a, device), place(b, device), expect_matmul(a, b)
    check(tc.matmul(x, y, out=y), expected, "out is the right operand")
    alias = x
    x @= place(b, device)
    check(alias, expected, "@=")
    wide = tc.empty((200, 200), dtype=tc.float64, device=device)
    expected.dtype = wide.dtype
    check(tc.matmul(place(a, device), place(b, device), out=wide), expected, "float64 out")


def test_more_shapes_than_any_cache_of_plans_holds(device):
    a, b = operands((20, 9), (9, 15), np.float16)
    x, y = place(a, device), place(b, device)
    for m, n in [*itertools.product(range(1, 21), range(1, 16)), (1, 1), (2, 3)]:
        check(x[:m] @ y[:, :n], expect_matmul(a[:m], b[:, :n]), f"m={m} n={n}")


@pytest.mark.parametrize("layout", ["transposed", "pitched"])
def test_operands_that_blas_can_take_are_not_copied(device, layout):
    a, b = operands((64, 32), (32, 48), np.float32)
    x, y = place(a, device, layout), place(b, device, layout)

    def launches(left, right):
        tc._core._synchronize(device)
        before = tc.stats()["launches"]
        product = left @ right
        tc._core._synchronize(device)
        count = tc.stats()["launches"] - before
        check(product, expect_matmul(a, b))
        return count

    assert launches(x, y) == launches(place(a, device), place(b, device))


def test_all_pairs_of_two_batches_need_no_copy_for_each_pair(device):
    a, b = operands((64, 1, 1, 8192), (1, 64, 8192, 1), np.dtype(np.float32))
    x, y = place(a, device), place(b, device)
    _core._set_memory_limit(device, _core._memory_stats(device)["live_bytes"] + 2**26)
    try:
        check(x @ y, a @ b)
    finally:
        _core._set_memory_limit(device, None)
