"""Factors and spectra. Vectors are unique only up to a phase, so tests check identities."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import FLOAT32, for_dtypes, named
from support.matrices import (
    FACTORABLE,
    adjoint,
    check_identity,
    check_orthonormal,
    complex_of,
    near,
    noise,
    real_of,
    tame,
    wide,
)
from tinycuda import linalg

SQUARES = [(1, 1), (6, 6), (130, 130), (7, 1, 1), (2, 3, 9, 9), (3, 40, 40), (2, 130, 130)]
SQUARES += [(0, 0), (0, 3, 3), (2, 0, 0)]
TALL = [
    (5, 1),
    (9, 4),
    (100, 70),
    (8, 6, 3),
    (3, 32, 20),
    (2, 50, 7),
    (9, 50, 7),
    (2, 45, 35),
    (3, 0),
]
ANY_SHAPE = SQUARES + TALL + [(*shape[:-2], shape[-1], shape[-2]) for shape in TALL]


def with_garbage_above(a):
    """What only the lower triangle and the diagonal's real part say."""
    diagonal = np.eye(a.shape[-1]) * (7j if a.dtype.kind == "c" else 0)
    return np.where(np.triu(np.ones(a.shape), 1), np.nan, a + diagonal).astype(a.dtype)


@for_dtypes(FACTORABLE)
def test_cholesky(solver, dtype):
    for shape in SQUARES:
        a = tame(shape, dtype, hermitian=True)
        x = tc.array(with_garbage_above(a), device=solver)
        wanted = np.linalg.cholesky(wide(a))
        check(linalg.cholesky(x), near(wanted, dtype, a), f"lower {shape}", device=solver)
        check(linalg.cholesky(x.mT.conj(), upper=True), near(adjoint(wanted), dtype, a), "upper")


@pytest.mark.parametrize("shape", [(3, 3), (5, 3, 3), (2, 130, 130)], ids=str)
def test_cholesky_needs_a_positive_definite_matrix(solver, shape):
    a = tame(shape, FLOAT32, hermitian=True)
    a.reshape(-1)[-1] = -1
    with pytest.raises(linalg.LinAlgError, match="cholesky: Matrix is not positive definite"):
        linalg.cholesky(tc.array(a, device=solver))


def check_qr(a, device):
    x = tc.array(a, device=device)
    for mode in ("complete", "reduced"):
        (q, r), model = linalg.qr(x, mode=mode), np.linalg.qr(a, mode)
        assert (q.shape, r.shape) == (model.Q.shape, model.R.shape)
        assert q.dtype == r.dtype == a.dtype and q.device == r.device == x.device
        check_orthonormal(q, a)
        check_identity(wide(q) @ wide(r), a, a)
        assert not np.tril(r.numpy(), -1).any()
    check(linalg.qr(x, "r"), r.numpy())
    check(x, a, "the input")


def check_svd(a, device):
    x, values = tc.array(a, device=device), np.linalg.svdvals(wide(a))
    wanted, count = near(values, real_of(a.dtype), a), values.shape[-1]
    for full in (True, False):
        (u, s, vh), model = linalg.svd(x, full_matrices=full), np.linalg.svd(a, full)
        assert (u.shape, vh.shape) == (model.U.shape, model.Vh.shape)
        assert u.dtype == vh.dtype == a.dtype and u.device == vh.device == x.device
        check(s, wanted, f"{a.shape} {full=}", device=device)
        check_orthonormal(u, a)
        check_orthonormal(vh.mT, a)
        check_identity(
            wide(u)[..., :count] * wide(s)[..., None, :] @ wide(vh)[..., :count, :], a, a
        )
    check(linalg.svdvals(x), wanted, f"svdvals {a.shape}")
    check(x, a, "the input")


def check_eigh(a, device):
    x = tc.array(with_garbage_above(a), device=device)
    wanted = near(np.linalg.eigvalsh(wide(a)), real_of(a.dtype), a)
    for values, vectors in (linalg.eigh(x), linalg.eigh(x.mT.conj(), "U")):
        check(values, wanted, f"{a.shape}", device=device)
        assert (vectors.shape, vectors.dtype) == (a.shape, a.dtype)
        check_orthonormal(vectors, a)
        check_identity(wide(a) @ wide(vectors), wide(vectors) * wide(values)[..., None, :], a)
    check(linalg.eigvalsh(x), wanted, f"eigvalsh {a.shape}")


def check_eig(a, device):
    x = tc.array(a, device=device)
    (values, vectors), alone = linalg.eig(x), linalg.eigvals(x)
    assert values.dtype == vectors.dtype == alone.dtype == complex_of(a.dtype)
    assert (values.shape, alone.shape, vectors.shape) == (a.shape[:-1], a.shape[:-1], a.shape)
    check_identity(wide(a) @ wide(vectors), wide(vectors) * wide(values)[..., None, :], a)
    check_identity(np.linalg.norm(wide(vectors), axis=-2), 1, a, 1)
    wanted = np.linalg.eigvals(wide(a))
    for found in (values, alone):
        distances = abs(wide(found)[..., None] - wanted[..., None, :])
        check_identity(distances.min(-2, initial=np.inf), 0, a)


@for_dtypes(FACTORABLE)
@pytest.mark.parametrize("shape", ANY_SHAPE, ids=str)
def test_qr_and_svd(solver, dtype, shape):
    check_qr(tame(shape, dtype), solver)
    check_svd(tame(shape, dtype), solver)


@for_dtypes(named("float32", "complex128"))
def test_raw_qr_multiplies_out(solver, dtype):
    for shape in [(6, 3), (3, 6), (4, 5, 5), (2, 3, 0)]:
        a = tame(shape, dtype) * dtype.type(100)
        (h, tau), model = linalg.qr(tc.array(a, device=solver), "raw"), np.linalg.qr(a, "raw")
        assert [(x.shape, x.dtype) for x in (h, tau)] == [(x.shape, x.dtype) for x in model]
        h, tau = wide(h), wide(tau)
        product = np.triu(h.mT)
        for j in reversed(range(tau.shape[-1])):
            v = (np.triu(h, 1) + np.eye(*h.shape[-2:]))[..., j, :, None]
            product = product - tau[..., j, None, None] * v @ (adjoint(v) @ product)
        check_identity(product, a, a)


@for_dtypes(named("float32", "complex128"))
def test_hermitian_matrices_go_by_their_lower_triangles(solver, dtype):
    for shape in [(5, 5), (2, 4, 4), (0, 0)]:
        a = tame(shape, dtype, hermitian=True)
        a = a - (1.4 * np.eye(shape[-1])).astype(dtype)  # eigenvalues of both signs
        x = tc.array(with_garbage_above(a), device=solver)
        u, s, vh = linalg.svd(x, hermitian=True)
        check(s, near(np.linalg.svdvals(wide(a)), real_of(dtype), a, 2), device=solver)
        check_identity(wide(u) * wide(s)[..., None, :] @ wide(vh), a, a, 2)
        check_orthonormal(vh.mT, a)
    x = tc.array([[-4, np.nan], [0, 0]], dtype, device=solver)
    check_orthonormal(linalg.svd(x, hermitian=True).Vh, x)
    check(linalg.pinv(x, hermitian=True), near(np.diag([-0.25, 0]), dtype, x))
    check(linalg.matrix_rank(x, hermitian=True), np.int64(1))


@for_dtypes(FACTORABLE)
def test_eigh(solver, dtype):
    for shape in SQUARES:
        a = noise(shape, dtype)
        check_eigh(a + adjoint(a), solver)


@for_dtypes(FACTORABLE)
def test_eig(solver, dtype):
    for shape in [(1, 1), (2, 2), (7, 7), (50, 50), (2, 2, 5, 5), (0, 0), (0, 3, 3)]:
        check_eig(tame(shape, dtype), solver)


@for_dtypes(FACTORABLE)
@pytest.mark.parametrize("shape", [(5, 5), (70, 70), (9, 5, 5)], ids=str)
@pytest.mark.parametrize("flaw", ["zero", "ones", "zero column", "graded", "huge", "tiny"])
def test_matrices_that_break_careless_methods(solver, dtype, shape, flaw):
    a, limits = tame(shape, dtype), np.finfo(dtype)
    factor = {
        "zero": 0,
        "zero column": np.arange(shape[-1]) != 1,
        "graded": np.geomspace(1, limits.eps**1.5, shape[-1]),
        "huge": 2.0 ** (limits.maxexp - 8),
        "tiny": 2.0 ** (limits.minexp + 40),
    }
    a = np.ones_like(a) if flaw == "ones" else (a * factor[flaw]).astype(dtype)
    if a.ndim > 2:
        a[::2] = tame(shape, dtype)[::2] * dtype.type(abs(a).max() or 1)
    check_qr(a, solver)
    check_svd(a, solver)
    check_eigh(a + adjoint(a), solver)


@for_dtypes(FACTORABLE)
def test_eig_at_any_scale(solver, dtype):
    limits = np.finfo(dtype)
    for scale in (0, 2.0 ** (limits.maxexp - 8), 2.0 ** (limits.minexp + 40)):
        check_eig(tame((5, 5), dtype) * dtype.type(scale), solver)


def test_batches_longer_than_one_call(solver):
    count = 33_001 if solver == "cuda" else 11
    a = tame((count, 3, 3), FLOAT32, hermitian=True)
    x = tc.array(a, device=solver)
    check(linalg.cholesky(x), near(np.linalg.cholesky(wide(a)), FLOAT32, a))
    check(linalg.svdvals(x), near(np.linalg.svdvals(wide(a)), FLOAT32, a))
    check_qr(a, solver)
    check_eigh(a[: count // 8], solver)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_iterative_methods_refuse_what_is_not_finite(solver, bad):
    x = tc.array([[1, 0], [bad, 1]], device=solver)
    for name in ("eig", "eigvals", "eigh", "eigvalsh", "svd", "svdvals", "pinv", "matrix_rank"):
        with pytest.raises(linalg.LinAlgError, match=f"{name}: .* infs or NaNs"):
            getattr(linalg, name)(x)


def test_numpy_s_functions_and_options_come_here(solver):
    x = tc.array([[2.0, 1], [1, 2]], device=solver)
    check(np.linalg.svd(x, compute_uv=False), near([3, 1], np.float64, x), device=solver)
    check(np.linalg.eigh(x, UPLO="U").eigenvalues, near([1, 3], np.float64, x), device=solver)
    with pytest.raises(ValueError, match="mode must be"):
        linalg.qr(x, "thin")
    with pytest.raises(tc.NotSupportedError, match="deprecated mode"):
        linalg.qr(x, "economic")
    with pytest.raises(ValueError, match="UPLO must be"):
        linalg.eigh(x, "lower")
