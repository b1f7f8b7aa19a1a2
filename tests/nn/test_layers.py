import numpy as np
import pytest

import tinycuda as tc
from support.gradients import check_gradient
from support.layer_cases import CASES, normal, standardize
from tinycuda import nn

cases = pytest.mark.parametrize("name", CASES)


def channels_last(x):
    return tc.moveaxis(tc.ascontiguousarray(tc.moveaxis(x, 1, -1)), -1, 1) if x.ndim > 1 else x


LAYOUTS = [lambda x: x, channels_last, lambda x: tc.flip(tc.flip(x).copy())]


@cases
@pytest.mark.parametrize("dtype", [tc.float64, tc.float32, tc.float16, tc.bfloat16])
def test_values(device, name, dtype):
    case = CASES[name]
    arrays = [x.astype(dtype) if x.dtype.kind == "f" else x for x in (*case.floats, *case.fixed)]
    expected = case.reference(*(x if x.dtype.kind == "i" else x.astype(float) for x in arrays))
    # Half types round once, after working in float32.
    working = 16 * np.finfo(np.float64 if dtype is tc.float64 else np.float32).eps
    for layout in LAYOUTS:
        result = case.call(nn, *(layout(tc.array(x, device=device)) for x in arrays))
        assert (result.dtype, result.shape) == (dtype, expected.shape)
        np.testing.assert_allclose(
            result.numpy().astype(float),
            expected,
            rtol=float(tc.finfo(dtype).eps) / 2,
            atol=working * np.abs(expected).max(),
        )


@pytest.mark.parametrize("dtype", [tc.float32, tc.float16])
def test_a_residual_sum_its_norm_and_an_activation_are_one_kernel(device, dtype):
    x, w = tc.ones((4, 64), dtype, device=device), tc.ones(64, dtype, device=device)
    account = tc.fusion.explain(lambda: nn.gelu(nn.layer_norm(x + x, 64, w, w)))
    assert account.count("Group ") == 1 and "stores 1 result" in account


def test_layer_norm_survives_a_large_mean(device):
    x = (normal((2, 64))[0] + 1e4).astype(np.float32)
    result = nn.layer_norm(tc.array(x, device=device), 64)
    np.testing.assert_allclose(result, standardize(x.astype(float), -1, 1e-5), atol=2e-3)


def test_training_moves_the_running_statistics(device):
    (x,) = normal((4, 3, 5))
    mean, variance = tc.zeros(3, device=device), tc.ones(3, device=device)
    nn.batch_norm(tc.array(x, device=device), mean, variance, training=True, momentum=0.25)
    np.testing.assert_allclose(mean, x.mean((0, 2)) / 4)
    np.testing.assert_allclose(variance, 0.75 + x.var((0, 2), ddof=1) / 4)


def test_max_pool_gives_first_places_and_keeps_channels_last(device):
    x = tc.asarray([[[-np.inf, -np.inf, 1], [-np.inf, -np.inf, 1], [np.nan, 0, 0]]], device=device)
    values, places = nn.max_pool2d(x, 3, 2, 1, return_indices=True)
    np.testing.assert_array_equal(values, [[[-np.inf, 1], [np.nan, 1]]])
    assert places.tolist() == [[[0, 2], [6, 5]]]
    picture = channels_last(tc.ones((2, 4, 6, 6), device=device))
    assert nn.max_pool2d(picture, 3, 2, 1).strides[1] == nn.avg_pool2d(picture, 2).strides[1] == 8
    assert nn.max_pool2d(picture[:0], 3, 2, 1).shape == (0, 4, 3, 3)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_window_of_only_padding_gives_no_gradient(transposed, device):
    """The two taps step over both elements of one axis."""
    shape, size, padding = (pair[::-1] if transposed else pair for pair in [(2, 3), (2, 1), (1, 0)])

    def pool(x):
        values, places = nn.max_pool2d(x, size, 1, padding, 3, return_indices=True)
        return values.sum(), (values, places)

    gradient, (values, places) = tc.grad(pool, has_aux=True)(tc.ones((2, *shape), device=device))
    assert (values == -np.inf).all() and (places == -1).all() and not gradient.any()


def test_cross_entropy_with_masked_classes_and_rows(device):
    scores = tc.asarray([[0, -np.inf, 0], [-np.inf] * 3], device=device)
    by_label = tc.value_and_grad(nn.cross_entropy)(scores, [0, -100])
    by_probability = tc.value_and_grad(lambda x: nn.cross_entropy(x[:1], [[1.0, 0, 0]]))(scores)
    for loss, gradient in (by_label, by_probability):
        np.testing.assert_allclose(loss, np.log(2))
        np.testing.assert_allclose(gradient, [[-0.5, 0, 0.5], [0, 0, 0]])


def test_dropout(device):
    x, rng = tc.ones(100_000, device=device), tc.random.default_rng(0)
    first, second = (nn.dropout(x, 0.25, rng=rng) for _ in range(2))
    assert tc.unique(first).tolist() == [0, 4 / 3] and not tc.array_equal(first, second)
    assert abs(first.mean().item() - 1) < 0.01  # five standard errors
    assert nn.dropout(x, 0.25, False) is x and not nn.dropout(x, 1, rng=rng).any()
    assert nn.dropout(x, inplace=True, rng=rng) is x and tc.unique(x).tolist() == [0, 2]


def test_cross_entropy_of_extreme_scores(device):
    scores = tc.asarray([[1e30, 0, -np.inf], [np.nan, 0, 0]], tc.float32, device=device)
    assert nn.cross_entropy(scores, [0, -100]).item() == 0
    assert nn.cross_entropy(scores, [1, -100]).item() == np.float32(1e30)


@pytest.mark.parametrize("index", [-1, 3])
def test_a_class_out_of_range_raises(device, index):
    table, labels = tc.ones((3, 3), device=device), tc.asarray([0, 1, index], device=device)
    with pytest.raises(IndexError):
        nn.embedding(labels, table).numpy()
    with pytest.raises(IndexError):
        nn.cross_entropy(table, labels).item()


X = np.ones((2, 3, 4, 4))
REFUSED = {
    "float16, bfloat16": lambda: nn.gelu([1, 2]),
    "approximate": lambda: nn.gelu(X, "fast"),
    "rng=": lambda: nn.dropout(X),
    "from 0 to 1": lambda: nn.dropout(X, 2),
    "does not end in": lambda: nn.layer_norm(X, 3),
    "weight must have shape": lambda: nn.rms_norm(X, 4, np.ones(1)),
    "running statistics": lambda: nn.batch_norm(X, None, None),
    "several values": lambda: nn.batch_norm(np.ones((1, 3)), None, None, training=True),
    "half of kernel_size": lambda: nn.max_pool2d(X, 2, padding=2),
    "does not fit": lambda: nn.avg_pool2d(X, 5),
    "stride must be": lambda: nn.avg_pool2d(X, 2, 0),
    "integer indices": lambda: nn.embedding([0.0], X[0, 0]),
    "target must have shape": lambda: nn.cross_entropy(X[0, 0], [0]),
    "reduction": lambda: nn.cross_entropy(X[0, 0], [0] * 4, reduction="all"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_arguments_are_named(message):
    with pytest.raises((TypeError, ValueError), match=message):
        REFUSED[message]()


@cases
def test_gradients(device, name):
    case = CASES[name]
    fixed = [tc.array(x, device=device) for x in case.fixed]
    check_gradient(lambda *floats: case.call(nn, *floats, *fixed), *case.floats, device=device)


def test_the_padding_row_of_an_embedding_gets_no_gradient(device):
    table = tc.ones((3, 2), device=device)
    gradient = tc.grad(lambda table: nn.embedding([0, 2, 0], table, padding_idx=-1).sum())(table)
    assert gradient.tolist() == [[2, 2], [0, 0], [0, 0]]
