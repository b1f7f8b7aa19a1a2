"""isclose, allclose and array_equal."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL, BFLOAT16, for_dtypes
from support.inputs import LAYOUTS, place, sample, special_values
from support.mirroring import mirror


@for_dtypes([dtype for dtype in ALL if dtype != BFLOAT16])
def test_every_pair_of_special_values(device, dtype):
    values = special_values(dtype)
    mirror("isclose", device, values[:, None], values)
    mirror("isclose", device, values[:, None], values, 0.25, 0.5, True)


def test_bfloat16(device):
    a = np.array([1, 1, np.inf, np.nan, 3e38], BFLOAT16)
    b = np.array([1.0078125, 1.25, np.inf, np.nan, -3e38], BFLOAT16)
    mirror("isclose", device, a, b, rtol=0.01, equal_nan=True)


def test_scalars_lists_and_tolerances_that_broadcast(device):
    x = np.array([0.1, 1, np.inf, np.nan], np.float32)
    for other in (0.1, 1, True, 1j, np.inf, np.nan, np.float64(0.1), [0.1, 1, 2, 3]):
        mirror("isclose", device, x, other, rtol=0, atol=0, equal_nan=True)
        mirror("isclose", device, other, x, rtol=0, atol=0)
    mirror("isclose", device, x, x + 0.5, atol=np.array([[0.1], [1]]))
    mirror("isclose", device, np.array([0, 255], np.uint8), 300, atol=50)
    check(tc.isclose(1, 1 + 1e-9), np.True_)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_whole_tensors_give_pythons_bool(device, layout):
    values = sample((5, 7), np.float32)
    x, y = place(values, device, layout), place(values, device)
    assert tc.array_equal(x, y) is tc.allclose(x, y) is tc.array_equal(x, values.tolist()) is True
    y[4, 6] *= 1 + 1e-6
    assert (tc.array_equal(x, y), tc.allclose(x, y), tc.allclose(x, y, 0)) == (False, True, False)
    x[0, 0] = y[0, 0] = np.nan
    assert (tc.allclose(x, y), tc.allclose(x, y, equal_nan=True)) == (False, True)
    assert (tc.array_equal(x, x), tc.array_equal(x, x, equal_nan=True)) == (False, True)


def test_shapes(device):
    x = tc.ones((2, 3), device=device)
    assert not tc.array_equal(x, x[0]) and not tc.array_equal(x, 1) and tc.allclose(x, x[0])
    assert tc.array_equal(x[:0], x[:0]) and tc.allclose(x[:0], 5)
    with pytest.raises(ValueError, match="broadcast"):
        tc.allclose(x, x.T)
    with pytest.raises(TypeError, match="isclose"):
        tc.isclose(x, "1")


def test_devices_do_not_mix(gpu):
    with pytest.raises(ValueError, match=r"allclose.*cuda:0 and cpu"):
        tc.allclose(tc.ones(2), tc.ones(2, device=gpu))
    assert tc.allclose(np.ones(2), tc.ones(2, device=gpu))
    assert tc.allclose(tc.ones(()), tc.ones(2, device=gpu))
