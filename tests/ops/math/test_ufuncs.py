"""The ufunc type's keywords and methods, and the ufuncs that are composed."""

import inspect
import pickle
import weakref

import numpy as np
import pytest

import tinycuda as tc
from support.inputs import place

NAMES = sorted(n for n in np.__all__ if isinstance(getattr(np, n), np.ufunc) and n != "isnat")
SPECIAL = [0, -0.0, 1, -1, 0.5, -2.5, 3, 8, 1e-3, 1000.25, np.inf, -np.inf, np.nan]
COMPOSED = """
    deg2rad rad2deg fabs rint float_power heaviside lcm logaddexp2 divmod modf spacing
    frexp bitwise_count
"""
EXACT = {"fabs", "rint", "heaviside", "divmod", "modf", "spacing", "frexp", "ldexp"}


def same(ours, theirs, device, *, ulps=0):
    __tracebackhide__ = True
    if isinstance(theirs, tuple):
        for a, b in zip(ours, theirs, strict=True):
            same(a, b, device, ulps=ulps)
        return
    assert ours.device.type == device
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    assert tc.isscalar(ours) == np.isscalar(theirs)
    if ulps and theirs.dtype.kind in "fc":
        info = np.finfo(theirs.dtype)
        np.testing.assert_allclose(ours.numpy(), theirs, ulps * info.eps, info.smallest_normal)
    else:
        np.testing.assert_array_equal(ours.numpy(), theirs)


def edges(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        return np.array([0, 1, 6, 15, 100, info.max, info.min, info.min + 12], dtype)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        rare = [info.max, info.smallest_normal, 3 * info.smallest_subnormal, 1 - info.epsneg]
        return np.array([*SPECIAL, *rare], dtype)
    return np.array([0, 1, 2 - 1j] if dtype.kind == "c" else [0, 1], dtype)


def test_each_of_numpys_is_one_type_with_its_attributes():
    for name in NAMES:
        ours, theirs = getattr(tc, name), getattr(np, name)
        assert type(ours) is tc.ufunc, name
        for attribute in ("nin", "nout", "nargs", "identity", "signature"):
            assert getattr(ours, attribute) == getattr(theirs, attribute), (name, attribute)
        assert pickle.loads(pickle.dumps(ours)) is weakref.ref(ours)() is ours
        assert "dtype" in inspect.signature(ours).parameters and ours.__doc__


@pytest.mark.parametrize("name", COMPOSED.split())
def test_composed_functions(device, name):
    theirs = getattr(np, name)
    for dtype in ("bool", "int8", "uint16", "int64", "float16", "float32", "float64", "complex64"):
        args = [edges(dtype), edges(dtype)[:, None]][: theirs.nin]
        tensors = [place(x, device) for x in args]
        try:
            with np.errstate(all="ignore"):
                expected = theirs(*args)
        except TypeError:
            with pytest.raises(TypeError):
                getattr(tc, name)(*tensors)
            continue
        if name == "float_power" and dtype == "complex64":
            expected, tensors[0] = theirs(args[0][1:], args[1]), tensors[0][1:]
        with tc.forbid_sync():
            result = getattr(tc, name)(*tensors)
        if name == "logaddexp2":  # the sum may cancel, so the error is of the larger term or of 1
            bound = 4 * np.finfo(expected.dtype).eps
            np.testing.assert_allclose(result.numpy(), expected, bound, bound)
        else:
            same(result, expected, device, ulps=0 if name in EXACT else 8)
        if name == "modf":
            is_number = ~np.isnan(expected[0])
            assert (np.signbit(result[0].numpy()) == np.signbit(expected[0]))[is_number].all()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_ldexp_rounds_once(device, dtype):
    x = np.concatenate([edges(dtype), np.random.default_rng(0).random(50).astype(dtype)])
    powers = np.array(
        [*range(-1100, -1000), *range(-160, 160), 1023, 1024, 2097, -2098, 2**31 - 1], np.int32
    )
    with np.errstate(all="ignore"):
        expected = np.ldexp(x, powers[:, None])
    same(tc.ldexp(place(x, device), place(powers[:, None], device)), expected, device)


def test_composed_functions_keep_bfloat16_and_weak_numbers(device):
    x = tc.asarray([1.5, np.nan], tc.bfloat16, device=device)
    assert tc.fmax(x, 2.0).dtype == tc.modf(x)[0].dtype == tc.bfloat16
    assert tc.fmax(x, 2.0).tolist() == [2, 2]
    assert tc.fmax(x, x.astype(tc.float16)).dtype == tc.float32
    assert tc.add(x, x, dtype=tc.float32).dtype == tc.float32


CALLS = [
    "np.add(i, i, dtype=np.float32)",
    "np.add(b, 300, dtype=np.int16)",
    "np.add(x, 0.5, out=i.copy(), casting='unsafe')",
    "np.add(x, 1, signature='dd->d')",
    "np.sqrt(abs(b), dtype=np.float64)",
    "np.less(x, i, dtype=bool)",
    "np.divide(x, i, out=np.zeros_like(x), where=i != 0)",
    "np.power(i, i, out=np.ones_like(i), where=i >= 0)",
    "np.negative(x, out=(x.copy(),))",
    "np.modf(x, out=(x.copy(), None))",
    "np.divmod(i, 3, i.copy(), i.copy(), where=m)",
    "np.divmod(x[0, 0], 2.0, out=(x[1].copy(), None))",
    "np.sum(i, axis=0, out=b[0].astype(np.uint64))",
    "np.nansum(x, axis=1, where=[1, 0, 1, 1, 0])",
    "(np.add.at(i, [0, 0, 1], 1.5), i)[1]",
    "np.fmax(x, 0, out=x.copy(), where=m)",
    "np.subtract.outer(x[0], i[:, 0], dtype=np.float64)",
    "np.divmod.outer(i[0], [2, 3])",
    "np.matmul(i, i.T, dtype=np.float64)",
    "np.matmul(i, i, axes=[(1, 0), (0, 1), (1, 0)])",
    "np.vecdot(i, i, axis=0, keepdims=True)",
    "np.vecdot(i, i, out=x[:, 0].copy())",
    "np.clip(x, -1, 1, out=i.copy(), casting='unsafe')",
    "np.clip(a=i, a_min=None, a_max=2, dtype=np.float32)",
    "np.sum(a=i, axis=1, where=m, initial=5)",
    "np.prod(i, 0, None, None, True, 2, m)",
    "np.max(x, axis=0, where=m, initial=-100)",
    "np.min(x[:0], axis=0, initial=3)",
    "np.any(i > 2, where=m[0])",
    "np.all(i > -3, axis=0, where=m)",
    "np.mean(i, axis=1, where=m)",
    "np.var(x, axis=1, where=m, ddof=1)",
    "np.std(x + 1j * x, where=m, keepdims=True)",
    "np.std(x, axis=1, mean=np.mean(x, axis=1, keepdims=True))",
    "x.sum(where=m)",
    "np.add.reduce(b, None)",
    "np.add.reduce(x, (0, 1), np.float64, keepdims=True)",
    "np.logical_xor.reduce(i, 1)",
    "np.bitwise_and.reduce(b[:0])",
    "np.bitwise_or.reduce(i, 1, where=m)",
    "np.gcd.reduce(6 * i, None)",
    "np.lcm.reduce(i[2])",
    "np.fmin.reduce(np.where(m, x, np.nan), 1)",
    "np.hypot.reduce(x, 1)",
    "np.logaddexp.reduce(x, None)",
    "np.subtract.reduce(i, 1)",
    "np.subtract.reduce(i, 0, initial=7, where=m)",
    "np.divide.reduce(i[2])",
    "np.add.accumulate(b, 1)",
    "np.multiply.accumulate(x, out=x.copy())",
    "np.maximum.accumulate(np.where(m, x, np.nan), 1)",
    "np.minimum.accumulate(i.astype(np.uint64), 1)",
    "np.logical_or.accumulate(i > 1)",
    "np.bitwise_xor.accumulate(i, 1)",
    "np.subtract.accumulate(x, 1)",
    "np.add.reduceat(b, [0, 2, 2, 1], 1)",
    "np.multiply.reduceat(x, i[2, :1] * 0)",
    "np.maximum.reduceat(i.astype(np.uint64), [0, 3], -1)",
    "np.logical_and.reduceat(i, [0, 1])",
    "np.bitwise_or.reduceat(i, [0, 1, 2, 4], 1)",
    "np.subtract.reduceat(x, [0], 1)",
    "np.add.reduceat(x, [])",
    "(np.multiply.at(i, ([0, 0, 1, 0], [1, 1, 2, 1]), [2, 3, 4, 5]), i)[1]",
    "(np.subtract.at(x, [2, 2], 1.5), x)[1]",
    "(np.negative.at(i.T, [0, 1, 1]), i)[1]",
    "(np.logical_or.at(m, m[::-1], True), m)[1]",
]


def operands(convert):
    i = np.arange(-6, 9).reshape(3, 5)
    values = {
        "i": i,
        "x": (i * 0.75).astype(np.float32),
        "b": (i * 9).astype(np.int8),
        "m": i % 3 != 1,
    }
    return {name: convert(value) for name, value in values.items()}


@pytest.mark.parametrize("call", CALLS)
def test_keywords_and_methods_alike_under_both_names(device, call):
    expected = eval(call, {"np": np, **operands(np.copy)})
    for module in (tc, np):
        same(
            eval(call, {"np": module, **operands(lambda x: place(x, device))}),
            expected,
            device,
            ulps=4,
        )


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("np.add(x, x, dtype=int)", TypeError),
        ("np.add(x, i, casting='no')", TypeError),
        ("np.add(x, x, axis=0)", TypeError),
        ("np.add(x)", TypeError),
        ("np.add(x, x, out=(x, x))", ValueError),
        ("np.sin.reduce(x)", ValueError),
        ("np.subtract.reduce(x, None)", ValueError),
        ("np.maximum.reduce(x[:0])", ValueError),
        ("np.max(x, where=m)", ValueError),
        ("np.less.reduce(x)", TypeError),
        ("np.add.accumulate(x, None)", ValueError),
        ("np.add.reduceat(x, [3])", IndexError),
        ("np.add.at(x, [0])", ValueError),
        ("np.matmul.reduce(x)", RuntimeError),
    ],
)
def test_mistakes_raise_as_in_numpy(device, call, error):
    for module, convert in ((np, np.copy), (tc, lambda x: place(x, device))):
        with pytest.raises(error):
            eval(call, {"np": module, **operands(convert)})


def test_a_numpy_array_receives_the_result(device):
    total = before = np.ones(3)
    total += tc.arange(3, device=device)
    assert total is before and total.tolist() == [1, 2, 3]


@pytest.mark.parametrize("shape", [(1, 200_000, 1), (2, 1500, 3), (70, 600, 1)])
def test_segments_of_any_lengths_in_any_order(device, shape):
    rng = np.random.default_rng(0)
    values = rng.integers(-1000, 1000, shape)
    length = shape[1]
    for starts in (
        [0],
        [0, 256, 512, 255, length - 1],
        rng.integers(0, length, 40),
        np.arange(0, length, 3),
    ):
        for name, dtype in (("add", "int64"), ("add", "float64"), ("minimum", "float32")):
            x = values.astype(dtype)
            on_device = place(np.array(starts), device)
            with tc.forbid_sync():
                result = getattr(tc, name).reduceat(place(x, device), on_device, 1)
            same(result, getattr(np, name).reduceat(x, starts, 1), device)


def test_a_segment_keeps_its_digits_beside_large_neighbours(device):
    x = tc.asarray([1e30, 1e30, 1, 2, np.inf, 5], tc.float32, device=device)
    assert tc.add.reduceat(x, [0, 2, 4, 5]).tolist()[1:] == [3, np.inf, 5]
