"""dot, tensordot and their kin."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL, HALVES, computed_in, convert, for_dtypes, named, promote
from support.inputs import LAYOUTS, place, small_integers
from support.mirroring import mirror

PRODUCTS = [
    ("dot", (5,), (5,), {}),
    ("dot", (2, 3, 5), (5, 4), {}),
    ("dot", (5,), (2, 5, 3), {}),
    ("dot", (2, 3, 5), (4, 5, 2), {}),
    ("dot", (), (2, 3), {}),
    ("inner", (2, 5), (3, 4, 5), {}),
    ("inner", (2, 5), (), {}),
    ("outer", (2, 3), (4,), {}),
    ("outer", (0,), (), {}),
    ("vdot", (2, 3), (3, 2), {}),
    ("vecdot", (2, 1, 5), (3, 5), {}),
    ("vecdot", (5, 2), (5,), {"axis": 0}),
    ("vecdot", (3, 0), (0,), {}),
    ("matvec", (2, 1, 4, 5), (3, 5), {}),
    ("vecmat", (2, 3, 5), (5, 4), {}),
    ("kron", (2, 3), (3, 1, 2), {}),
    ("tensordot", (2, 3, 4), (3, 4, 5), {}),
    ("tensordot", (2, 3), (4,), {"axes": 0}),
    ("tensordot", (2, 3, 4), (4, 5, 2), {"axes": ([0, -1], [2, 0])}),
    ("tensordot", (2, 3), (2, 5), {"axes": (0, 0)}),
    ("tensordot", (2, 0), (0, 3), {"axes": 1}),
]


def compare(product, dtypes, device, layout="contiguous"):
    name, *shapes, options = product
    a, b = (small_integers(shapes[i], dtypes[i], seed=i) for i in range(2))
    dtype = promote(a, b)
    wide = [convert(x, computed_in(dtype)) for x in (a, b)]
    expected = convert(getattr(np, name)(*wide, **options), dtype)
    with tc.fusion.mode("off"):
        result = getattr(tc, name)(place(a, device, layout), place(b, device), **options)
        # Adding zero evens out the signs of zeros, which depend on the order of a sum.
        zero = dtype.type(0)
        check(result + zero, expected + zero, f"{dtypes} {layout}", device=device)
    assert result.dtype == dtype


@pytest.mark.parametrize("product", PRODUCTS, ids=str)
def test_every_dtype_and_layout(device, product):
    for dtype in ALL:
        compare(product, (dtype, dtype), device)
    for pair in [("int8", "uint8"), ("bool", "float16"), ("complex64", "float64")]:
        compare(product, named(*pair), device)
    for layout in LAYOUTS:
        compare(product, named("float32", "float32"), device, layout)


@for_dtypes(HALVES)
def test_products_of_half_types_are_not_rounded_before_the_sum(device, dtype):
    a, b = convert([1000, 1000, 3], dtype), convert([1000, -1000, 1], dtype)
    near_one = convert([1 + 2**-7, 1 + 2**-6], dtype), convert([1 + 2**-7, -1], dtype)
    for function in (tc.vdot, tc.vecdot):
        check(function(place(a, device), place(b, device)), convert(3, dtype))
        check(function(*(place(x, device) for x in near_one)), convert(2**-14, dtype))


def test_dot_as_a_method_and_with_out(device):
    a = small_integers((2, 3), np.int32)
    for shape in [(), (3,), (3, 4), (2, 3, 4)]:
        b = small_integers(shape, np.int32, seed=1)
        out = place(np.zeros_like(a.dot(b)), device)
        assert place(a, device).dot(place(b, device), out=out) is out
        check(out, a.dot(b), str(shape))


@pytest.mark.parametrize(
    ("name", "left", "right", "options"),
    [
        ("cross", (3,), (3,), {}),
        ("cross", (4, 1, 3), (2, 3), {}),
        ("cross", (0, 3), (3,), {}),
        ("cross", (3, 4), (2, 3, 4), {"axisa": 0, "axisb": -2, "axisc": 1}),
        ("cross", (3, 2), (3, 2), {"axisa": 1, "axis": 0}),
        ("kron", (), (), {}),
        ("kron", (), (2, 3), {}),
        ("kron", (1, 1), (1,), {}),
        ("kron", (2, 0), (3, 2), {}),
        ("kron", (2,) + (1,) * 11, (1,) * 9 + (3,), {}),
        ("matvec", (4, 5), (5,), {}),
        ("matvec", (2, 3, 0), (0,), {}),
        ("vecmat", (5,), (2, 5, 3), {}),
        ("tensordot", (2, 3), (3, 2), {"axes": np.array([[0, 1], [1, 0]])}),
    ],
    ids=str,
)
def test_shapes(device, name, left, right, options):
    for dtypes in [("float32", "float32"), ("int8", "complex128"), ("float16", "uint8")]:
        a, b = map(small_integers, (left, right), named(*dtypes), (0, 1))
        mirror(name, device, a, b, layout="reversed", **options)


def test_cross_keeps_an_infinity_to_its_components(device):
    mirror("cross", device, np.array([np.inf, 1, 2]), np.array([3.0, 4, 5]))


def test_cross_of_vectors_in_a_plane(device):
    a = tc.array([[1, 2], [3, 5]], device=device)
    check(tc.cross(a, [4, 5]), np.array([-3, -5]), device=device)
    check(tc.cross(a[0], a[1], axisc=5), np.int64(-1))
    check(tc.cross([4, 5, 6], a), np.cross([4, 5, 6], [[1, 2, 0], [3, 5, 0]]), device=device)


def test_cross_is_one_pass_and_nothing_waits(device):
    a, b = tc.ones((2, 100, 3), np.float32, device=device)
    tc.fusion.flush()
    assert tc.fusion.explain(tc.cross, a, b).count("Group") == 1
    with tc.forbid_sync():
        results = tc.cross(a, b), tc.kron(a[0], b[0]), tc.matvec(a, b[0]), tc.vecmat(a[:, 0], b)
    assert [x.sum().item() for x in results] == [0, 9, 300, 300]


def test_gradients_of_cross_and_kron(device):
    a, b, weights = (small_integers((2, 3), np.float64, seed) for seed in range(3))
    x, y, w = (place(values, device) for values in (a, b, weights))
    found = tc.grad(lambda x, y: (tc.cross(x, y) * w).sum(), (0, 1))(x, y)
    assert [g.tolist() for g in found] == [
        np.cross(b, weights).tolist(),
        np.cross(weights, a).tolist(),
    ]
    assert tc.grad(lambda x: tc.kron(x, y).sum())(x).tolist() == [[b.sum()] * 3] * 2


@pytest.mark.parametrize(
    ("error", "text", "call"),
    [
        (ValueError, "cross: needs at least one", lambda x: tc.cross(x, 1)),
        (ValueError, "cross: needs vectors of 2 or 3", lambda x: tc.cross(x, x, axis=0)),
        (ValueError, "cross: the batches", lambda x: tc.cross(x, x[:2])),
        (np.exceptions.AxisError, "axisb", lambda x: tc.cross(x, x, axisb=2)),
        (np.exceptions.AxisError, "axisc", lambda x: tc.cross(x, x, axisc=2)),
        (tc.NotSupportedError, "kron: .* over 16", lambda x: tc.kron(*[tc.ones((2,) * 9)] * 2)),
        (ValueError, "matvec: the vectors need", lambda x: tc.matvec(x[0], x[0])),
        (ValueError, "vecmat: .* one length", lambda x: tc.vecmat(x, x)),
    ],
)
def test_bad_input(error, text, call):
    with pytest.raises(error, match=text):
        call(tc.ones((4, 3)))
