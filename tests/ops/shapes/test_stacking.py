"""Adding axes, joining and splitting, and grids."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import for_dtypes
from support.inputs import LAYOUTS, place, sample
from support.mirroring import mirror

JOINS = ["hstack", "vstack", "column_stack"]
SHAPES = [(), (0,), (3,), (2, 3), (2, 0), (2, 3, 4), (1, 2, 3, 4)]


@pytest.mark.parametrize("name", ["atleast_1d", "atleast_2d", "atleast_3d"])
def test_adding_axes_gives_views(device, name):
    mirror(name, device, *(sample(shape, np.int8) for shape in SHAPES))
    x = tc.zeros((), device=device)
    getattr(tc, name)(x)[...] = 4
    assert x.item() == 4
    check(getattr(tc, name)([1, 2]), getattr(np, name)([1, 2]))
    assert getattr(tc, name)() == ()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(device, layout):
    values = sample((2, 6, 4), np.float32)
    for name in JOINS:
        mirror(name, device, [values, values], layout=layout)
        mirror(name, device, values, layout=layout)
    mirror("split", device, values, 3, 1, layout=layout)


@pytest.mark.parametrize("name", JOINS)
def test_joining_each_shape(device, name):
    for shape in SHAPES:
        mirror(name, device, (sample(shape, np.int8), sample(shape, np.float16)))
    mirror(name, device, [[1, 2], np.array([3.0, 4.0])])
    mirror(name, device, [1, np.array(2.0), np.float32(3)])


@for_dtypes()
def test_joining_each_dtype(device, dtype):
    row, matrix = sample(3, dtype), sample((3, 3), dtype)
    mirror("vstack", device, [row, matrix])
    mirror("column_stack", device, [matrix, row])
    mirror("hstack", device, [row, row[:1].reshape(())])


def test_joining_into_a_dtype(device):
    parts = [np.array([1.5, 2.5]), np.array([2**40 + 1, 4])]
    mirror("hstack", device, parts, dtype=np.float32)
    mirror("vstack", device, parts, dtype=np.int64, casting="unsafe")


def test_splitting(device):
    values = sample((7, 6), np.int32)
    for cuts in (1, 2, 7, 9, 2.0, [], [2, 5], [5, 2, 99], [-2], np.array([1, 3]), np.array(3)):
        mirror("array_split", device, values, cuts)
        mirror("array_split", device, values[:0], cuts, axis=-1)
    mirror("split", device, values, (2, 3))
    x = place(values, device)
    tc.split(x, 2, axis=1)[1][...] = 0
    assert not x[:, 3:].any()


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "hstack: needs at least one", lambda x: tc.hstack([])),
        (ValueError, "vstack: shapes", lambda x: tc.vstack([x, x.T])),
        (ValueError, "hstack: shapes", lambda x: tc.hstack([x, x[:, 0]])),
        (TypeError, "vstack: expected a sequence", lambda x: tc.vstack(row for row in x)),
        (TypeError, "hstack: cannot cast", lambda x: tc.hstack([x], dtype=np.int8)),
        (ValueError, "casting", lambda x: tc.hstack([x], casting="some")),
        (ValueError, "equal sections", lambda x: tc.split(x, 2, 1)),
        (ValueError, "positive", lambda x: tc.array_split(x, 0)),
        (TypeError, "split: .*index", lambda x: tc.split(x, [0.5])),
        (np.exceptions.AxisError, "split", lambda x: tc.split(x, 1, 2)),
        (ValueError, "indices: no dimension", lambda x: tc.indices((2, -1))),
        (TypeError, "mgrid: expected slices", lambda x: tc.mgrid[3]),
        (TypeError, "ogrid: expected slices", lambda x: tc.ogrid[:2, 1:]),
        (ZeroDivisionError, "mgrid", lambda x: tc.mgrid[:2, 0:1:0]),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(tc.ones((2, 3)))


@pytest.mark.parametrize("shape", SHAPES)
def test_indices(device, shape):
    for dtype in (int, np.uint8, np.float16):
        check(tc.indices(shape, dtype, device=device), np.indices(shape, dtype), device=device)
    sparse = tc.indices(shape, sparse=True, device=device)
    for got, expected in zip(sparse, np.indices(shape, sparse=True), strict=True):
        check(got, expected, device=device)


@pytest.fixture
def default_device(device):
    before = tc.get_default_device()
    tc.set_default_device(device)
    yield device
    tc.set_default_device(before)


@pytest.mark.parametrize(
    "key",
    [
        np.s_[:5],
        np.s_[-1:1:0.3],
        np.s_[-1:1:7j],
        np.s_[2:3:1j],
        np.s_[:3,],
        np.s_[:3, 9:2:-2],
        np.s_[:0, :2],
        np.s_[0:1:0.1, -2:2:5j, 1:3],
        np.s_[0:4:3j, 1:2:1j],
        np.s_[np.float32(0.1) : np.float32(0.9) : np.float32(0.25), :2],
    ],
    ids=str,
)
def test_grids(default_device, key):
    check(tc.mgrid[key], np.mgrid[key], device=default_device)
    got, expected = tc.ogrid[key], np.ogrid[key]
    pairs = zip(got, expected, strict=True) if isinstance(key, tuple) else [(got, expected)]
    for line, expected_line in pairs:
        check(line, expected_line, device=default_device)
