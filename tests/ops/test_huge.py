"""More elements than a 32-bit index can count. Each test holds at most 4.3 GB."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from tinycuda import _core

LENGTH = 2**31 + 4096
MARKS = {5: 1, 2**31 - 1: 2, 2**31: 3, 2**31 + 1029: 9, LENGTH - 1: 4}


def marked(device):
    x = tc.zeros(LENGTH, dtype=tc.int8, device=device)
    for position, value in MARKS.items():
        x[position] = value
    return x


def check_marks(x, background, label):
    """x must be `marked` plus the background. Only the marks and a sum travel to the host."""
    for position, value in MARKS.items():
        check(x[position], np.int8(background + value), f"{label} at {position}")
    check(tc.sum(x), np.int64(background * LENGTH + sum(MARKS.values())), f"sum of {label}")


def test_maps(device):
    x = marked(device)
    check_marks(x + 1, 1, "x + 1")
    check_marks((x[::-1] + 2)[::-1], 2, "reversed x + 2")
    del x
    _core._empty_cache(device)


def test_reductions(device):
    x = marked(device)
    check(tc.argmax(x), np.int64(2**31 + 1029), "argmax")
    columns = np.zeros(4096, np.int8)
    for position, value in MARKS.items():
        columns[position % 4096] = max(columns[position % 4096], value)
    check(tc.max(tc.reshape(x, (-1, 4096)), axis=0), columns, "max of columns")
    del x
    _core._empty_cache(device)


BEYOND = 2**31 + 64


@pytest.mark.parametrize("side", ["m", "n", "k"])
def test_a_product_with_a_side_beyond_32_bits(gpu, side):
    x, two = tc.zeros(BEYOND, tc.float16, device=gpu), tc.full((1, 1), 2, tc.float16, device=gpu)
    x[0], x[2**30], x[-1] = 1, 2, 3
    if side == "k":
        assert (x @ x).item() == 14
    else:
        y = (x[:, None] @ two if side == "m" else two @ x[None]).ravel()
        assert (y[0].item(), y[-1].item(), y.sum().item()) == (2, 6, 12)
        del y
    del x
    tc.cuda.empty_cache()


def test_a_composed_product_adds_its_bias_before_it_rounds(gpu):
    """Here it is the distance between the rows that is beyond 32 bits."""
    x = tc.zeros((2, BEYOND), tc.float16, device=gpu)[:, :2]
    x[...] = [[2048, 1], [1, 2]]
    ones = tc.ones((2, 2), tc.float16, device=gpu)
    assert tc.nn.linear(x, ones, ones[0]).tolist() == [[2050, 2050], [4, 4]]
    del x
    tc.cuda.empty_cache()
