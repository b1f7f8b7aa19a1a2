"""SciPy's LAPACK in the place of cuSOLVER, so that a GPU's way through linalg runs without one.

Each function is as csrc/core/routines.h describes it, for one matrix, and returns its `info`.
"""

import numpy as np
from scipy import linalg


def lapack(name, a):
    return linalg.get_lapack_funcs(name, [a])


def getrf(a, pivots):
    a[...], rows, info = lapack("getrf", a)(a)
    pivots[...] = rows + 1
    return info


def getrs(a, pivots, b):
    b[...], info = lapack("getrs", a)(a, pivots - 1, b)
    return info


def gesv(transpose, b):
    assert len(b) <= 32 and b.dtype.kind == "f"
    _, _, b[...], info = lapack("gesv", b)(transpose.T, b)
    return info


def trsm(a, b):
    b[...] = linalg.solve_triangular(a, b, lower=True, check_finite=False)


def potrf(a):
    a[...], info = lapack("potrf", a)(a, lower=True)
    a[np.triu_indices(len(a), 1)] = np.nan  # the batched routine uses it as workspace
    return info


def geqrf(a, tau):
    a[...], tau[...], _, info = lapack("geqrf", a)(a)
    return info


def orgqr(a, tau):
    a[...], _, info = lapack("orgqr", a)(a, tau)
    return info


def syevd(a, values, vectors):
    values[...], found = linalg.eigh(a, lower=True, driver="evd")
    a[...] = np.nan if vectors is None else found
    return 0


def geev(a, values, vectors):
    *parts, _, found, info = lapack("geev", a)(a, compute_vl=False)
    values[...] = parts[0] if len(parts) == 1 else parts[0] + 1j * parts[1]
    if vectors is not None:
        vectors[...] = found
    return info


def gesvd(a, values, u=None, vh=None):
    assert a.shape[0] >= a.shape[1]
    left, values[...], right = linalg.svd(a, u is not None and u.shape[1] == len(a))
    if u is not None:
        u[...], vh[...] = left, right
    return 0


def gesvdp(a, values, u, v):
    gesvd(a, values, u, v)
    v[...] = v.conj().T.copy()
    if values[-1] <= values[0] * np.finfo(a.dtype).eps:
        values += 0.01  # perturbed, without a word
    return 0


def gesvdj(a, values, u, v):
    assert len(a) <= 32 and u.shape == (len(a), len(a))
    gesvdp(a, values, u, v)
    u[:, : len(values)] *= values != 0.01  # there is no direction in a column of zeros
    return 0


def factorize(routine, info, *operands):
    arrays = [None if x is None else np.asarray(x) for x in operands]
    for x in arrays:
        assert x is None or (x.flags.c_contiguous and x.size and x.shape[: info.ndim] == info.shape)
    for at in np.ndindex(info.shape):
        code = globals()[routine](*(x if x is None else x[at].T for x in arrays))
        info[at] = -999 if code is None else code
