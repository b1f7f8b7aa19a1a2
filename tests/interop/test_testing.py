"""tinycuda.testing."""

import numpy as np
import pytest

import tinycuda as tc
from support.inputs import place

COMPARISONS = [
    "assert_allclose",
    "assert_almost_equal",
    "assert_array_almost_equal",
    "assert_array_almost_equal_nulp",
    "assert_array_equal",
    "assert_array_max_ulp",
    "assert_equal",
]


@pytest.mark.parametrize("name", COMPARISONS)
def test_an_assertion_passes_and_fails(device, name):
    values, compare = np.array([[1.0, 2.0], [3.0, 4.0]]), getattr(tc.testing, name)
    x = place(values, device)
    for same in (x, values, values.tolist(), [x[0], x[1]]):
        compare(x, same)
    for other in (place(values + 0.01, device), values.T):
        with pytest.raises(AssertionError):
            compare(x, other)


def test_scalars_containers_and_keywords(device):
    x, testing = place(np.array([1.0, np.nan, 2.0]), device), tc.testing
    testing.assert_equal({"a": [x, x[1]]}, {"a": [x.numpy(), np.nan]})
    testing.assert_allclose(actual=x, desired=[1.5, np.nan, 2], atol=x[0])
    testing.assert_approx_equal(x[0], 1.0)
    testing.assert_array_less(x[0], x[2])
    for fail in (
        lambda: testing.assert_equal({"a": x[0]}, {"a": x[2]}),
        lambda: testing.assert_approx_equal(x[0], x[2]),
        lambda: testing.assert_array_less(x[2], x[0]),
        lambda: testing.assert_allclose(x, x, equal_nan=False),
        lambda: testing.assert_array_equal(x[:1], [1], strict=True),
    ):
        testing.assert_raises(AssertionError, fail)


def test_bfloat16_is_compared(device):
    x = place(np.array([1.5, np.nan], tc.bfloat16), device)
    tc.testing.assert_array_equal(x, x)
    tc.testing.assert_allclose(x, [1.501, np.nan], rtol=1e-2)
    with pytest.raises(AssertionError):
        tc.testing.assert_allclose(x, [1.501, np.nan], rtol=1e-5)


def test_the_other_names_are_numpys():
    names = {}
    exec("from tinycuda.testing import *", names)
    assert names["assert_raises"] is np.testing.assert_raises
    assert names["assert_equal"] is tc.testing.assert_equal is not np.testing.assert_equal
    assert not hasattr(tc.testing, "assert_nothing")
