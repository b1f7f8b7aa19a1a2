"""Adding and removing elements, assembling blocks, bits, and functions that call Python."""

import itertools
import math
import pickle

import numpy as np
import pytest

import tinycuda as tc
from support.calls import compare, each
from support.checking import check
from support.gradients import check_gradient, sample
from support.inputs import place
from support.mirroring import refuses_values

ARRAYS = {
    "v": np.array([0, 0, 1.5, np.nan, 0, -2, 0], np.float32),
    "m": np.arange(12.0, dtype=np.float32).reshape(3, 4),
    "cube": np.arange(24).reshape(2, 3, 4),
    "none": np.zeros((0, 4), np.float32),
    "one": np.array(2),
    "i": np.array([2, -1, 2, 0]),
    "mask": np.array([True, False, True]),
    "u": np.array([[2, 255, 128], [7, 0, 77]], np.uint8),
}
NEVER_WAIT = """
    xp.append(m, [1]); xp.append(m, [[1, 2, 3, 4]], 0); xp.append(one, i); xp.append(none, m, 0)
    xp.resize(m, (5, 3)); xp.resize(m, 5); xp.resize(m, ()); xp.resize(none, (2, 2))
    xp.resize(one, 3); xp.resize(m, (2, 0))
    xp.delete(m, 1); xp.delete(m, -1, 1); xp.delete(m, [3, 0, -1], 1); xp.delete(m, [], 0)
    xp.delete(m, one, 0); xp.delete(m, i[1:2], 1); xp.delete(m, [True, False, True], 0)
    xp.delete(cube, np.s_[::-2], 2); xp.delete(one, 0); xp.delete(none, 1, 1); xp.delete(m, i[:0])
    xp.insert(m, 1, 9.5); xp.insert(m, 1, [7, 8, 9], 1); xp.insert(m, [1], [7, 8], 1)
    xp.insert(m, one, [7, 8, 9], 1); xp.insert(m, one, m, 0); xp.insert(m, i[1:2], m, 1)
    xp.insert(m, i, -m, 1); xp.insert(m, [3, 0, 3], 5, 0); xp.insert(cube, np.s_[::2], 1.9, 2)
    xp.insert(none, [0, 0], m[:2], 0); xp.insert(v, [], []); xp.insert(v, np.eye(3)[1] < 1, 3)
    xp.insert(cube, -1, cube[:, 0], 1); xp.insert(one, 1, 5); xp.insert(v, one, [])
    xp.block([[m, m[:, :1]], [v[:4], 1]]); xp.block([v, 1, one]); xp.block([[[m]], [[m]]])
    xp.block(m); xp.block([cube, cube]); xp.block([[none], [m]]); xp.block(one)
    xp.r_[0, v, 2.5]; xp.r_[i, 1:4, one]; xp.r_[v, 0:1:5j]; xp.r_[m, [[1, 2, 3, 4]]]; xp.r_[one]
    xp.r_["1", m, m]; xp.r_["0,2", i, :4]; xp.r_["0,3,0", i, i]; xp.r_["2,3,-2", i, 4:8]
    xp.c_[i, m.T, :4]; xp.c_[one, 1]; xp.c_["0", i, i]
    xp.dstack([m, m]); xp.dstack([v, v]); xp.dstack([one, 1]); xp.dstack([cube, cube[..., 0]])
    xp.stack([m, m], 1, dtype=float); xp.stack([v, v], dtype=bool, casting="unsafe")
    xp.stack([i, i + 1, i], out=m, casting="same_kind")
    xp.hsplit(m, 2); xp.hsplit(v, [1, 3]); xp.vsplit(m, [1]); xp.dsplit(cube, 4)
    xp.rot90(m); xp.rot90(m, 2); xp.rot90(cube, -1, (2, 0)); xp.rot90(m, 4)
    xp.rot90(cube, 5, (2, 1))
    xp.rollaxis(cube, 2); xp.rollaxis(cube, 0, 3); xp.rollaxis(cube, 0, -1); xp.rollaxis(cube, 1, 2)
    xp.roll(a=v, shift=2.0); xp.tile(A=v, reps=2); xp.triu(m=m, k=1); xp.convolve(i, i, 1)
    xp.packbits(cube % 3); xp.packbits(cube % 3, 1, "little"); xp.packbits(mask); xp.packbits(one)
    xp.packbits(cube[:, :0], 1); xp.packbits(cube[:, :0], 2)
    xp.unpackbits(u); xp.unpackbits(u, 0, bitorder="little"); xp.unpackbits(u, 1, -3)
    xp.unpackbits(u, 0, 19); xp.unpackbits(u, count=0); xp.unpackbits(u[:0], 1)
    xp.apply_over_axes(xp.sum, cube, [0, -1]); xp.apply_over_axes(xp.cumsum, cube, 1)
"""
WAIT = """
    xp.delete(m, i, 1); xp.delete(m, mask, 0); xp.insert(m, mask, 7, 0)
    xp.trim_zeros(v); xp.trim_zeros(v, "F"); xp.trim_zeros(v, "b"); xp.trim_zeros(v[:2])
    xp.trim_zeros(xp.pad(m, 2)); xp.trim_zeros(xp.pad(m, 2), "b", 1); xp.trim_zeros(none)
    xp.trim_zeros(one)
    xp.apply_along_axis(xp.sum, 1, cube); xp.apply_along_axis(xp.diag, 0, m)
    xp.apply_along_axis(lambda row, w, by: row * w + by, -1, cube, i, by=one)
    xp.vectorize(max)(m, [[1], [9], [2]]); xp.vectorize(divmod, "ld")(cube, one)
    xp.vectorize(xp.abs)(v); xp.vectorize(abs, [int])(none); xp.vectorize(abs)(one)
    xp.vectorize(lambda x, p: p[x], excluded={"p"})(i, p=v)
    xp.vectorize(xp.outer, signature="(a),(b)->(a,b)")(m, v[:3])
"""


@pytest.mark.parametrize("layout", ["contiguous", "reversed", "fortran"])
@pytest.mark.parametrize("table", [NEVER_WAIT, WAIT], ids=["never wait", "wait"])
def test_against_numpy(device, table, layout):
    for expression in each(table):
        compare(expression, ARRAYS, device, layout, waits=table is WAIT)


def test_every_slice_of_a_short_vector():
    ends = [None, -9, -2, 0, 1, 4, 9]
    for key in itertools.product(ends, ends, [1, -1, 2, -3, 2**62]):
        compare(f"xp.delete(v, slice{key}), xp.insert(v, slice{key}, 7)", ARRAYS, "cpu")


def test_every_byte(device):
    arrays = {"u": np.arange(256).astype(np.uint8)}
    for order in ("big", "little"):
        bits = f"xp.unpackbits(u, bitorder='{order}')"
        compare(f"{bits}, xp.packbits({bits}, bitorder='{order}')", arrays, device)


def test_results_are_copies_in_the_order_of_their_source(device):
    x = place(ARRAYS["m"], device, "fortran")
    for y in (tc.pad(x, 0), tc.block([[x]]), tc.delete(x, [], 0), tc.insert(x, [0], x[:0], 0)):
        assert y.strides == x.strides
        y[...] = 0
    tc.resize(x.T, 3)[...] = 0
    check(x, ARRAYS["m"])


def test_lists_and_pickles():
    assert tc.trim_zeros([0, 1, 0, 2, 0]) == [1, 0, 2]
    assert tc.s_[1:, None] == tc.index_exp[1:, None] == (slice(1, None), None)
    assert [pickle.loads(pickle.dumps(x)) for x in (tc.r_, tc.c_)] == [tc.r_, tc.c_]
    check(pickle.loads(pickle.dumps(tc.vectorize(math.floor)))([1.5]), [1])


def test_vectorize_as_a_decorator(device):
    calls = []

    @tc.vectorize(cache=True)
    def step(x):
        """One or none."""
        calls.append(x)
        return int(x > 1)

    check(step(tc.arange(4, device=device)), [0, 0, 1, 1], device=device)
    assert (step.__name__, step.__doc__, calls) == ("step", "One or none.", [0, 1, 2, 3])


def test_calling_python_downloads_once(gpu):
    def fill_ends(line, widths, axis, options):
        line[: widths[0]] = options["value"]

    x = tc.ones((20, 30), device=gpu)
    for call in (
        lambda: tc.apply_along_axis(np.sum, 0, x),
        lambda: tc.vectorize(abs)(x),
        lambda: tc.pad(x, 1, fill_ends, value=3),
    ):
        before = tc.stats()["bytes_to_host"]
        assert call().is_cuda
        assert tc.stats()["bytes_to_host"] - before == x.nbytes


def test_pad_with_a_function(device):
    def fill_ends(line, widths, axis, options):
        line[: widths[0]], line[-widths[1] :] = options["value"] + axis, line.sum()

    x, widths = ARRAYS["m"], [(1, 2), (0, 1)]
    padded = tc.pad(place(x, device), widths, fill_ends, value=5)
    check(padded, np.pad(x, widths, fill_ends, value=5), device=device)


@pytest.mark.parametrize(
    "fn",
    [
        lambda x, y: tc.insert(x, [2, 0, 2], y, 0),
        lambda x, y: tc.insert(x, 1, y, 1),
        lambda x, y: tc.delete(x * y, [2, 0], 1),
        lambda x, y: tc.block([[x, y], [y, x]]),
        lambda x, y: tc.r_[x[0], 1, y[1, 1]],
        lambda x, y: tc.resize(tc.append(x, y), 40),
    ],
)
def test_gradients(fn):
    check_gradient(fn, sample(3, 3), sample(3, 3, seed=1))


def test_calling_python_refuses_gradients():
    for fn in (tc.vectorize(abs), lambda x: tc.apply_along_axis(abs, 0, x)):
        with pytest.raises(RuntimeError, match="grad"):
            tc.grad(lambda x, fn=fn: fn(x).sum())(tc.ones(2))


def test_indices_out_of_bounds(device):
    x = tc.ones(3, device=device)
    for edit, index in [(tc.delete, 3), (tc.delete, -4), (lambda *a: tc.insert(*a, 0), [0, 4])]:
        with pytest.raises(IndexError, match="out of bounds"):
            edit(x, index)
        given = tc.asarray(index, device=device)
        refuses_values(IndexError, "out of bounds", device, lambda e=edit, i=given: e(x, i))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "mask must have shape", lambda x: tc.delete(x, [True])),
        (IndexError, "integers or bools", lambda x: tc.delete(x, [0.5])),
        (ValueError, "one dimensional", lambda x: tc.insert(x, [[0]], 1)),
        (ValueError, "negative", lambda x: tc.resize(x, -1)),
        (ValueError, "trim must be", lambda x: tc.trim_zeros(x, "front")),
        (ValueError, "lists deep", lambda x: tc.block([x, [x]])),
        (ValueError, "must match", lambda x: tc.block([[x, x], [x]])),
        (TypeError, "tuple", lambda x: tc.block([(x, x)])),
        (tc.NotSupportedError, "matrix", lambda x: tc.r_["r", x]),
        (ValueError, "only in front", lambda x: tc.r_[x, "0"]),
        (ValueError, "two different axes", lambda x: tc.rot90(x, 1, (0, -2))),
        (ValueError, "3 or more", lambda x: tc.dsplit(x, 1)),
        (TypeError, "not both", lambda x: tc.stack([x[0], x[0]], out=x, dtype=float)),
        (TypeError, "cannot cast", lambda x: tc.stack([x], dtype=int)),
        (TypeError, "bools or integers", tc.packbits),
        (ValueError, "leave off", lambda x: tc.unpackbits(x.astype(tc.uint8), count=-33)),
        (ValueError, "only one axis", lambda x: tc.apply_over_axes(lambda y, _: y.sum(), x, 0)),
        (ValueError, "read-only", lambda x: tc.apply_along_axis(lambda _, y: y.fill(0), 0, x, x)),
        (tc.NotSupportedError, "cannot hold", tc.vectorize(str)),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call(tc.ones((2, 2)))
