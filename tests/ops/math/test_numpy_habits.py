"""NumPy's own names, the methods of its ufuncs, and the small functions that programs lean on."""

import copy
import inspect
import pickle
import sys

import numpy as np
import pytest

import tinycuda as tc
from support.checking import Expected, check
from support.dtypes import ALL, BFLOAT16, computed_in, convert, for_dtypes, named, result_dtype
from support.elementwise import ARITY, FUNCTIONS
from support.inputs import LAYOUTS, place, sample, small_integers
from support.tolerances import ulps_for

BINARY = [name for name, arity in ARITY.items() if arity == 2]


def test_names_of_one_numpy_ufunc_are_one_function():
    functions = {}
    for name in tc.__all__:
        if isinstance(ufunc := getattr(np, name, None), np.ufunc):
            assert functions.setdefault(ufunc, getattr(tc, name)) is getattr(tc, name), name


def test_other_synonyms(device):
    values = sample((3, 4), np.float64)
    x = place(values, device)
    check(tc.amax(x, 0), np.amax(values, 0))
    check(tc.amin(x, 1), np.amin(values, 1))
    check(tc.around(x, 1), np.around(values, 1))
    check(tc.concatenate([x, x], 1), np.concatenate([values, values], 1))
    check(tc.degrees(x), np.degrees(values))
    check(tc.radians(x), np.radians(values))
    check((x * 1j).conjugate(), (values * 1j).conjugate())
    check(tc.clip(x, a_min=0, a_max=None), np.clip(values, a_min=0, a_max=None))
    check(tc.clip(x, -1, a_max=1), np.clip(values, -1, a_max=1))
    assert isinstance(x, tc.ndarray)


@pytest.mark.parametrize("name", ["deg2rad", "rad2deg", "fabs", "rint"])
def test_functions_that_give_floats(device, name):
    reference = getattr(np, name)
    for dtype in ALL:
        values = sample(50, dtype)
        x = place(values, device)
        if dtype.kind == "c" and name != "rint":
            with pytest.raises(TypeError, match=name):
                getattr(tc, name)(x)
            continue
        wanted = result_dtype(reference, values)
        expected = convert(reference(convert(values, computed_in(wanted))), wanted)
        check(getattr(tc, name)(x), expected, str(dtype), device=device)
        out = tc.empty(50, wanted, device=device)
        assert getattr(tc, name)(x, out=out) is out
        check(out, expected, f"{dtype} into out")


@for_dtypes(named("int32", "float32", "complex64", "complex128"))
def test_angle(device, dtype):
    values = sample(50, dtype)
    exact, wanted = np.angle(values.astype(np.clongdouble)), np.angle(values).dtype
    ulps = ulps_for("atan2", wanted)
    check(tc.angle(place(values, device)), Expected(exact, wanted, ulps))
    check(tc.angle(place(values, device), True), Expected(np.degrees(exact), wanted, 2 * ulps + 1))


@for_dtypes()
def test_diff(device, dtype):
    values = small_integers((4, 6), dtype)
    calls = [(1, -1), (0, 0), (2, 0), (3, 1), (9, 1)]
    for (n, axis), layout in zip(calls, LAYOUTS, strict=False):
        result = tc.diff(place(values, device, layout), n, axis)
        check(result, np.diff(values, n, axis), f"{n} {axis}", device=device)
    x = place(values, device)
    check(tc.diff(x, append=x[:, :2]), np.diff(values, append=values[:, :2]))
    check(tc.diff(x, 1, 0, x[0, 0], x), np.diff(values, 1, 0, values[0, 0], values))
    if dtype != BFLOAT16:
        check(tc.diff(x, prepend=1), np.diff(values, prepend=1))


def test_outer_of_every_binary_function(device):
    a, b = np.arange(1, 7, dtype=np.int16).reshape(2, 3), np.arange(4, dtype=np.uint8)
    x, y = place(a, device, "fortran"), place(b, device)
    for name in BINARY:
        function = FUNCTIONS[name]
        check(function.outer(x, y), function(x[..., None], y).numpy(), name, device=device)
    check(tc.subtract.outer(y, x), np.subtract.outer(b, a))
    check(tc.subtract.outer(2.5, x), np.subtract.outer(2.5, a), device=device)
    out = tc.empty((4, 4), device=device)
    assert tc.multiply.outer(y, y, out=out) is out
    check(out, np.outer(b, b).astype(float))


@pytest.mark.parametrize("name", ["add", "maximum", "minimum"])
def test_reduce_and_at(device, name):
    ours, numpys = getattr(tc, name), getattr(np, name)
    for dtype in named("bool", "int8", "float32"):
        values = small_integers((3, 4, 5), dtype)
        x = place(values, device)
        for options in [{}, {"axis": None}, {"axis": (0, 2), "keepdims": True}, {"dtype": float}]:
            check(ours.reduce(x, **options), numpys.reduce(values, **options), str(options))
        check(ours.reduce([x[0], x[1]]), numpys.reduce([values[0], values[1]]), device=device)

        index, updates = ([0, 2, 0, 0], [1, 3, 1, -3]), small_integers((4, 5), dtype, seed=1)
        assert ours.at(x, index, place(updates, device)) is None
        numpys.at(values, index, updates)
        check(x, values, f"{dtype} at")


def test_binary_functions_still_behave_as_functions():
    for name in BINARY:
        function = FUNCTIONS[name]
        assert function.__name__ == name and name in repr(function)
        assert list(inspect.signature(function).parameters)[:3] == ["x1", "x2", "out"]
        assert pickle.loads(pickle.dumps(function)) is copy.deepcopy(function) is function
    x = tc.ones(2)
    assert tc.add.__call__(x, x, out=x) is tc.add(*[x, x, x]) is x
    assert type("Holder", (), {"add": tc.add})().add(x, 1).tolist() == [5, 5]


def test_a_plain_call_runs_no_python():
    x, events = tc.ones(2), []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        tc.add(x, x), tc.power(x, 3), tc.maximum(x, 0, out=x), tc.arcsin(x)
    finally:
        sys.setprofile(None)
    assert events and "call" not in events
