"""The parts of linalg that are composed alike on every device."""

import itertools

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import BFLOAT16, FLOAT32, for_dtypes, named
from support.inputs import small_integers
from support.matrices import near, noise, real_of, tame, wide
from tinycuda import linalg
from tinycuda.linalg import _chains

DTYPES = named("float32", "complex128")


@for_dtypes(DTYPES)
def test_vector_norms(device, dtype):
    a = noise((3, 4, 5), dtype)
    a[0, 0, 0] = 0
    x = tc.array(a, device=device)
    orders = (2, 1, 0, 3, 0.5, -1, np.inf, -np.inf)
    for order, axis, keep in itertools.product(orders, (None, 1, (2, 0), ()), (False, True)):
        with np.errstate(divide="ignore"):
            wanted = np.linalg.vector_norm(wide(a), axis=axis, keepdims=keep, ord=order)
        found = linalg.vector_norm(x, axis=axis, keepdims=keep, ord=order)
        check(found, near(wanted, real_of(dtype), a), f"{order} over {axis}", device=device)


@for_dtypes(DTYPES)
def test_matrix_norms(device, dtype):
    a = noise((3, 4, 5), dtype)
    x = tc.array(a, device=device)
    for order in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf):
        wanted = np.linalg.matrix_norm(wide(a), ord=order)
        check(linalg.matrix_norm(x, ord=order), near(wanted, real_of(dtype), a), f"{order}")
        for axis, keep in itertools.product([(2, 0), (0, -2)], (False, True)):
            wanted = np.linalg.norm(wide(a), order, axis, keep)
            found = linalg.norm(x, order, axis, keep)
            check(found, near(wanted, real_of(dtype), a), f"{order} over {axis}", device=device)


def test_norm_chooses_as_numpy_does(device):
    a = np.arange(24).reshape(2, 3, 4)
    x = tc.array(a, device=device)
    for at, order in [(..., None), (0, None), (0, 2), ((0, 0), 1), ((0, 0, 1), None)]:
        check(linalg.norm(x[at], order), near(np.linalg.norm(a[at], order), np.float64, a))
    check(np.linalg.norm(x, axis=1), near(np.linalg.norm(a, axis=1), np.float64, a), device=device)
    for order in (2, np.inf):
        check(linalg.norm(x[0, :0], order), np.float64(0))
        check(linalg.norm(x[0, 0, :0], order), np.float64(0))
    for arguments in [(x, 2), (x[0], 3), (x[0, 0], "fro"), (x, None, (0, 1, 2)), (x, 1, (0, 0))]:
        with pytest.raises(ValueError, match=r"norm"):
            linalg.norm(*arguments)


@for_dtypes([np.dtype(np.float16), BFLOAT16])
def test_half_types_square_in_float32(device, dtype):
    check(linalg.norm(tc.array([768, 1024], dtype, device=device)), np.array(1280).astype(dtype))


def test_an_order_may_be_none_or_0_d(device):
    x = tc.array([[3.0, 0], [0, 4]], device=device)
    for norm, of_order_1 in ((linalg.vector_norm, 7), (linalg.matrix_norm, 4), (linalg.norm, 4)):
        assert norm(x, ord=None) == 5
        for one in (np.array(1), tc.array(1, device=device)):
            assert norm(x, ord=one) == of_order_1


def test_cross(device):
    a, b = np.arange(18).reshape(3, 2, 3) ** 2, np.arange(9).reshape(3, 1, 3)
    for axis in (-1, 0, -3):
        found = linalg.cross(tc.array(a, device=device), tc.array(b, device=device), axis=axis)
        check(found, np.linalg.cross(a, b, axis=axis), device=device)
    with pytest.raises(ValueError, match="needs 3 elements"):
        linalg.cross(a, b, axis=1)
    with pytest.raises(ValueError, match=r"cross: .* \(2,\) and \(3,\)"):
        linalg.cross(a[0], b[:, 0])


def test_matrix_power(device):
    a = np.array([[[1, 1], [1, 0]], [[2, 0], [1, 1]]])
    x = tc.array(a, device=device)
    for n in (0, 1, 2, 3, 6, 41):
        found = linalg.matrix_power(x, n)
        check(found, np.linalg.matrix_power(a, n), f"{n}", device=device)
        found += 1
    check(x, a, "the input")
    b = tame((4, 4), FLOAT32)
    for n in (-1, -3):
        found = linalg.matrix_power(tc.array(b, device=device), n)
        check(found, near(np.linalg.matrix_power(wide(b), n), FLOAT32, b))
    with pytest.raises(TypeError, match="integer for the exponent"):
        linalg.matrix_power(x, 0.5)


def test_multi_dot(device):
    sides = [3, 1, 4, 2, 5, 2]
    chain = [small_integers(shape, np.int64) for shape in itertools.pairwise(sides)]
    row, column = np.arange(3), np.arange(2)
    for arrays in (chain, chain[:2], [row, *chain], [*chain, column], [row, *chain, column]):
        tensors = [tc.array(a, device=device) for a in arrays]
        wanted = np.linalg.multi_dot(arrays)
        out = tc.empty(wanted.shape, np.int64, device=device)
        with tc.forbid_sync():
            found = linalg.multi_dot(tensors)
            assert linalg.multi_dot(tensors, out=out) is out
        check(found, wanted, device=device)
        check(out, wanted)
    for error, text, arrays in [
        (ValueError, "at least two", chain[:1]),
        (ValueError, "arrays 1 and 2 of shapes", [*chain[:2], chain[3]]),
        (linalg.LinAlgError, "array 1 must be a matrix", [row, row, row]),
    ]:
        with pytest.raises(error, match=text):
            linalg.multi_dot(arrays)


def test_multi_dot_takes_the_fewest_multiplications(monkeypatch):
    def fewest(sides):
        costs = (
            fewest(sides[: i + 1]) + fewest(sides[i:]) + sides[0] * sides[i] * sides[-1]
            for i in range(1, len(sides) - 1)
        )
        return min(costs, default=0)

    costs = []
    monkeypatch.setattr(_chains, "dot", lambda a, b, _: costs.append(a.size * b.shape[1]) or a @ b)
    for sides in np.random.default_rng(0).integers(1, 20, (10, 7)).tolist():
        costs.clear()
        linalg.multi_dot([tc.ones(shape) for shape in itertools.pairwise(sides)])
        assert sum(costs) == fewest(sides)


def test_diagonal_trace_and_outer_take_the_last_axes(device):
    a = np.arange(24).reshape(2, 3, 4)
    x = tc.array(a, device=device)
    check(linalg.diagonal(x, offset=1), np.linalg.diagonal(a, offset=1))
    check(linalg.trace(x, offset=-1, dtype=FLOAT32), np.linalg.trace(a, offset=-1, dtype=FLOAT32))
    check(linalg.outer(x[0, 0], x[1, :, 0]), np.linalg.outer(a[0, 0], a[1, :, 0]))
    with pytest.raises(ValueError, match="two vectors"):
        linalg.outer(x, x)
