"""tc.nn.linear and tc.allow_tf32. Most operands are small integers, whose sums are exact."""

import itertools
import threading

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import BFLOAT16, FLOAT32, FLOATS, HALVES, convert, for_dtypes, named
from support.gradients import check_gradient, sample
from support.inputs import LAYOUTS, place, small_integers
from tinycuda import _core


def operands(leading, n, k, dtype):
    shapes = [(*leading, k), (n, k), (n,)]
    return [small_integers(shape, dtype, seed) for seed, shape in enumerate(shapes)]


def expect(x, weight, bias=0, dtype=None):
    x, weight, bias, dtype = *(np.float64(a) for a in (x, weight, bias)), dtype or x.dtype
    return convert(x @ weight.T + 0.0 + bias, dtype)


@for_dtypes(FLOATS)
def test_sizes(device, dtype):
    sizes = [
        (1, 1),
        (1, 9),
        (9, 1),
        (2, 2),
        (7, 5),
        (64, 96),
        (67, 257),
        (2304, 768),
        (5, 0),
        (0, 5),
    ]
    for leading, (n, k) in itertools.product([(), (1,), (33,), (2, 3, 8), (2, 0)], sizes):
        arrays = operands(leading, n, k, dtype)
        for given in (arrays, arrays[:2]):
            result = tc.nn.linear(*(place(a, device) for a in given))
            check(result, expect(*given), f"{leading}, n={n}, k={k}, {len(given)} operands")


@for_dtypes(named("float16", "float32"))
@pytest.mark.parametrize("k", [40, 1032])
def test_layouts(device, dtype, k):
    arrays = operands((2, 12), 16, k, dtype)
    for which, layout in itertools.product(range(3), LAYOUTS):
        tensors = [place(a, device) for a in arrays]
        tensors[which] = place(arrays[which], device, layout)
        check(tc.nn.linear(*tensors), expect(*arrays), f"operand {which} is {layout}")


def test_a_plan_keeps_no_bias(device):
    x, weight, bias = operands((8,), 64, 64, np.dtype("float16"))
    tensors = [[place(a, device) for a in (x, weight, b)] for b in (bias, bias + 1)]
    check(tc.nn.linear(*tensors[0]), expect(x, weight, bias))
    check(tc.nn.linear(*tensors[1]), expect(x, weight, bias + 1))
    check(tc.nn.linear(*tensors[1][:2]), expect(x, weight))


@for_dtypes(HALVES)
@pytest.mark.parametrize(("m", "n"), [(1, 1), (1, 64), (256, 64)])
def test_the_bias_is_added_before_rounding(device, dtype, m, n):
    x = np.zeros((m, 64), dtype)
    x[:, :2] = 4096, 1
    tensors = [place(a, device) for a in (x, np.ones((n, 64), dtype), np.full(n, -4096, dtype))]
    check(tc.nn.linear(*tensors), np.ones((m, n), dtype))


@pytest.mark.parametrize("layout", ["contiguous", "transposed", "pitched"])
def test_it_is_one_launch(device, layout):
    x, weight, bias = operands((3, 5), 32, 64, np.dtype("float16"))
    tensors = place(x, device), place(weight, device, layout), place(bias, device)
    tc.fusion.flush()
    before = tc.stats()["launches"]
    result = tc.nn.linear(*tensors)
    tc.fusion.flush()
    assert tc.stats()["launches"] - before == 1
    check(result, expect(x, weight, bias))


def test_dtypes_promote(device):
    x, weight, bias = operands((4,), 8, 16, np.dtype("float16"))
    result = tc.nn.linear(*(place(a, device) for a in (x, weight, np.float32(bias))))
    check(result, expect(x, weight, bias, np.float32), device=device)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(2, 3), (3, 4)], r"weight of shape \(n, k\), got \(2, 3\) and \(3, 4\)"),
        ([(), (1, 1)], r"input of shape \(..., k\)"),
        ([(3,), (3,)], "weight of shape"),
        ([(3,), (4, 3), (3,)], r"bias of shape \(4,\), got \(3,\)"),
        ([(3,), (4, 3), (1, 4)], "bias of shape"),
    ],
)
def test_bad_shapes(shapes, message):
    with pytest.raises(ValueError, match=message):
        tc.nn.linear(*map(tc.ones, shapes))


@for_dtypes(named("int32", "complex64"))
def test_only_floats(dtype):
    with pytest.raises(TypeError, match=f"linear is not supported for {dtype}"):
        tc.nn.linear(tc.ones(3), tc.ones((4, 3), dtype))


@pytest.mark.parametrize("leading", [(), (4,), (2, 3)])
def test_gradients_against_differences(device, leading):
    x, weight, bias = sample(*leading, 7), sample(5, 7), sample(5)
    check_gradient(tc.nn.linear, x, weight, bias, device=device)
    check_gradient(lambda x, w: tc.nn.linear(x, w.T), x, weight.T.copy(), device=device)
    constants = place(x, device), place(weight, device)
    check_gradient(lambda b: tc.nn.linear(*constants, b), bias, device=device)


@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
def test_gradients_have_the_dtypes_and_the_weights_layout(device, layout):
    x, weight, bias = operands((2, 3), 5, 7, BFLOAT16)
    grad = small_integers((2, 3, 5), FLOAT32, 3)
    factor = place(grad, device)
    tensors = place(x, device), place(weight, device, layout), place(np.float32(bias), device)
    found = tc.grad(lambda *args: (tc.nn.linear(*args) * factor).sum(), (0, 1, 2))(*tensors)
    rows = grad.reshape(-1, 5)
    check(found[0], expect(grad, weight.T, dtype=BFLOAT16))
    check(found[1], expect(rows.T, x.reshape(-1, 7).T, dtype=BFLOAT16))
    check(found[2], rows.sum(0))
    assert found[1].strides == tensors[1].strides


def test_tf32_is_a_setting_of_one_thread_and_one_block():
    outside, elsewhere = _core._graph_context(), []
    with pytest.raises(KeyError), tc.allow_tf32():
        with tc.allow_tf32():
            pass
        assert _core._graph_context() != outside
        thread = threading.Thread(target=lambda: elsewhere.append(_core._graph_context()))
        thread.start()
        thread.join()
        raise KeyError
    assert [_core._graph_context()] == elsewhere == [outside]


def test_tf32_rounds_only_where_allowed(gpu):
    if tc.cuda.get_device_properties(gpu).major < 8:
        pytest.skip("needs tensor cores for TF32")
    x = tc.full((1024, 1024), 1 + 2**-13, tc.float32, device=gpu)
    weight, bias = tc.eye(1024, dtype=tc.float32, device=gpu), tc.zeros_like(x[0])
    for product in (lambda: x @ weight, tc.graph(lambda: tc.nn.linear(x, weight, bias))):
        for _ in range(4):
            check(product(), x.numpy())
            with tc.allow_tf32():
                check(product(), np.ones(x.shape, np.float32))
