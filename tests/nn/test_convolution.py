"""conv2d against its definition, written in NumPy."""

import numpy as np
import pytest

import tinycuda as tc
from support.dtypes import FLOAT16, FLOAT32, FLOATS, HALVES, computed_in, for_dtypes
from support.gradients import check_gradient
from support.layers import (
    assert_within,
    is_contiguous,
    kernels,
    put,
    unit,
    values,
    with_gradients,
)
from tinycuda.nn import _convolution, _engines, conv2d

# The input's shape, the weight's, and the settings.
CASES = {
    "plain": ((2, 16, 9, 11), (24, 16, 3, 3), {"padding": (1, 1)}),
    "stem": ((2, 3, 18, 17), (8, 3, 7, 7), {"stride": (2, 2), "padding": (3, 3)}),
    "pointwise": ((1, 8, 6, 6), (16, 8, 1, 1), {"stride": (2, 2)}),
    "uneven": (
        (3, 6, 10, 9),
        (4, 3, 2, 3),
        {"stride": (3, 1), "padding": (0, 4), "dilation": (1, 2), "groups": 2},
    ),
    "depthwise": ((2, 8, 7, 7), (8, 1, 3, 3), {"padding": (1, 1), "groups": 8}),
}
cases = pytest.mark.parametrize("case", CASES)


def reference(x, w, dy=None, stride=(1, 1), padding=(0, 0), dilation=(1, 1), groups=1):
    """The result or, given its gradient, those of x and w."""
    padded = np.pad(x, [(0, 0), (0, 0), *((n, n) for n in padding)])
    height, width = (
        (padded.shape[2 + i] - dilation[i] * (w.shape[2 + i] - 1) - 1) // stride[i] + 1
        for i in (0, 1)
    )
    y, dx, dw = np.zeros((len(x), len(w), height, width)), np.zeros_like(padded), np.zeros_like(w)
    for group, i, j in np.ndindex(groups, *w.shape[2:]):
        ins, outs = (slice(group * n, (group + 1) * n) for n in (w.shape[1], len(w) // groups))
        rows = i * dilation[0] + stride[0] * np.arange(height)[:, None]
        columns = j * dilation[1] + stride[1] * np.arange(width)
        pixels, tap = padded[:, ins, rows, columns], w[outs, :, i, j]
        y[:, outs] += np.einsum("nchw,oc->nohw", pixels, tap)
        if dy is not None:
            dx[:, ins, rows, columns] += np.einsum("nohw,oc->nchw", dy[:, outs], tap)
            dw[outs, :, i, j] = np.einsum("nohw,nchw->oc", dy[:, outs], pixels)
    top, left = padding
    return y if dy is None else (dx[:, :, top : top + x.shape[2], left : left + x.shape[3]], dw)


def bound(exact, magnitudes, dtype):
    """One rounding to the dtype, after a sum whose errors are of the working dtype."""
    return unit(dtype) * (abs(exact) + 2.0**-14 * (dtype == FLOAT16)) + (
        16 * unit(computed_in(dtype)) * (magnitudes + magnitudes.mean())
    )


def channels_last(x):
    return tc.ascontiguousarray(x.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)


@cases
@for_dtypes(FLOATS)
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1)], ids=["first", "last"])
def test_values_and_gradients(device, case, dtype, order):
    x_shape, w_shape, settings = CASES[case]
    rng = np.random.default_rng(0)
    x, w = values(rng, x_shape, dtype), values(rng, w_shape, dtype)
    y = reference(x, w, **settings)
    dy = values(rng, y.shape, dtype)
    inputs = [put(x, dtype, device), put(w, dtype, device)]
    if order[1] == 2:
        inputs[0] = channels_last(inputs[0])
    with _engines.force("cudnn" if dtype.itemsize < 8 else None):
        result, grads = with_gradients(
            lambda x, w: conv2d(x, w, **settings), inputs, put(dy, dtype, device)
        )
    for label, got, exact, magnitudes in zip(
        ("y", "dx", "dw"),
        (result, *grads),
        (y, *reference(x, w, dy, **settings)),
        (reference(abs(x), abs(w), **settings), *reference(abs(x), abs(w), abs(dy), **settings)),
        strict=True,
    ):
        assert got.dtype == dtype and is_contiguous(got.transpose(order))
        assert_within(got, exact, bound(exact, magnitudes, dtype), label)


@cases
def test_gradients_match_finite_differences(device, case, monkeypatch):
    monkeypatch.setattr(_convolution, "_PATCH_ELEMENTS", 1)  # an image at a time
    *shapes, settings = CASES[case]
    arrays = [np.random.default_rng(0).standard_normal(shape) for shape in shapes]
    check_gradient(lambda x, w: conv2d(x, w, **settings), *arrays, device=device)


@pytest.mark.parametrize(("size", "dilation"), [((3, 3), 1), ((2, 3), 1), ((4, 2), 3), ((2, 2), 2)])
def test_same_padding_with_a_bias_and_no_batch(device, size, dilation):
    rng = np.random.default_rng(0)
    x, w, b = (values(rng, shape, FLOAT32) for shape in ((1, 2, 6, 5), (3, 2, *size), 3))
    margins = [(total // 2, total - total // 2) for total in dilation * (np.array(size) - 1)]
    exact = reference(np.pad(x, [(0, 0), (0, 0), *margins]), w, dilation=(dilation,) * 2)
    x, w, bias = (put(array, FLOAT32, device) for array in (x[0], w, b))
    assert_within(conv2d(x, w, bias, 1, "same", dilation), exact[0] + b[:, None, None], 2e-5)
    assert is_contiguous(conv2d(x, w, padding="same"))
    assert conv2d(x, w, padding="valid").tolist() == conv2d(x, w).tolist()


def test_any_layout_gives_the_same_result(device):
    rng = np.random.default_rng(0)
    x, w = (rng.integers(-3, 4, shape) for shape in ((2, 8, 6, 6), (8, 8, 3, 3)))
    exact = reference(x, w)
    x, w = put(x, FLOAT16, device), put(w, FLOAT16, device)
    shifted = tc.concat([x.ravel()[:1], x.ravel()])[1:].reshape(x.shape)
    for odd in (shifted, tc.flip(tc.flip(x).copy()), tc.repeat(x, 2, axis=3)[..., ::2]):
        assert_within(conv2d(odd, w), exact, 0)
    assert_within(conv2d(x.mT.copy().mT, channels_last(w)), exact, 0)
    assert_within(conv2d(tc.broadcast_to(x[:1], x.shape), w), exact[[0, 0]], 0)


@pytest.mark.parametrize(("batch", "channels", "filters"), [(0, 2, 3), (2, 0, 3), (2, 2, 0)])
def test_empty_tensors(device, batch, channels, filters):
    x = tc.ones((batch, channels, 4, 4), device=device)
    w = tc.ones((filters, channels, 3, 3), device=device)
    y, (dx, dw) = with_gradients(conv2d, [x, w], tc.ones((batch, filters, 2, 2), device=device))
    assert (y.shape, dx.shape, dw.shape) == ((batch, filters, 2, 2), x.shape, w.shape)
    assert not (y.any() or dx.any() or dw.any())


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"input": np.ones((4, 4))}, ValueError, "the input must be"),
        ({"weight": np.ones((2, 4, 3))}, ValueError, "the weight must be"),
        ({"weight": np.ones((2, 3, 3, 3))}, ValueError, "must have 3 channels"),
        ({"weight": np.ones((2, 4, 6, 3))}, ValueError, "span 6 x 3 do not fit"),
        ({"weight": np.ones((2, 4, 3, 3), "f4")}, TypeError, "weight is float32"),
        ({"bias": np.ones(3)}, ValueError, r"bias must have shape \(2,\)"),
        ({"groups": 4}, ValueError, "divide the 2 filters"),
        ({"stride": 0}, ValueError, "stride must be"),
        ({"stride": 1.5}, TypeError, "integer for the stride"),
        ({"dilation": (1, 1, 1)}, ValueError, "dilation must be"),
        ({"padding": -1}, ValueError, "padding must be"),
        ({"padding": "full"}, ValueError, "'valid', 'same'"),
        ({"padding": "same", "stride": 2}, ValueError, "needs a stride of 1"),
    ],
)
def test_bad_arguments(change, error, message):
    with pytest.raises(error, match=f"conv2d: .*{message}"):
        conv2d(**{"input": np.ones((1, 4, 5, 5)), "weight": np.ones((2, 4, 3, 3))} | change)


@for_dtypes([*HALVES, FLOAT32])
def test_cudnn_reads_channels_last_in_place(gpu, dtype):
    x, w = (channels_last(tc.ones((n, 32, 3, 3), dtype, device=gpu)) for n in (4, 16))
    with kernels() as names:
        y = conv2d(x, w, padding=1)
    assert names == ["conv2d"] and y[0, 0, 1, 1] == 288


def test_float32_is_exact_even_after_a_plan_for_tf32(gpu):
    x = channels_last(tc.full((8, 64, 32, 32), 1 + 2**-14, tc.float32, device=gpu))
    w = tc.ones((64, 64, 1, 1), tc.float32, device=gpu)
    with tc.allow_tf32():
        assert (abs(conv2d(x, w) - 64) <= 2**-8).all()
    assert (conv2d(x, w) == 64 + 2**-8).all()


def test_a_graph_replays_it(gpu):
    w = tc.ones((8, 8, 3, 3), tc.float16, device=gpu)
    step = tc.graph(lambda x: conv2d(x, w))
    with tc.fusion.mode("blocking"):
        for value in range(6):
            assert (step(tc.full((2, 8, 5, 5), value, tc.float16, device=gpu)) == 72 * value).all()


def test_grad_reaches_the_bias_and_passes_same_padding(device):
    rng = np.random.default_rng(0)
    x, w, b, dy = (rng.standard_normal(s) for s in ((2, 5, 6), (3, 2, 2, 3), 3, (3, 5, 6)))
    dx, dw = reference(np.pad(x[None], [(0, 0), (0, 0), (0, 1), (1, 1)]), w, dy[None])
    *inputs, weights = (put(array, np.float64, device) for array in (x, w, b, dy))
    grads = tc.grad(lambda given: (conv2d(*given, padding="same") * weights).sum())(inputs)
    for got, exact in zip(grads, (dx[0, :, :-1, 1:-1], dw, dy.sum((1, 2))), strict=True):
        assert_within(got, exact, 1e-13)
