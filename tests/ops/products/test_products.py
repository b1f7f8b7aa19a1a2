"""dot, tensordot and their kin."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL, HALVES, computed_in, convert, for_dtypes, named, promote
from support.inputs import LAYOUTS, place, small_integers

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
