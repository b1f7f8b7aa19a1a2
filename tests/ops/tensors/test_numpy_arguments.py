"""NumPy's parameters and NumPy's arrays, in the functions that make and convert tensors."""

import operator

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import BFLOAT16
from support.processes import run_script

VALUES = np.arange(24.0).reshape(2, 3, 4)
MATRIX = np.array([[1.0, 2], [3, 4]])


@pytest.mark.parametrize(
    "call",
    [
        *(f"np.array(object=x, order={order!r}, ndmin=4, subok=True)" for order in "CFAK"),
        *(f"np.asarray(a=x, dtype=None, order={order!r})" for order in "cFAK"),
        *(f"x.astype('f4', {order!r}, 'same_kind', True, False)" for order in "CFK"),
        *(f"np.ones_like(a=x, order={order!r}, shape=(3, 2, 2))" for order in "CFAK"),
        "np.full_like(x, 2, None, 'K', True, (2, 2))",
        "np.zeros((2, 3), order='F', like=x)",
        "np.array([[1, 2], [3, 4]], order='F', ndmax=2, like=x)",
        "np.ascontiguousarray(a=[[1, 2]], like=x)",
        "np.asanyarray(x)",
        "np.asarray_chkfinite(x, order='C')",
        "np.asfortranarray(x)",
        "np.asfortranarray(x[0, 0, 0])",
        "np.require(x, 'f4', ['F', 'O'])",
        "np.require(np.broadcast_to(array=x[0, 0, 0], shape=3, subok=True), None, 'W')",
        "np.copy(a=x, order='F', subok=False)",
        "np.flip(m=np.squeeze(a=np.expand_dims(a=np.real(val=x), axis=0)))",
        "np.ravel(a=np.moveaxis(a=np.transpose(a=x), source=0, destination=1))",
        "x.view(type=np.ndarray).view(np.ndarray)",
        "x.astype('i1', casting='same_value')",
        "np.concatenate([x, x], None, dtype='i4', casting='unsafe')",
        "np.concatenate([x, x], None, np.zeros(48, 'f4', like=x))",
        "np.frombuffer(b'\\0\\0\\1\\0\\2\\0\\3', '>i2', 2, 1, like=x) + 0",
        "np.fromiter((i * i for i in range(9)), 'f4', 4, like=x)",
        "np.fromiter(x[0, 0], int, 2)",
        "np.fromfunction(lambda i, j, k: i * k + j, (2, 3), dtype=int, like=x, k=5)",
    ],
)
def test_values_and_layouts(device, call):
    for axes in [(0, 1, 2), (2, 1, 0), (1, 0, 2)]:
        x, a = tc.array(VALUES, device=device).transpose(axes), VALUES.transpose(axes)
        with tc.forbid_sync():
            got = eval(call, {"np": tc, "x": x})
        expected = eval(call, {"np": np, "x": a})
        check(got, expected, str(axes), device=device)
        for flag in "CF":
            assert got.flags[flag] == expected.flags[flag], axes
        assert tc.shares_memory(got, x) == np.shares_memory(expected, a), axes


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("np.asarray(x.T, order='C', copy=False)", ValueError),
        ("np.array([[1]], ndmax=1)", ValueError),
        ("np.array(x, ndmin=99)", ValueError),
        ("np.zeros(1, like=[1])", TypeError),
        ("x.astype(int, casting='same_kind')", TypeError),
        ("x.astype(int, casting='all')", ValueError),
        ("(x / 2).astype(int, casting='same_value').tolist()", ValueError),
        ("(-x).astype(int).astype('u8', casting='same_value').tolist()", ValueError),
        ("np.full(1, 2**63 - 1, like=x).astype(float, casting='same_value').tolist()", ValueError),
        ("np.asarray_chkfinite(x * np.inf).tolist()", ValueError),
        ("np.concatenate([x, x], dtype=int)", TypeError),
        ("np.concatenate([x, x], out=x)", ValueError),
        ("np.concatenate([x], out=x, dtype=float)", TypeError),
        ("np.require(x, None, ['C', 'F'])", ValueError),
        ("np.require(x, None, 'Q')", KeyError),
        ("np.copyto(x.astype(int), 0.5)", TypeError),
        ("np.copyto(x.astype('u1'), 300)", OverflowError),
        ("np.copyto(x, 1, where=x)", TypeError),
        ("np.copyto(x[0], x, where=x > 1)", ValueError),
        ("np.common_type(x > 1)", TypeError),
    ],
)
def test_errors(device, call, error):
    for xp, x in ((np, MATRIX.copy()), (tc, tc.array(MATRIX, device=device))):
        with pytest.raises(error):
            eval(call, {"np": xp, "x": x})


@pytest.mark.parametrize("source", [2, 0.5, [5, 6], np.float32(3), MATRIX[None] * 2], ids=str)
@pytest.mark.parametrize("where", [True, False, [1, 0], MATRIX > 2], ids=str)
def test_copyto(device, source, where):
    x, a = tc.array(MATRIX, "f4", device=device), MATRIX.astype("f4")
    with tc.forbid_sync():
        tc.copyto(x.T, source, where=where)
    np.copyto(a.T, source, where=where)
    check(x, a)
    tc.copyto(a, x + 1)
    check(x + 1, a)


def test_questions_about_types(device):
    x = tc.ones(2, "f4", device=device)
    with tc.forbid_sync():
        assert tc.isscalar(x.sum()) and tc.isscalar(x[0]) and tc.isscalar(1.5)
        assert not (tc.isscalar(x) or tc.isscalar(x[0, ...]) or tc.isscalar([1]))
        assert tc.iscomplexobj([1j]) and tc.isrealobj(x) and tc.isrealobj([x[0]])
        assert tc.common_type(x) is np.float32 and tc.common_type(x, np.ones(1, "i1")) is np.float64
        assert tc.common_type(tc.ones(1, BFLOAT16, device=device)) is tc.bfloat16
        assert tc.min_scalar_type(x) == np.float32 and tc.min_scalar_type(-200) == np.int16
    assert tc.min_scalar_type(tc.asarray(300, device=device)) == np.uint16
    assert not tc.can_cast(from_="<i8", to=">i8", casting="no")
    for dtype in ("f2", "f4", "c16"):
        for name in ("iexp", "machep", "negep"):
            assert getattr(tc.finfo(dtype=dtype), name) == getattr(np.finfo(dtype), name)


class ArrayLike:
    def __array__(self, dtype=None, copy=None):
        return MATRIX


MIXTURES = [
    operator.sub,
    operator.isub,
    operator.matmul,
    operator.gt,
    lambda x, a: a - x,
    lambda x, a: a @ x,
    lambda x, a: x * a[0, 0, ...],
    lambda x, a: x[a > 2],
    lambda x, a: np.where(a > 2, x, a),
    lambda x, a: np.clip(x, a.T, 9),
    lambda x, a: np.concatenate([a, x]),
    lambda x, a: np.stack([a, x]),
    lambda x, a: np.dot(a, x),
    lambda x, a: np.einsum("ij,jk", a, x),
]


def test_numpy_arrays_go_where_the_tensors_are(device):
    for number, mix in enumerate(MIXTURES):
        x = tc.array(MATRIX + 1, device=device)
        with tc.forbid_sync():
            got = mix(x, MATRIX)
        check(got, mix(MATRIX + 1, MATRIX), str(number), device=device)
    for other in (ArrayLike(), memoryview(MATRIX)):
        check(tc.add(x, other), 2 * MATRIX + 1, device=device)


def test_a_numpy_array_alone_goes_to_the_default_device(gpu):
    host = tc.array(MATRIX)
    tc.set_default_device(gpu)
    try:
        for name in ("asarray", "abs", "sum", "transpose", "zeros_like", "tril"):
            check(getattr(tc, name)(MATRIX), getattr(np, name)(MATRIX), name, device=gpu)
        check(host + MATRIX, 2 * MATRIX, device="cpu")
    finally:
        tc.set_default_device("cpu")


def test_work_on_the_cpu_leaves_the_default_device_alone():
    script = """
        import numpy as np
        x, a = tc.ones(4, device="cpu"), np.arange(4.0)
        x[:], x[[0]], x.flat[:2] = a, a[:1], a
        tc.copyto(x, [1, 2, 3, 4], where=a > 1)
        tc.histogram(x, a), tc.quantile(x, a / 4), tc.quantile(x, [0.5]), tc.digitize(x, a)
        tc.random.default_rng(0).normal(a, [1], device="cpu")
        tc.shares_memory(x, a), tc.iscomplexobj([1]), x.astype("f4", casting="same_value")
        print((x + a).device)
    """
    assert run_script(script, TINYCUDA_DEVICE="cuda", CUDA_VISIBLE_DEVICES="").strip() == "cpu"
