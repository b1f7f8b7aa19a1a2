"""Every rule against finite differences, and at the points where those say nothing."""

import re

import numpy as np
import pytest

import tinycuda as tc
from support.gradients import check_gradient, sample
from tinycuda import _core
from tinycuda._gradients.elementwise import RULES

ARITIES = dict(_core._operators)
WITHOUT_FLOAT_RESULTS = {
    *(name for name in ARITIES if name.startswith(("bitwise_", "logical_", "is"))),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "signbit", "gcd"),
}
DOMAINS = {
    **dict.fromkeys(["acos", "asin", "atanh", "erfinv", "log1p"], (-0.9, 0.9)),
    **dict.fromkeys(["log", "log10", "log2", "sqrt", "pow", "xlogy"], (0.2, 3)),
    **dict.fromkeys(["logit", "ndtri"], (0.05, 0.95)),
    "acosh": (1.1, 3),
    "gamma": (0.2, 6),
    "gammaln": (-4, 20),
    "tan": (-1.3, 1.3),
    **dict.fromkeys(["betaln", "digamma", "k0e", "k1e", "y0", "y1"], (0.2, 12)),
}
# These have a rule for their last argument alone, and tests/ops/math/test_higher.py checks it.
WITH_PARAMETERS = {"zeta", *(name for name in ARITIES if re.match("gammainc|betainc|fdtr", name))}
ROWS = sorted(RULES.keys() - {"cast"} - WITH_PARAMETERS)


def function(name):
    return getattr(tc.special if name in _core._special else tc, name)


def operands(name, shapes):
    low, high = DOMAINS.get(name, (-2, 2))
    shapes = shapes[: ARITIES[name]]
    return [sample(*shape, low=low, high=high, seed=i) for i, shape in enumerate(shapes)]


def gradient_at(fn, *values, device, argnums=0):
    tensors = [tc.array(value, tc.float64, device=device) for value in values]
    return tc.grad(lambda *xs: fn(*xs).sum(), argnums)(*tensors).tolist()


def test_every_row_has_a_rule_or_needs_none():
    assert {*ROWS, *WITH_PARAMETERS} == ARITIES.keys() - WITHOUT_FLOAT_RESULTS
    assert all(len(RULES[name]) == ARITIES[name] for name in {*ROWS, *WITH_PARAMETERS})


def test_the_checker_finds_one_wrong_element():
    def backward(inputs, output, g):
        wrong = 2 * g
        wrong[3, 4] *= 1.001
        return wrong

    with pytest.raises(AssertionError, match="slope"):
        check_gradient(tc.custom_vjp(lambda x: 2 * x, backward), sample(8, 8))


@pytest.mark.parametrize("name", ROWS)
def test_a_row(name, device):
    check_gradient(function(name), *operands(name, [(3, 1, 4), (5, 1), (4,)]), device=device)


@pytest.mark.parametrize("name", [name for name in ROWS if ARITIES[name] > 1])
def test_a_row_with_numbers(name, device):
    for position, array in enumerate(operands(name, [(7,)] * 3)):
        before, after = [0.3, 0.7][:position], [0.7, 1.3][position : ARITIES[name] - 1]
        fn = lambda x: function(name)(*before, x, *after)  # noqa: B023, E731
        check_gradient(fn, array, device=device, directions=1)


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_row_in_fewer_bits(name, dtype):
    dtype = getattr(tc, dtype)
    low = [tc.array(x).astype(dtype) for x in operands(name, [(9,)] * 3)]
    fn = tc.grad(lambda *xs: function(name)(*xs).sum(), tuple(range(len(low))))
    # A rule that reads the rounded result inherits its error.
    tolerance = 8 * float(tc.finfo(dtype).eps)
    for got, exact in zip(fn(*low), fn(*[x.astype(tc.float64) for x in low]), strict=True):
        assert got.dtype == dtype
        np.testing.assert_allclose(got.astype(tc.float64), exact, tolerance, tolerance / 8)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 0.5, -1, -0.5, 2.5])
def test_special_exponents(exponent, device):
    check_gradient(lambda x: x**exponent, sample(5, low=0.3), device=device)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
@pytest.mark.parametrize(
    "name",
    ["sum", "mean", "prod", "max", "min", "var", "std", "logsumexp", "softmax", "log_softmax"],
)
def test_a_reduction(name, axis, device):
    options = {} if "softmax" in name else {"keepdims": axis == 0}
    fn = lambda x: getattr(tc, name)(x.mT, axis, **options)  # noqa: E731
    check_gradient(fn, sample(2, 3, 4), device=device, directions=2)


def overwrite(x, key, value):
    y = x * 1
    y[key] = value
    return y


def overwrite_with_itself(x):
    y = x * 1
    y.T[::-1][[0, 2, 0]] = y.T[:3]
    return y


def add_at(x, key, value):
    y = x * 1
    tc.add_at(y, key, value)
    return y


def into_constants(x):
    out = tc.ones((6, 4), device=x.device)
    early = out[1:]
    for i in range(4):
        out[i + 1] = tc.sin(x[i, :4]) + out[i]
    out[2, ::2] = 5
    return early


def in_place(x):
    y = x + 1
    y *= x
    y[1:] += y[:-1]
    y[:, ::-2] /= 3 + x[:, :3]
    y.T[0] *= y.T[0]
    return tc.tanh(y, out=y)


def with_zeros(x):
    return x - tc.array(sample(4, 6) * (sample(4, 6) > 0.5), device=x.device)


def swapped(x):
    y = x[0] * 2
    y[0], y[1] = y[1], y[0]
    return y


def put_along(x):
    y = x * 1
    tc.put_along_axis(y, [[0, 0, 2]], tc.sin(x[:, :3]), 1)
    return y


def multiplied_in_place(x):
    y = x[:, :4] * 1
    y @= y + 1
    return y


def heads(x):
    q, k, v = (part.reshape(4, 2, 1).swapaxes(0, 1) for part in tc.split(x, 3, -1))
    return (tc.softmax(q @ k.mT) @ v).swapaxes(0, 1).reshape(4, 2)


OF_A_MATRIX = {
    "identity": lambda x: x,
    "slices": lambda x: x[1:, ::-2],
    "reversed": lambda x: tc.flip(x),
    "element": lambda x: x[1, 2] * x[-1, -1, ...],
    "overlapping slices": lambda x: x[1:] * x[:-1] + x[0] + x.sum(),
    "as many slices as a split": lambda x: x[:2] * x[1:3],
    "the same half twice": lambda x: x[:2] * x[:2],
    "interleaved": lambda x: x[:, ::2] * x[:, 1::2],
    "uneven split": lambda x: x[:1] * x[1:],
    "rows": lambda x: sum(row * i for i, row in enumerate(x)),
    "heads": heads,
    "reshaped copy": lambda x: x.T.reshape(2, 12) * x.reshape(2, 12),
    "fortran": lambda x: tc.sin(x.reshape(3, 8, order="F").copy("F")).ravel("K"),
    "broadcast": lambda x: tc.broadcast_to(x[:, None, :1], (2, 4, 3, 5)),
    "sum of a broadcast": lambda x: tc.broadcast_to(x[0], (3, 6)).sum(0),
    "max of a broadcast": lambda x: tc.broadcast_to(x[0], (3, 6)).max(),
    "product of a broadcast": lambda x: tc.broadcast_to(x[0], (3, 6)) @ x.T,
    "empty": lambda x: x[:0].sum() + (x[:, :0] @ x[:0]).sum() + tc.concat([x[:0], x]),
    "diagonal": lambda x: tc.diagonal(x, 1) + tc.trace(x),
    "windows": lambda x: tc.sliding_window_view(x, (2, 3)),
    "reversed windows": lambda x: tc.sliding_window_view(x[::-1], 4, 1)[:, ::2].max(-1),
    "var": lambda x: x.var(0, ddof=1) + x.std(0, correction=2),
    "cumsum": lambda x: x.cumsum(0) + x.cumsum().reshape(4, 6),
    "cumprod": lambda x: x.cumprod(0) + x.cumprod(1),
    "cumprod with zeros": lambda x: with_zeros(x).cumprod(1),
    "prod with zeros": lambda x: with_zeros(x).prod(0),
    "sort": lambda x: tc.sort(x, 0) + tc.sort(x, descending=True),
    "top_k": lambda x: tc.top_k(x, 2).values,
    "repeated indices": lambda x: x[[0, 0, -1]],
    "index arrays": lambda x: x[np.array([[1], [3]]), None, [0, 5, 5]],
    "indexed windows": lambda x: tc.sliding_window_view(x[::-1], 3, 1)[[0, 0, 2], :, 1:],
    "an indexed broadcast": lambda x: tc.broadcast_to(x[0], (3, 6))[:, [1, 1, 4]],
    "indices into a view": lambda x: x.T[::-2][[0, 2, 0]] * x[:3, :4],
    "assign its own part by indices": lambda x: overwrite_with_itself(x) * x,
    "mask": lambda x: x[x > 0],
    "no indices": lambda x: x[[]].sum() + x,
    "argmax as an index": lambda x: x[x[:, 0].argmax()],
    "take_along_axis": lambda x: tc.take_along_axis(x, x.argsort(0)[[0, 0, 2]], 0),
    "take_along_axis, broadcast": lambda x: tc.take_along_axis(x[:1], [[0, 1], [1, 1]], -1),
    "concat": lambda x: tc.concat([x, tc.ones_like(x), x[:, :1] ** 2], -1),
    "nested lists": lambda x: tc.asarray([[x[0, 0], 1.0], [x[1, 1], x[0, 0]]]),
    "full": lambda x: tc.full((2, 6), x[0]),
    "assign a slice": lambda x: overwrite(x, np.s_[1:3], tc.sin(x[0])),
    "assign a number": lambda x: overwrite(x, np.s_[..., 1], 0),
    "assign all": lambda x: overwrite(x, ..., 3) + x,
    "assign by mask": lambda x: overwrite(x, x > 0, 1) + overwrite(x, x < 0, x[x < 0] ** 2),
    "assign by repeated indices": lambda x: overwrite(x, [1, 1, 3], tc.sin(x[:3])),
    "assign a broadcast by indices": lambda x: overwrite(x, ([1, 1, 3], [0, 0, 2]), x[0, 0]),
    "assign constants by indices": lambda x: overwrite(x, [1, 3], [1, 2, 3, 4, 5, 6]),
    "add_at": lambda x: add_at(x, [1, 1], x[0] ** 2) + add_at(tc.zeros_like(x), [0, 0], x[2:]),
    "put_along_axis": put_along,
    "into constants": into_constants,
    "in place": in_place,
    "swapped": swapped,
    "multiplied in place": multiplied_in_place,
    "out": lambda x: x.var(0, out=tc.empty_like(x[0])) + x.sum(0, out=tc.empty_like(x[0])),
    "moved": lambda x: tc.sin(x.T[::2].cpu()).to(x.device),
}


@pytest.mark.parametrize("case", OF_A_MATRIX)
def test_views_indices_and_writes(case, device):
    check_gradient(OF_A_MATRIX[case], sample(4, 6), device=device, directions=2)


@pytest.mark.parametrize("by_columns", [False, True])
@pytest.mark.parametrize(
    "shapes",
    [
        ((4,), (4,)),
        ((3, 4), (4,)),
        ((4,), (4, 5)),
        ((3, 4), (4, 5)),
        ((2, 3, 4), (4,)),
        ((4,), (2, 4, 5)),
        ((2, 2, 3, 4), (4, 5)),
        ((3, 4), (2, 2, 4, 5)),
        ((1, 3, 4), (2, 4, 5)),
        ((2, 3, 4), (1, 1, 4, 5)),
        ((2, 1, 3, 4), (3, 4, 1)),
    ],
    ids=str,
)
def test_matmul(shapes, by_columns, device):
    def arranged(x):
        return x.mT.copy().mT if by_columns and x.ndim > 1 else x

    arrays = [sample(*shape, seed=i) for i, shape in enumerate(shapes)]
    check_gradient(lambda a, b: arranged(a) @ arranged(b), *arrays, device=device, directions=1)


@pytest.mark.parametrize(
    ("fn", "at", "expected"),
    [
        (tc.relu, [-1, 0, 1], [0, 0, 1]),
        (tc.abs, [-1, 0, 1], [-1, 0, 1]),
        (tc.max, [3, 1, 3], [0.5, 0, 0.5]),
        (tc.min, [3, np.nan, 1], [0, 1, 0]),
        (tc.std, [2, 2], [0, 0]),
        (tc.prod, [2, 0, 3], [0, 6, 0]),
        (tc.prod, [0, 0, 3], [0, 0, 0]),
        (tc.logsumexp, [-np.inf, 1e4], [0, 1]),
        (lambda x: tc.maximum(x, 1), [0, 1, 2], [0, 0.5, 1]),
        (lambda x: tc.fmax(x, 1), [0, 1, 2, np.nan], [0, 0.5, 1, 0]),
        (lambda x: tc.fmin(np.nan, x), [0, 1], [1, 1]),
        (lambda x: tc.clip(x, 0, 1), [-1, 0, 1, 2], [0, 1, 1, 0]),
        (lambda x: tc.hypot(x, 0), [0, -2], [0, -1]),
        (lambda x: x ** tc.zeros_like(x) + x**0 + x**3, [0], [0]),
        (lambda x: 0**x, [0, 2], [0, 0]),
        (lambda x: tc.special.xlogy(0, x), [0], [0]),
    ],
)
def test_corners(fn, at, expected, device):
    assert gradient_at(fn, at, device=device) == expected


def test_casts_give_the_gradient_its_argument_s_dtype(device):
    x, y = tc.ones(3, tc.float16, device=device), tc.ones(3, tc.float32, device=device)
    for_x, for_y = tc.grad(
        lambda x, y: (3 * x @ y.astype(tc.float64)) + x.astype(int).sum(), (0, 1)
    )(x, y)
    assert (for_x.dtype, for_y.dtype) == (tc.float16, tc.float32)
    assert for_x.tolist() == for_y.tolist() == [3, 3, 3]


def test_repeated_indices_of_a_half_type_add_up_in_float32(device):
    table, indices = tc.ones(2, tc.bfloat16, device=device), tc.zeros(1024, int, device=device)
    assert tc.grad(lambda x: x[indices].sum())(table).tolist() == [1024, 0]
