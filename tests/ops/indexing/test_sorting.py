"""Sorts, selections, searches and sets."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import Expected, check
from support.dtypes import BFLOAT16, for_dtypes, kind, named
from support.inputs import LAYOUTS, place, sample, small_integers, special_values
from support.mirroring import mirror, with_nans

KEY_WIDTHS = named("float32", "int64")


def mixed(shape, dtype, seed=0):
    """Ordinary values, with special ones that repeat among them."""
    rng = np.random.default_rng(seed)
    special = rng.choice(special_values(dtype), shape)
    return np.where(rng.random(shape) < 0.3, special, sample(shape, dtype, seed)).astype(dtype)


def plain(a):
    return a.astype(np.float32) if a.dtype == BFLOAT16 else a


def stable_order(a, axis=-1, descending=False):
    if descending:
        a = ~a if kind(a.dtype) in "biu" else -a
    return np.argsort(plain(a), axis, kind="stable")


def check_sorts(a, device, axis=-1, layout="contiguous"):
    x = place(a, device, layout)
    for descending in (False, True):
        order, label = stable_order(a, axis, descending), f"{a.shape} descending={descending}"
        check(tc.argsort(x, axis=axis, descending=descending), order, label, device=device)
        values = Expected(np.take_along_axis(a, order, axis), a.dtype, signed_zeros=False)
        check(tc.sort(x, axis=axis, descending=descending), values, label)


@for_dtypes()
def test_every_dtype(device, dtype):
    for shape in [(0,), (1,), (3, 0), (0, 3), (40, 30), (2, 9000)]:
        check_sorts(mixed(shape, dtype), device)


@for_dtypes(KEY_WIDTHS)
def test_rows_of_every_length(device, dtype):
    for length in sorted({2**power + more for power in range(16) for more in (0, 1)} | {12_289}):
        check_sorts(mixed((9000 // length + 2, length), dtype), device)


@for_dtypes(named("float32", "float64"))
@pytest.mark.parametrize("shape", [(700_001,), (2, 2**21 + 5)], ids=str)
def test_long_rows(device, dtype, shape):
    check_sorts(mixed(shape, dtype), device)


def test_rows_that_are_sorted_or_constant(device):
    rising = np.arange(20_000, dtype=np.uint32)
    a = np.stack([rising, rising[::-1], rising * 0, ~(rising * 0), rising % 256])
    check_sorts(a, device)
    for k in (1, 32, 128):
        check(tc.top_k(place(a, device), k, largest=False).indices, stable_order(a)[:, :k])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_axis(device, layout):
    a = mixed((5, 70, 9), np.dtype(np.float32))
    for axis in range(3):
        check_sorts(a, device, axis, layout)
    x = place(a, device, layout)
    check(tc.argsort(x, None), stable_order(a, None))
    x.sort(1)
    check(x, Expected(np.sort(a, 1), a.dtype, signed_zeros=False))


def test_sorting_keeps_the_signs_of_zeros(device):
    assert np.signbit(tc.sort(tc.tensor([0.0, -0.0, 1, -0.0], device=device)).numpy()).sum() == 2


@for_dtypes()
def test_top_k(device, dtype):
    for shape, axis in [((4, 20), 1), ((600, 3), 0), ((3, 16_390), -1)]:
        a = mixed(shape, dtype)
        for k, largest in [(0, True), (1, False), (7, True), (min(128, a.shape[axis]), False)]:
            order = np.take(stable_order(a, axis, largest), range(k), axis)
            values, indices = tc.top_k(place(a, device), k, axis=axis, largest=largest)
            check(indices, order, f"{shape} k={k}")
            check(values, np.take_along_axis(a, order, axis))


@for_dtypes(KEY_WIDTHS)
def test_top_k_of_a_long_row(device, dtype):
    a = sample(1_500_003, dtype)
    order = stable_order(a, descending=True)
    for k in (1, 50, 128, 129, 5000):
        check(tc.top_k(place(a, device), k).indices, order[:k])


def test_numpys_parameters(device):
    a = sample((3, 5), np.float32)
    x = place(a, device)
    check(tc.sort(a=x, axis=0, kind="merge", order=None), np.sort(a, 0))
    check(tc.top_k(x, 2, axis=None, mode="smallest").values, np.sort(a, None)[:2])
    x.sort(descending=True)
    check(x, np.sort(a)[:, ::-1])


def test_lexsort(device):
    dtypes = named("float32", "bool", "complex64", "int64")
    keys = [with_nans(small_integers((9, 40), dtype)) for dtype in dtypes]
    mirror("lexsort", device, keys)
    mirror("lexsort", device, (keys[3], keys[0]), 0, layout="transposed")
    for rows in (keys[0][:3], keys[0][:, :0], keys[0][0]):
        mirror("lexsort", device, rows)


@for_dtypes(named("int16", "int32", "float32", "complex64"))
def test_sort_complex(device, dtype):
    mirror("sort_complex", device, sample((3, 5), dtype))


def check_partitions(a, device, kth, axis=-1, descending=False):
    ordered = np.take_along_axis(plain(a), stable_order(a, axis, descending), axis)
    x = place(a, device)
    with tc.fusion.mode("off"), tc.forbid_sync():
        values = tc.partition(x, kth, axis, descending=descending)
        order = x.argpartition(kth, axis, descending=descending)
    assert (values.dtype, values.device, order.device) == (a.dtype, x.device, x.device)
    np.testing.assert_array_equal(np.sort(order.numpy(), axis), np.indices(a.shape)[axis])
    places = np.unique(np.array(kth) % a.shape[axis])
    cuts = np.stack([places, places + 1], 1).ravel()
    for found in (values.numpy(), np.take_along_axis(a, order.numpy(), axis)):
        parts = (np.split(each, cuts, axis) for each in (plain(found), ordered))
        for ours, theirs in zip(*parts, strict=True):
            np.testing.assert_array_equal(np.sort(ours, axis), np.sort(theirs, axis))


@for_dtypes(named("bool", "uint64", "bfloat16", "float32", "float64", "complex64"))
@pytest.mark.parametrize("descending", [False, True])
def test_partition(device, dtype, descending):
    a = sample((3, 4200), dtype)
    a[1] = np.sort(plain(a[1]))  # so that the chosen lie in the front already
    a[:, ::50] = mixed((3, 84), dtype)
    for kth in (0, [127, 3], 2000, -128, [-1, -40], [0, -1]):
        check_partitions(a, device, kth, descending=descending)
    check_partitions(a.T, device, -3, 0, descending)
    check_partitions(a[0], device, 5, 0, descending)
    check_partitions(a[:, :9], device, 1, 0, descending)


def test_partition_in_place_and_of_little(device):
    x = tc.asarray([[3, 1, 2], [0, 5, -1]], device=device)
    assert tc.partition(x, tc.asarray([1], tc.uint8, device=device), None)[1] == 0
    assert x.partition(1) is None
    check(x, np.array([[1, 2, 3], [-1, 0, 5]]))
    mirror("partition", device, np.ones((0, 2)), 3)
    mirror("argpartition", device, np.array(1.0), 0)


@for_dtypes(named("int8", "float32", "complex128"))
def test_set_operations(device, dtype):
    a, b = (with_nans(sample(n, np.int8, n).astype(dtype), 0.1) for n in (120, 70))
    for x, y in [(a.reshape(6, 20), b), (a, b[:9].real.astype(float)), (a[:0], b), (a, b[:0])]:
        for name in ("intersect1d", "union1d", "setdiff1d", "setxor1d"):
            mirror(name, device, x, y)
        mirror("intersect1d", device, x, y, return_indices=True)
    for name in ("intersect1d", "setdiff1d", "setxor1d"):
        mirror(name, device, np.unique(a)[::-1], np.unique(b), True)


def test_intersect1d_compares_integers_exactly(device):
    unsigned, signed = np.uint64([2**64 - 1, 2**53 + 1]), np.int64([-1, 2**53, 2**53 + 1])
    found = tc.intersect1d(place(unsigned, device), place(signed, device), return_indices=True)
    for ours, expected in zip(found, ([2**53 + 1], [1], [2]), strict=True):
        check(ours, expected)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "sort: kind", lambda x: tc.sort(x, kind="bubble")),
        (ValueError, "argsort: order", lambda x: tc.argsort(x, order="age")),
        (ValueError, "partition: kth is out of bounds", lambda x: tc.partition(x, [0, -4])),
        (ValueError, "partition: kth must be integers", lambda x: tc.partition(x, True)),
        (TypeError, "argpartition: kth must be integers", lambda x: tc.argpartition(x, 1.0)),
        (ValueError, "partition: kind", lambda x: x.partition(1, kind="quick")),
        (TypeError, "lexsort: .*one key", lambda x: tc.lexsort(())),
        (ValueError, "lexsort: .*shapes", lambda x: tc.lexsort((x, x[1:]))),
        (ValueError, "top_k: mode", lambda x: tc.top_k(x, 1, mode="middle")),
        (ValueError, "isin: kind 'table'", lambda x: tc.isin(x, x, kind="table")),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(tc.ones(3))


def test_bad_arguments(device):
    x = tc.ones((2, 3), device=device)
    with pytest.raises(ValueError, match="k is 4, but the axis has 3"):
        tc.top_k(x, 4)
    with pytest.raises(np.exceptions.AxisError, match="argsort"):
        x.argsort(2)
    with pytest.raises(ValueError, match=r"sorted vector, not .* \(2, 3\)"):
        tc.searchsorted(x, 1)
    with pytest.raises(ValueError, match="side"):
        tc.searchsorted(x[0], 1, "middle")


@for_dtypes()
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(device, dtype, side):
    queries = mixed((20, 30), dtype, 1)
    for length in (0, 1, 1000):
        a = mixed(length, dtype)
        order = stable_order(a)
        expected = np.searchsorted(plain(a[order]), plain(queries), side)
        y = place(queries, device, "transposed")
        check(tc.searchsorted(place(a[order], device), y, side=side), expected, device=device)
        check(place(a, device).searchsorted(y, side, place(order, device)), expected)


def test_searchsorted_promotes(device):
    x = tc.tensor([1, 2, 255], tc.uint8, device=device)
    assert [tc.searchsorted(x, value).item() for value in (1.5, 2, 300, -1)] == [1, 1, 3, 0]
    check(tc.searchsorted([0.5, 2.5], x), np.array([1, 1, 2]), device=device)


@for_dtypes()
def test_unique(device, dtype):
    for shape in [(), (0,), (50, 40)]:
        a = mixed(shape, dtype)
        a = a if kind(dtype) != "c" else np.where(np.isnan(a), dtype.type(np.nan), a)
        x = place(a, device, "fortran")
        for equal_nan in (False, True):
            values, *rest = np.unique(plain(a), True, True, True, equal_nan=equal_nan)
            values = Expected(values, dtype, signed_zeros=False)
            found = tc.unique(x, True, True, True) if equal_nan else tc.unique_all(x)
            for ours, theirs in zip(found, [values, *rest], strict=True):
                check(ours, theirs, f"{shape} equal_nan={equal_nan}", device=device)
            check(tc.unique(x) if equal_nan else tc.unique_values(x), values)
            if not equal_nan:
                check(tc.unique_inverse(x).inverse_indices, rest[1])
                check(tc.unique_counts(x).counts, rest[2])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_unique_slices(device, axis):
    a = np.moveaxis(np.random.default_rng(0).integers(-1, 1, (60, 2, 2)), 0, axis)
    found = tc.unique(place(a, device), True, True, True, axis)
    for ours, theirs in zip(found, np.unique(a, True, True, True, axis), strict=True):
        check(ours, theirs)


@for_dtypes()
def test_isin(device, dtype):
    a = mixed((30, 20), dtype)
    for count in (0, 5, 200):
        candidates = mixed(count, dtype, 1)
        expected = (plain(a)[..., None] == plain(candidates)).any(-1)
        check(tc.isin(place(a, device), place(candidates, device)), expected)
        check(tc.isin(place(a, device), place(candidates, device), invert=True), ~expected)


def test_isin_compares_integers_exactly(device):
    signed = np.array([-1, 2**62, 2**62 + 1, *range(20)])
    unsigned = np.array([2**64 - 1, 2**62 + 1, *range(19, 40)], np.uint64)
    for a, b in [(signed, unsigned), (unsigned, signed)]:
        expected = np.array([value in b.tolist() for value in a.tolist()])
        check(tc.isin(place(a, device), place(b, device)), expected)
