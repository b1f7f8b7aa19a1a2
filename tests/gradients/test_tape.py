"""What grad takes and gives, and all that it refuses rather than get wrong."""

import itertools
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinycuda as tc
from support.gradients import check_gradient, sample
from tinycuda._gradients import levels, tracing, transform
from tinycuda._runtime import graphs

STATEFUL_FILES = (levels.__file__, tracing.__file__, transform.__file__)


@pytest.fixture
def x(device, request):
    yield tc.array([1.0, 2.0, 3.0], device=device)
    del request.node.funcargs["x"]  # before the check for leaks
    assert not (levels.this_thread.levels or levels.this_thread.paused or levels.open_levels)
    assert not graphs.this_thread.calls_directly


def gradient(fn, x):
    return tc.grad(lambda x: fn(x).sum())(x).tolist()


def test_nested_arguments_and_aux(x):
    def loss(params, data, scale, *, shift):
        y = (params["w"] * data).sum() * scale + params["more"][0].sum() * shift
        return y, {"y": y, "note": "kept"}

    params = {"w": x, "more": [x[:2], (x, None)]}
    both = tc.value_and_grad(loss, (0, -1), has_aux=True)
    (value, aux), (grads, for_scale) = both(params, x, tc.array(2.0, device=x.device), shift=5)
    assert value.item() == aux["y"].item() == 43
    assert (aux["note"], for_scale.item(), grads["w"].tolist()) == ("kept", 14, [2, 4, 6])
    used, (unused, nothing) = grads["more"]
    assert (used.tolist(), unused.tolist(), nothing) == ([5, 5], [0, 0, 0], None)


def test_numbers_and_arrays_as_arguments():
    assert tc.grad(tc.square)(3.0).item() == 6
    assert gradient(tc.square, np.array([1.0, 2.0])) == [2, 4]


def test_other_views_of_an_argument_s_memory_are_constants(x):
    assert gradient(lambda y: y * x, x) == [1, 2, 3]
    for_a, for_b = tc.grad(lambda a, b: (a * a * b).sum(), (0, 1))(x, x)
    assert (for_a.tolist(), for_b.tolist()) == ([2, 8, 18], [1, 4, 9])


@pytest.mark.parametrize(
    "view",
    [lambda x: x[1:], lambda x: x[::-2], lambda x: x[:0], lambda x: tc.broadcast_to(x, (2, 3)).T],
)
def test_an_argument_of_any_layout(view, x):
    weights = tc.arange(view(x).size, device=x.device).reshape(view(x).shape)
    assert gradient(lambda y: y * y * weights, view(x)) == (2 * view(x) * weights).tolist()


def test_gradients_share_no_memory(x):
    ones = tc.ones_like(x)
    grads = tc.grad(lambda xs: ((xs[0] + xs[1]) * ones).sum() + xs[2].sum())([x, x, x])
    for each in grads:
        each *= 2
    assert [each.tolist() for each in grads] == [[2, 2, 2]] * 3


def test_what_needs_no_gradient(x):
    def fn(y):
        assert (str(y), f"{y[0]:.1f}", str(y[0])) == ("[1. 2. 3.]", "1.0", "1.0")
        assert "1., 2., 3." in repr(y)
        assert (int(y[1]), bool(y[0]), y.argmax().item(), 2 in y) == (2, True, 2, True)
        assert tc.searchsorted(y, y).tolist() == y.argsort().tolist() == y.nonzero()[0].tolist()
        assert tc.zeros_like(y).tolist() == (y > 3).tolist() == (y - y).astype(int).tolist()
        assert tc.stop_gradient({"y": y})["y"].tolist() == [1, 2, 3]
        return y * tc.stop_gradient(y)

    assert gradient(fn, x) == [1, 2, 3]


def test_a_constant_written_over_itself(x):
    def fn(y):
        y = y * 2
        y[1:] = tc.stop_gradient(y[1:])
        return y

    assert gradient(fn, x) == [2, 0, 0]


def test_tensors_that_leave_a_call_are_constants(x):
    leaked, buffer = [], tc.zeros_like(x)

    def fn(y):
        buffer[...] = y * 2
        leaked.extend([y, y * 2, buffer])
        return buffer

    assert gradient(fn, x) == [2, 2, 2]
    assert [each.tolist() for each in leaked] == [[1, 2, 3], [2, 4, 6], [2, 4, 6]]
    for each in leaked[:]:
        assert gradient(lambda y: y * each + each @ each, x) == each.tolist()  # noqa: B023
        assert gradient(lambda y: y * y, each) == (2 * each).tolist()
    assert gradient(fn, x) == [2, 2, 2]


@tc.kernel
def double(x, out):
    i = tc.index()
    out[i] = 2 * x[i]


def doubled(x):
    out = tc.empty_like(x)
    double[x.size](x, out)
    return out


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("numpy", lambda x: x.numpy()),
        ("tolist", lambda x: x[::2].tolist()),
        ("item", lambda x: x[0].item()),
        ("float", lambda x: float(x[0])),
        ("data_ptr", lambda x: x.data_ptr()),
        ("__dlpack__", lambda x: x.__dlpack__(max_version=(1, 0))),
        ("a conversion to NumPy", np.asarray),
        ("pickling", pickle.dumps),
        ("maximum.at", lambda x: tc.maximum.at(tc.zeros_like(x), [0, 1, 1], x)),
        ("qr", lambda x: tc.linalg.qr(tc.diag(x), "raw")),
        ("double", doubled),
    ],
)
@pytest.mark.parametrize("make", [lambda x: x, lambda x: x * 2], ids=["argument", "result"])
def test_what_has_no_rule(name, use, make, x):
    with pytest.raises(RuntimeError, match=f"grad: {name} has no gradient rule"):
        tc.grad(lambda y: use(make(y)))(x)


def test_exports_of_a_gpu(gpu):
    x = tc.ones(3, device=gpu)
    with pytest.raises(RuntimeError, match="__cuda_array_interface__ has no gradient rule"):
        tc.grad(lambda y: y.__cuda_array_interface__)(x)
    with pytest.raises(RuntimeError, match="has no gradient rule"):
        tc.grad(lambda y: y.cpu(non_blocking=True).sum())(x)


def test_a_number_among_a_device_s_tensors(x):
    def fn(scale):
        y = x * scale
        y[0] = scale * scale
        return y.sum()

    for_scale = tc.grad(fn)(2.0)
    assert (for_scale.device, for_scale.item()) == ("cpu", 9)


def test_a_saved_tensor_is_overwritten(x):
    def result(y):
        y = tc.exp(y)
        y += 1
        return y

    def constant(y):
        factor = x.copy()
        y = y * factor
        factor[[0]] = 5
        return y

    def index(y):
        chosen = tc.zeros(2, int, device=x.device)
        y = y[chosen]
        chosen += 1
        return y

    for fn, name in [(result, "exp"), (constant, "multiply"), (index, "indexing")]:
        with pytest.raises(RuntimeError, match=f"gradient of {name} needs .* overwritten"):
            gradient(fn, x)
    assert gradient(lambda y: (result(y), y)[1], x) == [1, 1, 1]


def test_an_argument_is_overwritten(x):
    with pytest.raises(ValueError, match="read-only"):
        gradient(lambda y: y.fill(0), x)
    with pytest.raises(RuntimeError, match="argument was overwritten"):
        gradient(lambda y: (x.fill(0), y)[1], x)


def test_memory_that_numpy_shares():
    def fn(y):
        factor, chosen, listed = np.array([2.0, 3.0]), np.array([0, 0]), [1, 1]
        y = y * factor + y[chosen] + y[listed]
        factor[:], chosen[:], listed[0] = 0, 1, 0
        return y

    assert gradient(fn, tc.ones(2)) == [4, 5]
    with pytest.raises(RuntimeError, match="memory that another library shares"):
        gradient(lambda y: tc.add(y, 1, out=tc.asarray(np.zeros(2))), tc.ones(2))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "tensor of int64", lambda x: tc.grad(tc.sum)(x.astype(int))),
        (TypeError, "dtype complex128", lambda x: tc.grad(tc.sum)(x + 1j)),
        (TypeError, "got a str", lambda x: tc.grad(tc.sum)({"w": x, "name": "w"})),
        (TypeError, "gives float8", lambda x: gradient(lambda y: y.astype(tc.float8_e5m2), x)),
        (RuntimeError, "as int64", lambda x: gradient(lambda y: y.view(int) + 0, x)),
        (TypeError, r"shape \(3,\)", lambda x: tc.grad(tc.sin)(x)),
        (TypeError, "dtype int64", lambda x: tc.grad(tc.argmax)(x)),
        (TypeError, "has_aux=True", lambda x: tc.grad(lambda y: (y.sum(), y))(x)),
        (TypeError, "a pair", lambda x: tc.grad(tc.sum, has_aux=True)(x)),
        (TypeError, "argnums", lambda x: tc.grad(tc.sum, 1)(x)),
        (TypeError, "argnums", lambda x: tc.grad(tc.sum, (0, -1))(x)),
        (TypeError, "expected a function", lambda x: tc.grad(x)),
        (ZeroDivisionError, "zero", lambda x: gradient(lambda y: tc.exp(y) * (1 / 0), x)),
    ],
)
def test_errors(error, message, call, x):
    with pytest.raises(error, match=message):
        call(x)


def test_other_threads(x):
    with ThreadPoolExecutor(1) as pool:

        def fn(y):
            assert pool.submit(gradient, tc.square, x).result() == [2, 4, 6]
            assert pool.submit(x.tolist).result() == [1, 2, 3]
            for use in (tc.exp, tc.softmax, tc.Tensor.numpy, tc.grad(tc.sum)):
                assert isinstance(pool.submit(use, y * 2).exception(), RuntimeError)
            return y * 3

        assert gradient(fn, x) == [3, 3, 3]


def test_a_graph_runs_directly_while_tracing(x):
    triple = tc.graph(lambda y: y * 3)
    for _ in range(5):
        triple(x)
    assert gradient(triple, x) == [3, 3, 3]


def test_custom_vjp_of_a_kernel(device):
    fn = tc.custom_vjp(doubled, lambda inputs, output, g: doubled(g))
    check_gradient(lambda x: tc.sin(fn(x * x)) + fn(x).sum(), sample(5), device=device, order=1)


def test_custom_vjp_through_numpy(device):
    def forward(pair, power):
        return tc.asarray(np.asarray(pair["a"]) ** power * pair["b"].numpy(), device=device)

    def backward(inputs, output, g):
        pair, power = inputs
        return {"b": g * output / pair["b"], "a": g * power * output / pair["a"]}, None

    fn = tc.custom_vjp(forward, backward)
    arrays = sample(4, low=0.5), sample(4, low=0.5, seed=1)
    check_gradient(lambda a, b: fn({"a": a, "b": tc.exp(b)}, 3), *arrays, device=device)


def test_custom_vjp_that_returns_what_is_not_its_own(x):
    constant = tc.ones_like(x)
    reverse = tc.custom_vjp(lambda y: y, lambda inputs, output, g: -g)
    assert gradient(lambda y: reverse(y) + 3 * y, x) == [2, 2, 2]
    fixed = tc.custom_vjp(lambda y: constant, lambda inputs, output, g: g)
    assert gradient(lambda y: fixed(y) + constant, x) == [1, 1, 1]
    returned = tc.grad(tc.custom_vjp(tc.sum, lambda *_: constant))(x)
    returned *= 2
    assert constant.tolist() == [1, 1, 1]


def test_custom_vjp_may_take_gradients_itself(device):
    def block(x):
        return tc.tanh(x @ x)

    def recompute(inputs, output, g):
        return tc.grad(lambda x: (block(x) * g).sum())(*inputs)

    check_gradient(tc.custom_vjp(block, recompute), sample(3, 3), device=device)


@pytest.mark.parametrize(
    ("error", "message", "forward", "backward"),
    [
        (ValueError, r"shape \(\) for input 0", tc.exp, lambda inputs, y, g: g.sum()),
        (ValueError, "expected 1 items, got 2", tc.exp, lambda inputs, y, g: (g, g)),
        (TypeError, "tensor of floats", tc.exp, lambda inputs, y, g: [g.numpy()]),
        (TypeError, "one tensor", lambda x: (x, x), print),
        (ValueError, "read-only", lambda x: tc.exp(x, out=x), print),
        (ValueError, "read-only", tc.exp, lambda inputs, y, g: tc.exp(g, out=g)),
    ],
)
def test_custom_vjp_errors(error, message, forward, backward, x):
    with pytest.raises(error, match=message):
        gradient(lambda y: tc.custom_vjp(forward, backward)(y * 1) * x, x)


def test_forward_mode_checks_the_shape_that_a_rule_gives(x):
    doubled = tc.custom_vjp(lambda y: 2 * y, lambda inputs, output, g: (2 * g).sum())
    with pytest.raises(ValueError, match=r"gives a gradient of shape \(\) for input 0"):
        tc.jvp(doubled, [x], [x])


def test_custom_vjp_that_closes_over_a_traced_tensor(x):
    def fn(y):
        return tc.custom_vjp(lambda z: z * y, lambda inputs, output, g: g)(y * 2)

    def same_tensor(y):
        return tc.custom_vjp(lambda z: z * y, lambda inputs, output, g: g)(y)

    for each in (fn, same_tensor):
        with pytest.raises(RuntimeError, match="does not have it as an argument"):
            gradient(each, x)


def test_a_primitive_runs_with_tracing_off(x):
    def cube(y, overwrites=False):
        def forward():
            assert not tracing.is_traced(y, None)
            if overwrites:
                y[0] = 0
            return (
                y[...] * (y[None] @ tc.diag(y))[0],
                [y],
                lambda g, wanted, y: [3 * g * y * y, None],
            )

        assert tracing.is_traced(None, y)
        return tracing.primitive("cube", [y, None], forward)

    assert gradient(cube, x) == [3, 12, 27]
    with pytest.raises(RuntimeError, match="cube overwrites"):
        gradient(lambda y: cube(y * 1, overwrites=True), x)


def test_ctrl_c_at_any_line_leaves_no_tracing_behind():
    triple = tc.custom_vjp(lambda y: 3 * y, lambda inputs, output, g: 3 * g)
    gradient_of, x = tc.grad(lambda y: triple(y).sum()), tc.ones(2)

    def fn(x):
        return tc.jvp(gradient_of, [x], [x])[1]

    previous, lines_left = sys.gettrace(), 0

    def interrupt(frame, event, argument):
        nonlocal lines_left
        lines_left -= 1
        if lines_left < 0:
            raise KeyboardInterrupt
        return interrupt if frame.f_code.co_filename in STATEFUL_FILES else None

    for when in itertools.count():
        lines_left = when
        try:
            sys.settrace(interrupt)
            fn(x)
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(previous)
        assert not (
            levels.this_thread.levels or levels.this_thread.paused or levels.this_thread.exempt
        )
        assert not (levels.open_levels or graphs.this_thread.calls_directly)
        if lines_left >= 0:
            break
    assert when > 100 and fn(x).tolist() == [0, 0]
