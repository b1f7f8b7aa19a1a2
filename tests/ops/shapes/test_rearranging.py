"""Rolls, tiles, grids, triangles, memory orders and views as another dtype."""

import itertools

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL, ONE_OF_EACH_SIZE, for_dtypes, named
from support.inputs import LAYOUTS, embed, place, sample

# Each takes a namespace and an array of shape (3, 4, 5).
CALLS = {
    "roll": lambda xp, x: xp.roll(x, 7),
    "roll an axis": lambda xp, x: xp.roll(x, -9, axis=1),
    "roll axes": lambda xp, x: xp.roll(x, (1, -2, 4), (0, -1, 1)),
    "roll an axis twice": lambda xp, x: xp.roll(x, [1, 2], 2),
    "roll axes alike": lambda xp, x: xp.roll(x, 2, (0, 2)),
    "roll 0-d": lambda xp, x: xp.roll(x[0, 0, 0, ...], 1),
    "roll nothing": lambda xp, x: xp.roll(x[:, :0], (1, 1), (0, 1)),
    "tile": lambda xp, x: xp.tile(x, 2),
    "tile new axes": lambda xp, x: xp.tile(x, (2, 1, 3, 1, 2)),
    "tile never": lambda xp, x: xp.tile(x, (0, 2)),
    "tile 0-d": lambda xp, x: xp.tile(x[0, 0, 0, ...], ()),
    "tile 16 axes": lambda xp, x: xp.tile(x, (2, 1, 1, 1) * 4),
    "tril": lambda xp, x: xp.tril(x),
    "tril below": lambda xp, x: xp.tril(x, -2),
    "tril beyond": lambda xp, x: xp.tril(x, k=-9),
    "triu": lambda xp, x: xp.triu(x, 1),
    "triu beyond": lambda xp, x: xp.triu(x, k=9),
    "triu of a vector": lambda xp, x: xp.triu(x[0, 0]),
    "unstack": lambda xp, x: xp.unstack(x, axis=-2)[3],
    "swapaxes": lambda xp, x: xp.swapaxes(x, 0, -1).swapaxes(1, 1),
    "transpose": lambda xp, x: xp.transpose(xp.transpose(x), (1, 0, 2)),
    "flipud": lambda xp, x: xp.flipud(x),
    "fliplr": lambda xp, x: xp.fliplr(x),
    "count_nonzero": lambda xp, x: xp.count_nonzero(xp.tril(x), (0, 2), keepdims=True),
    "equals None": lambda xp, x: x == None,  # noqa: E711
    "differs from None": lambda xp, x: x != None,  # noqa: E711
}


@pytest.mark.parametrize("name", CALLS)
def test_every_dtype_and_layout(device, name):
    cases = [(dtype, "contiguous") for dtype in ALL] + [("int16", layout) for layout in LAYOUTS]
    for dtype, layout in cases:
        values = sample((3, 4, 5), dtype)
        with tc.fusion.mode("off"):
            result = CALLS[name](tc, place(values, device, layout))
        check(result, CALLS[name](np, values), f"{dtype} {layout}", device=device)


def test_results_are_views_or_copies_as_in_numpy(device):
    calls = [
        lambda xp, x: xp.roll(x, 0),
        lambda xp, x: xp.roll(x, 3, 0),
        lambda xp, x: xp.tile(x, 1),
        lambda xp, x: xp.tril(x, 5),
        lambda xp, x: xp.copy(x),
        lambda xp, x: xp.ravel(x),
        lambda xp, x: xp.unstack(x)[1],
        lambda xp, x: xp.meshgrid(x[0])[0],
        lambda xp, x: xp.meshgrid(x[0], x[1], copy=False, sparse=True)[1],
        lambda xp, x: x.view(),
        lambda xp, x: x.swapaxes(0, 1),
    ]
    for number, call in enumerate(calls):
        values = sample((3, 3), np.int32)
        x = place(values, device)
        call(tc, x)[...] = call(np, values)[...] = 7
        check(x, values, f"call {number}")


def test_a_triangle_hides_nan_and_takes_any_diagonal(device):
    values = np.full((3, 3), np.nan)
    x = place(values, device)
    check(tc.triu(x), np.triu(values))
    check(tc.tril(x, 2**70), values)
    check(tc.triu(x, -(2**70)), values)


@pytest.mark.parametrize("indexing", ["xy", "ij"])
def test_meshgrid(device, indexing):
    vectors = [sample(2, np.float32), sample((2, 2), np.int8), sample(3, np.complex64)]
    for count, sparse in itertools.product(range(4), [False, True]):
        options = {"indexing": indexing, "sparse": sparse}
        grids = tc.meshgrid(*(place(v, device) for v in vectors[:count]), **options)
        assert isinstance(grids, tuple)
        for grid, expected in zip(grids, np.meshgrid(*vectors[:count], **options), strict=True):
            check(grid, expected, f"{count} {sparse}", device=device)


def test_lists_and_host_scalars_go_where_the_tensors_are(device):
    x = tc.ones(2, device=device)
    results = [*tc.meshgrid([1, 2], x, tc.asarray(3)), *tc.broadcast_arrays(tc.asarray(1), x)]
    results += [tc.outer(tc.asarray(2), x), tc.diff(x, prepend=0), tc.add.outer([1, 2], x)]
    assert {result.device for result in results} == {x.device}


def test_shape_ndim_and_size(device):
    for x in (tc.ones((2, 3), device=device), [[1, 2, 3]] * 2, np.ones((2, 3))):
        assert (tc.shape(x), tc.ndim(x), tc.size(x), tc.size(x, -1)) == ((2, 3), 2, 6, 3)
    assert (tc.shape(1.5), tc.ndim(1.5), tc.size(1.5)) == ((), 0, 1)
    assert tc.broadcast_shapes((3, 1), [1, 1, 0], 1) == (1, 3, 0)
    assert tc.broadcast_shapes() == ()


@pytest.mark.parametrize("order", "CFAK")
def test_orders(device, order):
    views = [
        lambda x: x,
        lambda x: x.transpose(1, 2, 0),
        lambda x: x.T[::-1],
        lambda x: x[:1].T,
        lambda x: x[:, 0, :1],
    ]
    for layout, (number, further) in itertools.product(LAYOUTS, enumerate(views)):
        buffer, view = embed(sample((2, 3, 4), np.int16), layout)
        values, x = further(view(buffer)), further(view(place(buffer, device)))
        label = f"{layout} view {number}"
        check(tc.ravel(x, order), values.ravel(order), label)
        check(x.flatten(order), values.flatten(order), label)
        copy = x.copy(order)
        check(copy, values, label)
        check(copy.ravel("K"), values.copy(order).ravel("K"), label)
        if order != "K":
            check(x.reshape(-1, 2, order=order), values.reshape(-1, 2, order=order), label)


@pytest.mark.parametrize("layout", ["contiguous", "misaligned", "pitched"])
def test_a_view_as_another_dtype_shares_the_bytes(device, layout):
    for old, new in itertools.product(ONE_OF_EACH_SIZE, named("uint8", "int16", "uint32", "int64")):
        if layout == "misaligned" and new.itemsize > old.itemsize:
            continue
        values = sample((3, 16), old)
        x = place(values, device, layout)
        bits = x.view(new)
        check(bits, values.view(new), f"{old} as {new}", device=device)
        bits[1] = values.view(new)[1] = 1
        check(x, values, f"{old} written as {new}")


@for_dtypes(named("bfloat16", "float32", "float64"))
def test_a_view_of_the_same_size_takes_any_layout(device, dtype):
    values, bits = sample((3, 4), dtype), f"u{dtype.itemsize}"
    for layout in LAYOUTS:
        check(place(values, device, layout).view(bits), values.view(bits), layout)
    check(place(values.view(bits), device)[0, 0].view(dtype.name), values[0, 0])


def test_a_view_as_another_dtype_sees_pending_work_in_order(device):
    def negate_by_bits(x):
        y = x * 2
        bits = y.view(np.uint32)
        bits ^= 1 << 31
        return y + 1, (x * 3).view(np.int32) >> 1, (x + 1).view(np.complex64) + 1

    values = sample((50, 64), np.float32)
    with tc.fusion.mode("blocking"):
        results = negate_by_bits(place(values, device))
        for result, expected in zip(results, negate_by_bits(values), strict=True):
            check(result, expected)


def test_a_view_refuses_misaligned_elements(device):
    x = tc.zeros((4, 9), tc.uint8, device=device)
    for part in (x[0, 1:5], x[:, :4], tc.asarray(np.zeros(9, np.uint8)[1:])):
        with pytest.raises(ValueError, match="misaligned"):
            part.view(tc.int32)
        assert not part.copy().view(tc.int32).any()


def test_a_roll_of_many_axes_does_not_copy_each_corner(device):
    values, axes = sample((3,) + (2,) * 15, np.int16), tuple(range(16))
    x = place(values, device)
    before = tc.stats()["operators"]
    rolled = tc.roll(x, 1, axes)
    assert tc.stats()["operators"] - before <= 64
    for axis in axes:
        values = np.roll(values, 1, axis)
    check(rolled, values, device=device)


@pytest.mark.parametrize("axis", [0, 1, 7, 15])
def test_repeat_takes_sixteen_dimensions(device, axis):
    values = sample((2, 3) + (1,) * 13 + (2,), np.int16)
    check(tc.repeat(place(values, device), 2, axis), np.repeat(values, 2, axis), device=device)
