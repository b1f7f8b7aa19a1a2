"""NumPy's functions and ufuncs on tensors, and the libraries that work through them."""

import io
import itertools

import numpy as np
import numpy.lib.recfunctions
import pytest

import tinycuda as tc
from support.checking import check
from support.inputs import place, small_integers

VALUES = small_integers((4, 6), np.float32)


def at(ufunc, x, *arguments):
    ufunc.at(x, *arguments)
    return x


def method(ufunc, name, x, *arguments, **options):
    """Not by way of NumPy, which before 2.5 leaks the operand when such a call raises."""
    return x.__array_ufunc__(ufunc, name, x, *arguments, **options)


def copied(x, source, **options):
    np.copyto(x, source, **options)
    return x


CALLS = """
np.power(x, 2)
np.arctan2(abs(x) * 0, 1)
np.mod(x, 3)
np.invert(x > 0)
np.divmod(x, 2)[1]
np.add(x, 1, out=x)
np.add(x, x, dtype=np.float64)
np.add(x.astype(np.int8), 127, dtype=np.int16)
np.multiply(x, 0.1, dtype=np.float64)
np.less(x, 0.5, dtype=bool)
np.add(x, 0.5, out=x.astype(np.int32), casting="unsafe")
np.divide(1, x, out=np.zeros_like(x), where=x != 0)
np.negative(x, out=x, where=[True, False] * 3)
np.power(2, x.astype(int), out=np.ones_like(x, int), where=x >= 0)
np.add(x, 1, order="F")
np.matmul(x, x.T, dtype=np.float64)
np.subtract.outer(x[0], x)
np.multiply.outer([1, 2], x[0], dtype=np.float64)
np.add.reduce(x)
np.add.reduce(x > 0, axis=None)
np.add.reduce(x, 1, np.float64, keepdims=True)
np.add.reduce(x, out=np.zeros_like(x[0]), initial=5)
np.multiply.reduce(x, axis=1, where=x != 0)
np.maximum.reduce(x, axis=(0, 1))
np.minimum.reduce(x, where=x > 0, initial=9)
np.maximum.reduce(x[:0], initial=-1)
np.logical_and.reduce(x)
np.logical_or.reduce(x > 2, where=x < 3)
np.add.accumulate(x)
np.multiply.accumulate(x, axis=1, dtype=np.float64)
at(np.add, x, [0, 0, 2], 1)
at(np.maximum, x, ([0, 0], [1, 1]), [7, 5])
np.sum(x)
np.sum(a=x, axis=1, out=None)
np.sum(x, where=x > 0)
np.amax(x, 0, initial=2)
np.max(x, 0, np.zeros_like(x[0], float), False, 0.1)
np.any(x, 1, np.zeros_like(x[:, 0], bool), where=x < 0)
np.sum(x, 0, None, None, True, 2, x > 0)
np.sum(np.full_like(x, 6e4, np.float16), 0, out=np.zeros_like(x[0]), initial=0.5)
np.sum(np.full_like(x, 6e4, np.float16), 0, out=np.zeros_like(x[0]), where=x > 0)
np.sum(np.full_like(x[0, :2], 6e4, np.float16), initial=-6e4)
np.sum(x.astype(np.int8), 0, out=np.zeros_like(x[0]), initial=0.5)
np.prod(np.full_like(x, 2**62, int), 0, out=np.zeros_like(x[0], float), initial=2)
np.min(x.astype(np.int8), 0, out=np.zeros_like(x[0]), initial=300.5, where=x > 2)
np.maximum.reduce(x[:0].astype(np.uint8), out=np.zeros_like(x[0]), initial=-0.5)
np.clip(x, a_min=0, a_max=1)
np.around(x / 4, 1)
np.transpose(x)
np.reshape(x, (6, 4), order="F")
np.ravel(x.T)
np.concatenate([x, x], axis=1)
np.concatenate((x, x), dtype=np.float64)
np.concatenate([x[:2], x[2:]], out=np.zeros_like(x))
np.stack([x, x], axis=-1, out=None)
np.where(x > 0, x, 0)
np.sort(x, axis=0)
np.cumsum(x)
np.take(x, [1, 0], axis=1)
np.copy(x)
np.zeros_like(x, shape=(2, 1))
np.full_like(x, 2.5, dtype=np.int8, order="F")
np.add(2, x, out=None, where=[True] * 6)
np.ones(3, like=x)
np.arange(3, like=x)
np.asarray([1, 2], like=x)
np.array([1, 2], ndmin=2, like=x)
copied(x, x[::-1])
copied(x, 7, where=x > 0)
copied(x, np.arange(6.0))
"""


@pytest.mark.parametrize("call", CALLS.strip().splitlines())
def test_a_call_stays_on_the_device(device, call):
    x = place(VALUES, device)
    with tc.forbid_sync():
        result = eval(call, globals(), {"x": x})
    with np.errstate(all="ignore"):
        check(result, eval(call, globals(), {"x": VALUES.copy()}), call, device=device)
    assert (result is x) == ("out=x)" in call or "out=x," in call or call[:3] != "np.")


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("np.add(x, 0.5, out=x.astype(int))", TypeError),
        ("np.add(x, x, dtype=int)", TypeError),
        ("np.add(x, x, out=x, where=x)", TypeError),
        ("np.add(x, x, out=x[0], dtype=np.float32)", ValueError),
        ("method(np.maximum, 'reduce', x, where=x > 0)", ValueError),
        ("method(np.add, 'reduce', x, out=(x,), initial=1)", ValueError),
        ("method(np.add, 'accumulate', x, axis=None)", ValueError),
        ("np.copyto(x.astype(int), x)", TypeError),
        ("np.concatenate([x, x], dtype=int)", TypeError),
        ("np.sum(x, axis=2)", np.exceptions.AxisError),
    ],
)
def test_a_mistake_raises_as_in_numpy(device, call, error):
    for x in (VALUES.copy(), place(VALUES, device)):
        with pytest.raises(error):
            eval(call, globals(), {"x": x})


@pytest.mark.parametrize(
    "function", [np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj]
)
def test_questions_about_shape_and_dtype_read_no_values(device, function):
    for values in (VALUES, VALUES * 1j):
        x = place(values, device)
        with tc.forbid_sync():
            assert function(x) == function(values)


def test_may_share_memory_compares_addresses(device):
    x = tc.array(VALUES, device=device)
    parts = [np.s_[0], np.s_[1], np.s_[::-1, 5], np.s_[0, :5], np.s_[:0], np.s_[1, 0, ...]]
    with tc.forbid_sync():
        for a, b in itertools.product(parts, repeat=2):
            assert np.may_share_memory(x[a], x[b]) is np.may_share_memory(VALUES[a], VALUES[b])
    assert not np.may_share_memory(x, x.copy())
    assert np.may_share_memory(np.asarray(x), x) is (device == "cpu")


@pytest.mark.parametrize(
    "call",
    [
        "np.where(x > 0, 'yes', 'no')",
        "np.sum(x, dtype=np.longdouble)",
        "np.add(x, x, dtype=object)",
        "np.frompyfunc(abs, 1, 1)(x)",
        "np.lib.recfunctions.unstructured_to_structured(x, names=list('abcdef'))",
    ],
)
def test_what_we_lack_runs_in_numpy_but_never_off_a_gpu(device, call):
    x = place(VALUES, device)
    if x.is_cuda:
        with pytest.raises(TypeError, match=r"cuda:0.*\.cpu\(\)"):
            eval(call, globals(), {"x": x})
    else:
        results = (eval(call, globals(), {"x": given}) for given in (x, VALUES))
        np.testing.assert_array_equal(*results, strict=True)


@pytest.mark.parametrize(
    "call",
    [
        "np.reshape(x, None)",
        "np.round(x, True)",
        "np.split(x, [None, 2])[1]",
        "np.take(x, 1.5)",
        "np.repeat(x, 1.5)",
        "np.append(x, 2**70)",
        "np.choose([0, 1, 0, 0, 1, 1], [x[0], x[1]], mode=None)",
        "np.extract(np.ma.array([1, 1, 0, 1], mask=[0, 1, 0, 0]), x)",
        "np.union1d(x.astype(np.int8), 1)",
    ],
)
def test_unusual_arguments_give_numpys_answer_for_a_cpu_tensor(call):
    ours, theirs = (eval(call, globals(), {"x": x}) for x in (tc.array(VALUES), VALUES))
    np.testing.assert_array_equal(np.asarray(ours), theirs, strict=True)


def test_a_type_error_of_our_own_is_not_hidden_by_a_retry(monkeypatch):
    def broken(*args, **kwargs):
        raise TypeError("a bug")

    monkeypatch.setattr(tc, "median", broken)
    with pytest.raises(TypeError, match="a bug"):
        np.median(tc.ones(3))


def test_functions_are_looked_up_when_they_are_called(monkeypatch):
    monkeypatch.setattr(tc, "unwrap", lambda p: "ours", raising=False)
    assert np.unwrap(tc.ones(2)) == "ours"


def test_other_arrays_get_their_turn():
    class Other:
        def __array_function__(self, func, types, args, kwargs):
            return "theirs"

    assert np.concatenate([tc.ones(2), Other()]) == "theirs"


def test_numpy_writes_tensors_to_files_and_arrays(device):
    x, file, target = place(VALUES, device), io.BytesIO(), np.zeros_like(VALUES)
    np.savez(file, x=x)
    file.seek(0)
    np.copyto(target, x)
    assert np.load(file)["x"].tolist() == target.tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    "name",
    "allclose array_equal equal almost_equal array_almost_equal array_max_ulp".split(),  # noqa: SIM905
)
def test_numpys_assertions(device, name):
    assertion = getattr(np.testing, f"assert_{name}")
    for values in (VALUES, VALUES[0, 0, ...]):
        assertion(place(values, device), values)
        assertion(values, place(values, device))
        with pytest.raises(AssertionError):
            assertion(place(values + 1, device), values)


PLOTS = """
axes.plot(v)
axes.plot(v, x.T)
axes.semilogy(v, v)
axes.step(v, v)
axes.scatter(v, v, c=v, s=v)
axes.bar(v, v, yerr=v)
axes.barh(np.arange(6), v)
axes.hist(v, bins=3)
axes.hist2d(v, v)
axes.errorbar(v, v, yerr=v)
axes.fill_between(v, v, v * 2)
axes.stackplot(v, v, v)
axes.stem(v, v)
axes.boxplot([v, v])
axes.pie(v)
axes.imshow(x, vmin=x.min(), vmax=x.max())
axes.pcolormesh(x)
axes.contourf(x)
axes.quiver(x, x)
axes.axhline(v.mean())
axes.set_xlim(v.min(), v.max())
"""


@pytest.fixture
def figures():
    return pytest.importorskip("matplotlib.figure")


def test_matplotlib_draws_what_it_would_of_arrays(device, figures):
    def draw(call, convert):
        figure, pixels = figures.Figure((1, 1), dpi=40), io.BytesIO()
        names = {"x": convert(VALUES), "v": convert(np.arange(1.0, 7))}
        eval(call, {"np": np, "axes": figure.add_subplot()} | names)
        figure.savefig(pixels, format="rgba")
        return pixels.getvalue()

    for call in PLOTS.strip().splitlines():
        assert draw(call, lambda values: place(values, device)) == draw(call, np.copy), call
