"""What NumPy gives as a scalar is a 0-d tensor that acts as a value."""

import copy
import operator
import pickle
import warnings

import numpy as np
import pytest

import tinycuda as tc
from tinycuda import _core

IN_PLACE = ["iadd", "isub", "imul", "itruediv", "ifloordiv", "imod", "ipow"]
IN_PLACE += ["iand", "ior", "ixor", "ilshift", "irshift"]

# Each takes the namespace and a vector, and gives something 0-d.
SOURCES = [
    "x.sum()",
    "x[1]",
    "x[None][0, 1]",
    "next(iter(x))",
    "x[x.argmax()]",
    "x @ x",
    "xp.abs(x[1, ...])",
    "x[1, ...] + 1",
    "x[1, ...][()]",
    "x[1].astype(xp.int32)",
    "x[1].copy()",
    "x[1].T",
    "x[1].real",
    "x[1].reshape(())",
    "copy.deepcopy(x[1])",
    "pickle.loads(pickle.dumps(x[1]))",
    "x[1, ...]",
    "x[1][...]",
    "x[1, ...].copy()",
    "x[1, ...].astype(xp.int32)",
    "x[1:2].reshape(())",
    "x[1:2].squeeze()",
    "xp.asarray(x[1])",
    "xp.array(x[1])",
    "xp.copy(x[1])",
    "xp.ones_like(x[1])",
    "xp.where(x[0] > 0, x[1], x[2])",
    "pickle.loads(pickle.dumps(x[1, ...]))",
]


def evaluate(source, xp, x):
    return eval(source, {"xp": xp, "x": x, "copy": copy, "pickle": pickle})


@pytest.mark.parametrize("source", SOURCES)
def test_other_names_see_an_in_place_operator_where_they_do_in_numpy(device, source):
    found = []
    for xp, x in (np, np.array([5, 7, 6])), (tc, tc.array([5, 7, 6], device=device)):
        value = other_name = evaluate(source, xp, x)
        value += 1
        found.append((int(value), int(other_name), x.tolist()))
    assert found[0] == found[1]


@pytest.mark.parametrize("name", IN_PLACE)
def test_every_in_place_operator_rebinds_and_promotes(device, name):
    scalar = tc.array([3, 4], tc.int8, device=device).max()
    for other in 2, np.array([1, 2], np.int32):
        with tc.forbid_sync():
            result = getattr(operator, name)(scalar, tc.array(other, device=device))
        expected = getattr(operator, name)(np.int8(4), np.array(other))
        assert (result.dtype, result.tolist()) == (expected.dtype, expected.tolist())
    assert scalar.item() == 4


VIEWS = ["s[...]", "s[None]", "s.reshape(1)", "s.ravel()", "tc.atleast_2d(s)", "np.asarray(s)"]


@pytest.mark.parametrize("view", [*VIEWS, "tc.expand_dims(s, 0)", "tc.ascontiguousarray(s)"])
def test_a_view_of_a_scalar_is_a_copy(device, view):
    s = tc.ones(3, device=device).sum()
    array = eval(view, {"s": s, "tc": tc, "np": np})
    array += 1
    assert (s.item(), array.item()) == (3, 4)


def test_a_scalar_on_the_host_indexes_as_an_integer_does(device):
    x = tc.zeros((2, 2), device=device)
    x[tc.array([0, 1], device="cpu").max()][0] = 5
    assert x.tolist() == [[0, 0], [5, 0]]


def test_explicit_writes_still_reach_a_scalar(device):
    s = other_name = tc.ones(3, device=device).sum()
    s[...] = 5
    s[...] += 1
    assert tc.multiply(s, 2, out=s) is s
    assert other_name.item() == 12


@pytest.mark.parametrize("value", [True, 8, 2**63, np.float32(0.1), -0.0, np.inf, 1 + 2j])
def test_a_scalar_hashes_as_its_number(device, value):
    x = tc.array([value], device=device)
    assert {x[0]: "found"}[np.array(value)[()]] == "found"
    with pytest.raises(TypeError, match="unhashable"):
        hash(x[0, ...])


def test_a_traced_scalar_has_no_hash_by_which_a_set_could_merge_variables(device):
    with pytest.raises(RuntimeError, match="hash has no gradient rule"):
        tc.grad(lambda x: sum({x[0], x[1]}))(tc.ones(2, device=device))


@pytest.mark.parametrize(("subscripts", "shape"), [("ii", (1, 1)), ("i->", (1,)), ("->", ())])
def test_a_scalar_from_einsum_is_no_view_of_its_operand(device, subscripts, shape):
    x = tc.full(shape, 2.0, device=device)
    total = tc.einsum(subscripts, x)
    x *= 5
    assert total.item() == 2


def test_an_integer_scalar_repeats_a_list(device):
    n = tc.asarray([1, 1], device=device).sum()
    assert [0, 1] * n == n * [0, 1] == [0, 1, 0, 1] and (None,) * n == (None, None)
    assert ([0, 1] * tc.asarray(2, device=device)).tolist() == [0, 2]  # a 0-d array does not


def test_a_nan_keeps_its_hash(device):
    nan = tc.array([np.nan], device=device)[0]
    table, clutter = {nan: 1}, [float(i) for i in range(100)]
    assert table[nan] == 1 and clutter


def arguments(make):
    vector, matrix = make(np.array([3.0, 1.0, 2.0])), make(np.array([[2.0, 1.0], [1.0, 3.0]]))
    zero_d, order = make(np.array(0.5)), make(np.array([1.0, 2.0, 3.0]))
    singles = [zero_d, zero_d[()], vector, matrix]
    yield from [(x,) for x in singles] + [(x, x) for x in singles] + [(x, 0) for x in singles]
    yield from [(order, zero_d), (zero_d, order), (zero_d, order, order), (zero_d, 0, 1)]
    yield from [(matrix, 1), ("i,i", vector, vector), ("ii", matrix), ("->", zero_d)]


def test_public_functions_give_scalars_where_numpy_does(device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # some take the subscripts for the name of a file
    wrong, compared = set(), set()
    pairs = [(np, tc), (np.linalg, tc.linalg), (np.ndarray, tc.Tensor)]
    for theirs, ours in pairs:
        for name in set(dir(ours)) & set(dir(theirs)) - {"save", "load", "fill", "sort"}:
            if name.startswith("_") or isinstance(getattr(ours, name), type):
                continue
            given = arguments(np.array), arguments(lambda a: tc.array(a, device=device))
            for arrays, tensors in zip(*given, strict=True):
                try:
                    with warnings.catch_warnings(action="ignore"):
                        expected = getattr(theirs, name)(*arrays)
                    results = expected if isinstance(expected, tuple) else [expected]
                    if not any(getattr(each, "ndim", 1) == 0 for each in results):
                        continue
                    found = getattr(ours, name)(*tensors)
                except (
                    TypeError,
                    ValueError,
                    LookupError,
                    AttributeError,
                    ArithmeticError,
                    OSError,
                ):
                    continue
                found = found if isinstance(found, tuple) else [found]
                for a, b in zip(results, found, strict=True):
                    if isinstance(b, tc.Tensor) and b.ndim == 0:
                        compared.add(name)
                        if _core._is_scalar(b) != (not isinstance(a, np.ndarray)):
                            wrong.add(
                                (name, *[type(x).__name__ + str(np.shape(x)) for x in arrays])
                            )
    assert not wrong, "\n".join(map(str, sorted(wrong)))
    assert len(compared) > 120


def test_single_draws_are_scalars(device):
    rng = tc.random.default_rng(0)
    for draw in "random", "standard_normal", "normal", "uniform", "exponential":
        assert _core._is_scalar(getattr(rng, draw)(device=device)), draw
        assert not _core._is_scalar(getattr(rng, draw)(size=(), device=device)), draw
    assert _core._is_scalar(rng.integers(5, device=device))
    assert _core._is_scalar(rng.choice(5, device=device))
    assert _core._is_scalar(rng.choice(tc.arange(5, device=device)))


@pytest.mark.parametrize(
    "reduce", [tc.sum, tc.std, tc.logsumexp, tc.median, lambda x: x @ x, lambda x: x[x.argmax()]]
)
def test_scalars_are_values_under_grad(device, reduce):
    def tripled(x):
        total = step = reduce(x)
        total += step
        total += step
        return total

    x = tc.array([1.0, 4.0, 2.0], device=device)
    value, gradient = tc.value_and_grad(tripled)(x)
    np.testing.assert_allclose(gradient.numpy(), 3 * tc.grad(reduce)(x).numpy())
    assert _core._is_scalar(value)


def test_an_optimiser_updates_a_parameter_that_is_a_scalar(device):
    bias = tc.ones(2, device=device).mean()
    tc.optim.SGD([bias], 0.25).step([tc.ones((), device=device)])
    assert bias.item() == 0.75


def test_scalars_are_values_in_a_graph(gpu):
    @tc.graph
    def advance(time, x):
        time += x.sum()
        return time

    x = tc.ones(2, device=gpu)
    for step in range(30):
        scalar, array = x[0] * step, tc.zeros((), device=gpu)
        result = advance(scalar, x)
        assert (scalar.item(), result.item(), _core._is_scalar(result)) == (step, step + 2, True)
        advance(array, x)
        assert array.item() == 2
        tc.fusion.wait()
