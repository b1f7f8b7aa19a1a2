"""Factors and spectra."""

from typing import Any

from tinycuda._common.typing import Operand
from tinycuda._core import Tensor
from tinycuda._functions.shapes.manipulation import tril
from tinycuda.linalg._engine import engine_for
from tinycuda.linalg._matrices import adjoint, finite, read_matrices
from tinycuda.linalg._results import EigResult, QRResult, SVDResult


def cholesky(x: Operand, /, *, upper: bool = False) -> Tensor:
    """The lower triangular L with x = L L^H, or the upper U with x = U^H U.

    Reads only that triangle of x, and raises LinAlgError unless x is positive definite.
    """
    a = read_matrices("cholesky", x, square=True)
    factor = engine_for(a).cholesky("cholesky", adjoint(a) if upper else a)
    return adjoint(factor) if upper else factor


def qr(x: Operand, /, mode: str = "reduced") -> Any:
    """(Q, R), with orthonormal columns in Q and an upper triangular R.

    Q is square in mode "complete". Mode "r" gives R alone.
    """
    a = read_matrices("qr", x)
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    factors = engine_for(a).qr(a, mode)
    return factors[0] if mode == "r" else QRResult(*factors)


def _hermitian_spectrum(name: str, x: Operand, triangle: str, vectors: bool) -> list[Tensor]:
    a = read_matrices(name, x, square=True)
    if triangle not in ("L", "l", "U", "u"):
        raise ValueError(f"{name}: UPLO must be 'L' or 'U', not {triangle!r}")
    lower = tril(a if triangle in "Ll" else adjoint(a))
    return engine_for(a).eigh(name, finite(name, lower), vectors)


def eigh(x: Operand, /, UPLO: str = "L") -> EigResult:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns.

    Reads only the triangle that UPLO names.
    """
    return EigResult(*_hermitian_spectrum("eigh", x, UPLO, True))


def eigvalsh(x: Operand, /, UPLO: str = "L") -> Tensor:
    """The ascending eigenvalues of a Hermitian matrix, from the triangle that UPLO names."""
    return _hermitian_spectrum("eigvalsh", x, UPLO, False)[0]


def eig(x: Operand, /) -> EigResult:
    """The eigenvalues, in no set order, and the eigenvectors as columns. Both are complex."""
    a = read_matrices("eig", x, square=True)
    return EigResult(*engine_for(a).eig("eig", finite("eig", a), True))


def eigvals(x: Operand, /) -> Tensor:
    """The complex eigenvalues, in no set order."""
    a = read_matrices("eigvals", x, square=True)
    return engine_for(a).eig("eigvals", finite("eigvals", a), False)[0]


def singular_spectrum(name: str, a: Tensor, vectors: bool, full: bool = False) -> list[Tensor]:
    """S, or S, U and Vh."""
    return engine_for(a).svd(name, finite(name, a), vectors, full)


def svd(
    x: Operand, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """(U, S, Vh) with x = U diag(S) Vh and S descending, or S alone without `compute_uv`.

    With `full_matrices`, U and Vh are square. `hermitian` is a hint that changes nothing.
    """
    a = read_matrices("svd", x)
    values, *sides = singular_spectrum("svd", a, bool(compute_uv), bool(full_matrices))
    return SVDResult(sides[0], values, sides[1]) if sides else values


def svdvals(x: Operand, /) -> Tensor:
    """The singular values, in descending order."""
    return singular_spectrum("svdvals", read_matrices("svdvals", x), False)[0]
