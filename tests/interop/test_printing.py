"""Tensors print as NumPy's arrays and scalars do."""

import numpy as np
import pytest

import tinycuda as tc
from support.inputs import place

ARRAYS = [
    np.array([1 / 3, -2.5, 1e-9, np.nan]),
    np.arange(24, dtype=np.float32).reshape(2, 12) / 7,
    np.arange(1100).reshape(11, 100),
    np.array([True, False]),
    np.array([1 / 3 + 2j]),
    np.array(0.1, np.float32),
    np.zeros((0, 3)),
    np.zeros(0, int),
]
OPTIONS = [
    {},
    {"precision": 2, "suppress": True, "sign": "+", "linewidth": 30, "nanstr": "?"},
    {"threshold": 3, "edgeitems": 1, "floatmode": "fixed"},
    {"threshold": 3, "edgeitems": 0},
    {"formatter": {"float_kind": "{:.1f}".format}},
    {"legacy": "1.25"},
]


@pytest.mark.parametrize("options", OPTIONS)
def test_the_print_options_are_obeyed(device, options):
    for values in ARRAYS:
        x = place(values, device)
        with tc.printoptions(**options):
            assert (str(x), f"{x}") == (str(values), f"{values}")
            for name in ("array2string", "array_str", "array_repr"):
                for arguments in [(), (40, 3, True)]:
                    text = getattr(tc, name)(x, *arguments)
                    assert text == getattr(np, name)(values, *arguments)
            assert np.array2string(values, None, None, None, ", ", "Tensor(", suffix=",") in repr(x)


def test_the_options_of_array2string(device):
    values = ARRAYS[2]
    for options in ({"threshold": 2000}, {"edgeitems": 5, "separator": ";", "prefix": "x = "}):
        text = tc.array2string(place(values, device), **options)
        assert text == np.array2string(values, **options)
    assert tc.array2string(np.array(["a"])) == "['a']" and tc.array_str([1, 2]) == "[1 2]"


def test_repr_can_be_overridden(device):
    with tc.printoptions(override_repr=lambda x: f"<{x.size}>"):
        assert repr(tc.zeros(3, device=device)) == "<3>"


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "?"])
def test_scalars_print_as_numpys(device, dtype):
    values = np.array([10 / 3]).astype(dtype)
    for options in ({}, {"precision": 2}, {"legacy": "1.13"}):
        with tc.printoptions(**options):
            ours, theirs = (
                (str(x), f"{x} {x:8.3f} {x:>6}", "%s %d %.2e" % (x, x, x))  # noqa: UP031
                for x in (place(values, device)[0], values[0])
            )
        assert ours == theirs
