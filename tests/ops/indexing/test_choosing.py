"""Choosing and assigning by indices and conditions, and the functions that make indices."""

import itertools

import numpy as np
import pytest

import tinycuda as tc
from support.calls import compare, each
from support.checking import check
from support.gradients import check_gradient, sample
from support.mirroring import refuses_values

ARRAYS = {
    "v": np.array([0, 1.5, np.nan, -2], np.float32),
    "m": np.arange(12.0, dtype=np.float32).reshape(3, 4),
    "tall": np.zeros((7, 2), np.float32),
    "cube": np.arange(27).reshape(3, 3, 3),
    "none": np.zeros((0, 4), np.float32),
    "one": np.array(2),
    "i": np.array([2, 1, 2, 0]),
    "far": np.array([-14, -1, 3, 25]),
    "mask": np.array([True, False, True, True]),
}
NEVER_WAIT = """
    xp.take(a=m, indices=far, mode="wrap"); xp.take(m, far, 1, mode="clip"); xp.take([4, 5, 6], i)
    xp.take(m, i, out=v); xp.take(m, 2.0); xp.repeat(a=v, repeats=2.0)
    xp.put(m, i, v); xp.put(m, [0, -1, 5], [7, 8]); xp.put(m, far, 9, "wrap"); xp.put(m, i, [])
    m.put(far, m, mode="clip"); xp.put(one, 0, 7.5); xp.put(none, [], 1); xp.put(m, one, 1)
    xp.putmask(m, m > 4, [7, 8, 9]); xp.putmask(m, (m > 4).T, -m); xp.putmask(v, [1, 0, 0, 2], 5)
    xp.putmask(one, True, 4); xp.putmask(v, mask, []); xp.putmask(none, none, 1)
    xp.place(m, m % 3 > 0, [7, 8, 9]); xp.place(v, mask, m[1]); xp.place(v, [0, 1, 0, 1], 5)
    xp.place(v, mask & False, []); xp.place(none, none, v); xp.place(one, True, [4, 5])
    xp.choose(i, m); xp.choose(i, [m, 7, v]); xp.choose(i[:, None], m); xp.choose(i, [5, 6.5, 7])
    xp.choose(far, m, mode="wrap"); far.choose([v, -v], mode="clip"); xp.choose(mask, [v, 1])
    xp.choose(one, v); xp.choose(one, [1, 2, v[0]]); xp.choose([2, 0, 0, 1], m, v)
    xp.choose(i * 0, [m]); xp.choose(i[:0], v); xp.choose(i, [[1, 2, 3, 4], [0], 9])
    xp.compress([0, 1, 1], m, 0); xp.compress([True, False, True], m); m.compress([1], 1)
    xp.compress([], v); xp.extract([[1, 0], [0, 1]], v); xp.compress([1] * 4, m, out=v)
    xp.select([m > 8, mask], [m, v], -1); xp.select([mask, v > 0], [1, 2.5])
    xp.select([mask], [i], v)
    xp.select([one > 1], [3]); xp.select(m > 4, m); xp.select([[True, False] * 2], [v], np.nan)
    xp.piecewise(m, [m < 4, m > 2], [1, 2]); xp.piecewise(v, mask, [1, 2])
    xp.piecewise(i, [True, False, False, True], [1.5])
    xp.fill_diagonal(m, -1); xp.fill_diagonal(m, v); xp.fill_diagonal(cube, [7, 8])
    xp.fill_diagonal(tall, 1); xp.fill_diagonal(tall, [1, 2, 3], True); xp.fill_diagonal(none, 1)
    xp.fill_diagonal(m, -m); xp.diagflat(m[:2, :2], -1); xp.diagflat(one)
    xp.diag_indices_from(cube); xp.tril_indices_from(m, 1); xp.triu_indices_from(tall, -2)
    xp.tril_indices_from(none)
    xp.unravel_index(cube, (2, 5, 3)); xp.unravel_index(cube, (2, 5, 3), "F")
    xp.unravel_index(v[:2].argmax(), (2, 2)); xp.unravel_index(one, 5)
    xp.unravel_index(i[:0], (2, 0))
    xp.ravel_multi_index((i, [[0], [1]]), (3, 2))
    xp.ravel_multi_index(cube[0] % 3, (3, 4, 5), order="F")
    xp.ravel_multi_index((far, far), (3, 4), ("wrap", "clip"))
    xp.ravel_multi_index((one, 1), (3, 2))
    xp.ix_(i, [1, 0], [True, False, True], []); m[xp.ix_([2, 0], i)]
"""
WAIT = """
    xp.compress(mask, m, -1); xp.compress(v, m); xp.extract(m % 5 > 2, m); xp.ix_(mask, i)
    xp.piecewise(m, [m < 4, m > 8, m > 99], [lambda x: x - x.max(), 2, len, xp.negative])
    xp.piecewise(v, [mask], [lambda x, a, b: x * a + b], 2, b=1)
    xp.piecewise(one, [one > 2, one > 1], [5, xp.square])
"""


@pytest.mark.parametrize("layout", ["contiguous", "reversed", "fortran"])
@pytest.mark.parametrize("table", [NEVER_WAIT, WAIT], ids=["never wait", "wait"])
def test_against_numpy(device, table, layout):
    for expression in each(table):
        compare(expression, ARRAYS, device, layout, waits=table is WAIT)


def test_triangles_never_wait(device):
    for n, m, k in itertools.product([0, 1, 4], [None, 0, 2, 6], [-9, -2, 0, 1, 5, 2**70]):
        with tc.forbid_sync(), tc.fusion.mode("off"):
            mask = tc.tri(n, m, k, bool, device=device)
            found = tc.tril_indices(n, k, m, device=device) + tc.triu_indices(
                n, k, m, device=device
            )
        k = min(k, 9)
        expected = np.tri(n, m, k, bool), *np.tril_indices(n, k, m), *np.triu_indices(n, k, m)
        for got, wanted in zip((mask, *found), expected, strict=True):
            check(got, wanted, f"{n, m, k}", device=device)


def test_indices_from_nothing(device):
    with tc.forbid_sync():
        found = tc.mask_indices(3, tc.triu, 1, device=device) + tc.diag_indices(2, 3, device=device)
    found += tc.mask_indices(3, tc.roll, 1, device=device)
    expected = np.triu_indices(3, 1) + np.diag_indices(2, 3) + np.mask_indices(3, np.roll, 1)
    for got, wanted in zip(found, expected, strict=True):
        check(got, wanted, device=device)
    check(tc.tri(2, like=found[0]), np.tri(2), device=device)


def test_half_types_keep_their_dtype(device):
    x = tc.arange(4, device=device).astype(tc.bfloat16)
    with tc.fusion.mode("off"):
        tc.place(x, x > 1, [0.5, 4])
        y = tc.insert(tc.select([x > 2], [x], 0.25), 1, tc.choose([1], [x[:1], 8]))
    check(y, np.array([0.25, 8, 0.25, 0.25, 4]).astype(tc.bfloat16), device=device)


def test_numpy_arrays_are_written_in_place():
    x = np.zeros((2, 2))
    tc.fill_diagonal(x, 1)
    tc.put(x, 1, tc.ones(()) * 2)
    tc.putmask(x, x == 0, 3)
    assert x.tolist() == [[1, 2], [3, 1]]


def written(write):
    def fn(x, y):
        x = x * 1
        write(x, y)
        return x

    return fn


@pytest.mark.parametrize(
    "fn",
    [
        written(lambda x, y: tc.put(x.T, [1, 5, 1, 2], y[0])),
        written(lambda x, y: tc.putmask(x, x > 0, y[0, :2])),
        written(lambda x, y: tc.place(x, x > 0, y[0, :2])),
        written(lambda x, y: tc.fill_diagonal(x, y[0, 0])),
        written(lambda x, y: tc.fill_diagonal(x[:, :1], y, wrap=True)),
        lambda x, y: tc.choose([0, 2, 0], x) * tc.choose([1, 0, 2], [x, y, 1]),
        lambda x, y: tc.select([x > 1, y > 0], [x, y], x * y),
        lambda x, y: tc.piecewise(x, [y > 0], [tc.sin, y[0, 0]]),
        lambda x, y: tc.extract(y > 0, x),
    ],
)
def test_gradients(fn):
    check_gradient(fn, sample(3, 3), sample(3, 3, seed=1))


@pytest.mark.parametrize(
    "call",
    [
        lambda i: tc.choose(i, [1, 2]),
        lambda i: tc.choose(-i, [i, i, i]),
        lambda i: tc.unravel_index(i, (1, 2)),
        lambda i: tc.ravel_multi_index([i, -i], (3, 3)),
    ],
)
def test_indices_out_of_bounds(device, call):
    refuses_values(ValueError, "out of bounds", device, lambda: call(tc.arange(3, device=device)))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "only write to a tensor", lambda x: tc.put([1], 0, 1)),
        (IndexError, "out of bounds", lambda x: tc.put(x, 4, 1)),
        (IndexError, "empty", lambda x: tc.put(x[:0], 0, 1, "wrap")),
        (ValueError, "read-only", lambda x: tc.put(tc.broadcast_to(x, (2, 2, 2)), 0, 1)),
        (ValueError, "read-only", lambda x: tc.fill_diagonal(tc.broadcast_to(x, (2, 2)), 1)),
        (OverflowError, "out of bounds", lambda x: tc.fill_diagonal(x.astype(tc.int8), 300)),
        (ValueError, "equal length", lambda x: tc.fill_diagonal(x[None], 1)),
        (ValueError, "the size of", lambda x: tc.putmask(x, [True], 1)),
        (TypeError, "cannot cast", lambda x: tc.putmask(x.astype(int), x, x)),
        (ValueError, "vals is empty", lambda x: tc.place(x, x, [])),
        (TypeError, "must be integers", lambda x: tc.choose(x, [1, 2])),
        (ValueError, "must be a vector", lambda x: tc.compress(x, x)),
        (IndexError, "out of bounds", lambda x: tc.compress([0, 0, 1], x, 0)),
        (TypeError, "must be bools", lambda x: tc.select([x], [x])),
        (ValueError, "as many choices", lambda x: tc.select([x > 0], [x, x])),
        (ValueError, "1 or 2 functions", lambda x: tc.piecewise(x, [x > 0], [])),
        (ValueError, "the order", lambda x: tc.unravel_index(0, 1, "K")),
        (ValueError, "no tensor can have", lambda x: tc.unravel_index(0, (2**32, 2**32))),
        (ValueError, "for each axis", lambda x: tc.ravel_multi_index([0], (1, 1))),
        (ValueError, "needs vectors", tc.ix_),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(tc.ones((2, 2)))
