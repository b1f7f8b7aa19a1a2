"""geomspace, and NumPy's options of the other ranges."""

import numpy as np
import pytest

import tinycuda as tc
from support.cases import compare, for_cases
from support.checking import check
from support.gradients import check_gradient
from support.mirroring import refuses_values

SPACES = {
    "geomspace": lambda xp, on: xp.geomspace(on(1), 1000, 7),
    "negative": lambda xp, on: xp.geomspace(-8, on(-0.5), 4, endpoint=False),
    "complex": lambda xp, on: xp.geomspace(on([1j, -1]), [4j, 1], 5),
    "axis and dtype": lambda xp, on: xp.geomspace(on([[1], [2]]), on([3, 9]), 3, True, "f4", -1),
    "few values": lambda xp, on: [xp.geomspace(on(3), 7, num) for num in (0, 1)],
    "bases": lambda xp, on: xp.logspace(0, 3, 4, base=on([2, 3]), axis=-1),
    "bases that broadcast": lambda xp, on: xp.logspace(on([0, 1]), 2, 3, base=[[2], [3], [5]]),
    "one base": lambda xp, on: xp.logspace(on([0, 1], "f4"), 2, 3, base=on(2, "f4")),
}


@for_cases(SPACES)
def test_numpys_values(device, case):
    compare(case, (np, tc), device, ulps=32)


def test_the_ends_of_geomspace_are_exact_and_not_zero(device):
    check(tc.geomspace(0.3, 20.3, 3, device=device)[::2], [0.3, 20.3], device=device)
    with pytest.raises(ValueError, match="zero"):
        tc.geomspace(0, 1, device=device)
    ends = tc.arange(2, device=device)
    refuses_values(ValueError, "zero", device, lambda: tc.geomspace(1, ends))


def test_equal_infinite_ends(device):
    check(tc.linspace(np.inf, np.inf, 3, device=device), [np.inf] * 3)
    check(tc.linspace([np.inf, 1], [np.inf, 3], 3, device=device)[1], [np.inf, 2])


def test_gradients(device):
    check_gradient(lambda a, b: tc.geomspace(a, b, 4), [1, -2], [3, -2], device=device)
    check_gradient(lambda a, b: tc.linspace(a, b, 4), [1, 2], [3, 2], device=device)
    check_gradient(lambda base: tc.logspace(0, 2, 4, base=base), [2, 3], device=device)


def test_numpys_keywords(device):
    like = tc.ones(1, device=device)
    check(tc.arange(stop=3, like=like), np.arange(3), device=device)
    check(tc.identity(2, like=like), np.identity(2), device=device)
    check(tc.eye(2, like=like, device="cpu"), np.eye(2), device="cpu")
    for k in (-1, 0, 2):
        matrix = tc.eye(N=3, M=4, k=k, order="F", like=like)
        check(matrix, np.eye(3, 4, k), device=device)
        assert matrix.strides == (8, 24)
    with pytest.raises(TypeError, match="like"):
        tc.arange(3, like=[1])
    with pytest.raises(tc.NotSupportedError, match="real"):
        tc.arange(0, 4j, 1j)
