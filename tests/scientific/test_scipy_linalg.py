"""The functions of linalg that have SciPy's names."""

import itertools

import numpy as np
import pytest
import scipy.linalg

import tinycuda as tc
from tinycuda import _core, linalg
from tinycuda._scipy.dispatch import runs_own_code

DTYPES = [*"fdFD"]
BATCHES = [((), ()), ((), (2,)), ((3,), ()), ((1,), ()), ((2, 1), (3,))]


def sample(rng, shape, dtype):
    x = rng.standard_normal((2, *shape))
    return (x[0] + 1j * x[1] if np.dtype(dtype).kind == "c" else x[0]).astype(dtype)


def check(found, wanted, epsilons=100):
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    limits = epsilons * np.finfo(wanted.dtype).eps * abs(wanted).max(initial=0)
    np.testing.assert_allclose(found.numpy(), wanted, rtol=0, atol=limits)


def right_sides(rng, batch, n, dtype):
    return [sample(rng, shape, dtype) for shape in [(n,), (*batch, n, 2)]]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(1, 1), (6, 6), (7, 4), (3, 5, 5), (2, 2, 3, 6)])
def test_lu_factor(device, shape, dtype):
    a = sample(np.random.default_rng(0), shape, dtype)
    # A GPU may measure complex pivots in another norm, so make the choice plain.
    k = min(shape[-2:])
    a[..., np.roll(np.arange(k), 2), np.arange(k)] += 20
    lu, piv = linalg.lu_factor(tc.array(a, device=device))
    wanted = scipy.linalg.lu_factor(a)
    check(lu, wanted[0], 10)
    np.testing.assert_array_equal(piv.numpy(), wanted[1], strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_solving_with_factors(device, dtype):
    rng = np.random.default_rng(1)
    for batch, other in BATCHES:
        a = np.linalg.qr(sample(rng, (*batch, 6, 6), dtype))[0] * np.arange(1, 7, dtype="f")
        square = a @ a.conj().mT
        for b in right_sides(rng, other, 6, dtype):
            sides = tc.array(b, device=device)
            factors = linalg.lu_factor(tc.array(a, device=device))
            for trans, matrix in enumerate([a, a.mT, a.conj().mT]):
                check(linalg.lu_solve(factors, sides, trans), np.linalg.solve(matrix, b))
            for lower in (False, True):
                keep = np.tril if lower else np.triu
                c, side = linalg.cho_factor(tc.array(keep(square), device=device), lower)
                check(keep(c), np.linalg.cholesky(square, upper=not lower))
                c = keep(c) + (keep(tc.ones_like(c)) == 0)  # the other triangle must not count
                check(linalg.cho_solve((c, side), sides), np.linalg.solve(square, b))


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_swaps_of_rows(device, dtype):
    rng = np.random.default_rng(2)
    for n, columns in [(1, 1), (255, 3), (256, 1), (769, 2), (300, 15_000)]:
        factors = np.eye(n, dtype=dtype), rng.integers(n, size=n, dtype=np.int32)
        wanted = (b := sample(rng, (n, columns), dtype)).copy()
        for row, partner in enumerate(factors[1]):
            wanted[[row, partner]] = wanted[[partner, row]]
        given = tuple(tc.array(part, device=device) for part in factors)
        check(linalg.lu_solve(given, tc.array(b, device=device)), wanted, 0)


def test_factors_of_bad_input(device):
    a = tc.array([[1.0, 2], [2, 4]], device=device)
    for matrices in (a, tc.stack([a + 1, a])):
        with pytest.warns(scipy.linalg.LinAlgWarning, match="number 2 is exactly zero"):
            lu, _ = linalg.lu_factor(matrices)
        assert lu.reshape(-1)[-4:].tolist() == [2, 4, 0.5, 0]
    with pytest.raises(linalg.LinAlgError):
        linalg.cho_factor(-a)
    for function in (linalg.lu_factor, linalg.cho_factor):
        with pytest.raises(ValueError, match="NaN"):
            function(a * np.nan)
        assert function(a[:0, :0])[0].shape == (0, 0)
    with pytest.raises(ValueError, match=r"[sS]hape"):
        linalg.lu_solve((a, [0, 1]), [1, 2, 3])
    with pytest.raises(ValueError, match="NaN"):
        linalg.cho_solve((a, True), [1, np.inf])
    if runs_own_code(a.device):
        with pytest.raises(ValueError, match="pivots"):
            linalg.lu_solve((a, [0, 2]), [1, 2])


@pytest.mark.parametrize("dtype", DTYPES)
def test_expm(device, dtype):
    a = sample(np.random.default_rng(2), (6, 7, 7), dtype)
    a *= np.array([0, 1e-5, 0.1, 1, 4, 4], "f")[:, None, None]
    a[4] = np.triu(a[4])
    wanted = scipy.linalg.expm(a.astype(np.result_type(dtype, float))).astype(dtype)
    together = linalg.expm(tc.array(a, device=device))
    for i in range(len(a)):
        check(together[i], wanted[i], 1000)
        check(linalg.expm(tc.array(a[i], device=device)), wanted[i], 1000)


def test_expm_of_hard_matrices(device):
    e, turn = np.e, 100.0
    cases = [
        ([[1, 1e17], [0, 1]], [[e, e * 1e17], [0, e]], 1e-14),
        ([[-1e200, 0], [0, 1]], [[0, 0], [0, e]], 1e-15),
        (
            [[0, turn], [-turn, 0]],
            np.cos(turn) * np.eye(2) + np.sin(turn) * np.array([[0, 1], [-1, 0]]),
            1e-12,
        ),
        (
            [[-20, 1], [1, -20]],
            np.exp(-20) * np.array([[np.cosh(1), np.sinh(1)], [np.sinh(1), np.cosh(1)]]),
            1e-12,
        ),
        ([[np.nan, 1], [1, 1]], np.full((2, 2), np.nan), 0),
    ]
    for a, wanted, tolerance in cases:
        np.testing.assert_allclose(
            linalg.expm(tc.array(a, device=device)).numpy(), wanted, tolerance
        )
    with pytest.raises(linalg.LinAlgError, match="square"):
        linalg.expm(tc.ones((2, 3), device=device))


def backward_error(ab, b, x):
    """In epsilons."""
    epsilon, x = np.finfo(x.dtype).eps, x.astype(np.result_type(x, float))
    residual = ab[..., 1, :, None] * x - b
    residual[..., :-1, :] += ab[..., 0, 1:, None] * x[..., 1:, :]
    residual[..., 1:, :] += ab[..., 2, :-1, None] * x[..., :-1, :]
    return (abs(residual).max(-2) / abs(x).max(-2)).max() / abs(ab).max() / epsilon


@pytest.mark.parametrize("dtype", ["f", "d", "D"])
def test_tridiagonal_systems_that_need_pivoting(device, dtype):
    rng = np.random.default_rng(3)
    for n, diagonal in itertools.product([*range(2, 36), 129, 1000], [1, 1e-12, 0]):
        if n % 2 and diagonal < 1:
            continue
        ab, b = sample(rng, (2, 3, n), dtype), sample(rng, (2, n, 3), dtype)
        ab[:, ::2] /= abs(ab[:, ::2]) ** 0.9
        ab[:, 1] *= diagonal
        x = linalg.solve_banded((1, 1), tc.array(ab, device=device), tc.array(b, device=device))
        assert x.dtype == dtype
        assert backward_error(ab, b, x.numpy()) < 10


@pytest.mark.parametrize("bands", [(1, 1), (0, 0), (0, 1), (1, 0), (2, 1), (0, 3)])
def test_solve_banded(device, bands):
    rng = np.random.default_rng(4)
    for (batch, other), n in itertools.product(BATCHES, [1, 11]):
        ab = sample(rng, (n, sum(bands) + 1, *batch[::-1]), "d").T
        ab[..., bands[1], :] += 8
        for b in right_sides(rng, other, n, "d"):
            found = linalg.solve_banded(bands, tc.array(ab.T, device=device).T, b)
            check(found, scipy.linalg.solve_banded(bands, ab, b), 10)


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_laplacian_with_free_ends_is_singular(device, dtype):
    for n in [*range(2, 40), 1000]:
        ab = (np.ones(n) * [[-1], [2], [-1]]).astype(dtype)
        ab[1, [0, -1]] = 1
        b = tc.ones((n, 1), dtype, device=device)
        with pytest.raises(linalg.LinAlgError, match="singular"):
            linalg.solve_banded((1, 1), ab, b)
        ab[1, 0] += np.finfo(dtype).eps * 64
        assert backward_error(ab, 1, linalg.solve_banded((1, 1), ab, b).numpy()) < 10


def test_solve_banded_refuses(device):
    ab, b = tc.ones((3, 40), device=device) * [[1], [4], [1]], np.ones(40)
    for column in (0, 7, 8, 22, 39):
        with pytest.raises(linalg.LinAlgError, match="singular"):
            linalg.solve_banded((1, 1), ab * (np.arange(40) != column), b)
    for arguments in [((1, 2), ab, b), ((1, 1), ab, b[1:]), ((1, 1), ab, b * np.nan)]:
        with pytest.raises(ValueError, match=r"ab|NaN"):
            linalg.solve_banded(*arguments)
    assert linalg.solve_banded((1, 1), ab, np.ones((40, 0))).shape == (40, 0)
    if runs_own_code(ab.device):
        with pytest.raises(_core.NotSupportedError, match="l_and_u"):
            linalg.solve_banded((2, 2), tc.ones((5, 10**4), device=device), np.ones(10**4))


@pytest.mark.parametrize(("systems", "n"), [(1, 1_000_003), (4096, 1024), (100_000, 5)])
def test_large_tridiagonal_systems(gpu, systems, n):
    rng = np.random.default_rng(5)
    ab, b = sample(rng, (systems, 3, n), "d"), sample(rng, (systems, n, 1), "d")
    with tc.cuda.Stream():
        x = linalg.solve_banded((1, 1), tc.array(ab, device=gpu), b).numpy()
    assert backward_error(ab, b, x) < 10


def test_large_dense_matrices(gpu):
    rng = np.random.default_rng(6)
    a, b = sample(rng, (2, 301, 301), "d"), sample(rng, (301, 3), "d")
    check(linalg.expm(tc.array(a, device=gpu)), scipy.linalg.expm(a), 2000)
    factors, wanted = linalg.lu_factor(tc.array(a, device=gpu)), scipy.linalg.lu_factor(a)
    np.testing.assert_array_equal(factors[1].numpy(), wanted[1])
    for trans in (0, 1):
        check(linalg.lu_solve(factors, b, trans), scipy.linalg.lu_solve(wanted, b, trans), 10**5)
