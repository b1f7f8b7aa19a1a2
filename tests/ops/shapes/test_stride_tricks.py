"""as_strided, and writes through it and through sliding windows."""

import numpy as np
import pytest
from numpy.lib import stride_tricks

import tinycuda as tc
from support.checking import check
from support.gradients import check_gradient, sample
from support.inputs import place
from tinycuda.lib.stride_tricks import as_strided, sliding_window_view

VALUES = np.arange(12, dtype=np.float32).reshape(3, 4)


def check_views(device, cases):
    x = place(VALUES, device)
    for key, *arguments in cases:
        expected = stride_tricks.as_strided(VALUES[key], *arguments)
        check(as_strided(x[key], *arguments), expected, str(arguments), device=device)


def test_views_within_the_tensor(device):
    cases = [(...,), (..., (2, 3)), (..., (), ()), (..., (5, 3), (8, 4)), (..., (2, 3), (0, 16))]
    cases += [(..., (0, 9), (400, 400)), (np.s_[::-1], (3, 2), (-16, 12)), (np.s_[:, ::2], (2, 2))]
    check_views(device, cases)


def test_views_may_reach_all_of_the_base(device):
    check_views(device, [(np.s_[0, :1], (3,), (20,)), (np.s_[1, 1:2], (2, 3), (-20, 12))])
    x = place(VALUES, device)
    with pytest.raises(ValueError, match="read-only"):
        as_strided(x.diagonal(), (2,), (4,))[0] = 1
    check_gradient(lambda x: as_strided(x[3:4], (3, 3), (-8, 16)), sample(8))


def test_writes(device):
    x = tc.zeros(6, device=device)
    as_strided(x, (2,), (24,))[...] = 1
    windows = sliding_window_view(x, 3, writeable=True)
    windows[2] += 5
    check(windows[1], [0.0, 5, 6])
    check(x, [1.0, 0, 5, 6, 5, 0])
    for view in (as_strided(x, writeable=False), as_strided(tc.broadcast_to(x, 6))):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 1


def test_gradients_add_up_and_overlapping_writes_are_refused():
    check_gradient(lambda x: as_strided(x, (2, 3, 3), (0, 16, 8)), sample(8))

    def fill_windows(x):
        y = tc.zeros(4)
        sliding_window_view(y, 2, writeable=True)[...] = x
        return y.sum()

    with pytest.raises(ValueError, match="repeats its elements"):
        tc.grad(fill_windows)(tc.ones(()))
    with pytest.raises(ValueError, match="repeats its elements"):
        fill_windows(1)


@pytest.mark.parametrize(
    ("error", "message", "shape", "strides"),
    [
        (ValueError, "out of bounds", (7,), None),
        (ValueError, "out of bounds", (2,), (-8,)),
        (ValueError, "out of bounds", (2, 2), (2**62, -(2**62))),
        (ValueError, "no view", (2, 2), (8,)),
        (ValueError, "no view", (-1,), (8,)),
        (tc.NotSupportedError, "whole elements", (2,), (4,)),
    ],
)
def test_bad_input(error, message, shape, strides):
    with pytest.raises(error, match=message):
        as_strided(tc.ones(6), shape, strides)
