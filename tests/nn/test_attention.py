"""scaled_dot_product_attention against its definition, written in NumPy."""

import numpy as np
import pytest

import tinycuda as tc
from support.dtypes import BFLOAT16, FLOAT16, FLOATS, HALVES, computed_in, for_dtypes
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
from support.processes import run_script
from tinycuda.nn import _engines, scaled_dot_product_attention as attend

# The shapes of the query, the key and the value, the kind of mask, and the settings.
FLASH = {
    "plain": ((2, 3, 40, 32), (2, 3, 70, 32), (2, 3, 70, 32), None, {"scale": 0.1}),
    "causal": ((2, 2, 130, 64), (2, 2, 130, 64), (2, 2, 130, 64), None, {"is_causal": True}),
    "additive": ((1, 2, 24, 64), (1, 2, 40, 64), (1, 2, 40, 64), float, {}),
    "bool": ((2, 2, 24, 64), (2, 2, 256, 64), (2, 2, 256, 64), bool, {}),
    "grouped": (
        *((2, 4, 20, 64), (2, 2, 36, 64), (2, 2, 36, 64), None),
        {"enable_gqa": True, "is_causal": True},
    ),
}
CASES = FLASH | {
    "odd": ((2, 2, 7, 5), (2, 2, 4, 5), (2, 2, 4, 3), None, {"is_causal": True}),
    "broadcast": ((2, 1, 1, 3, 4), (1, 3, 2, 5, 4), (2, 1, 1, 5, 6), float, {}),
    "wide value": ((1, 1, 3, 4), (1, 1, 5, 4), (2, 3, 5, 2), float, {}),
    "unlike groups": ((1, 6, 3, 4), (1, 2, 5, 4), (1, 3, 5, 4), bool, {"enable_gqa": True}),
}


def make(case, dtype):
    """A mask hides all from the second query, and the first half of the keys from the third."""
    *shapes, kind, settings = CASES[case]
    rng = np.random.default_rng(0)
    q, k, v = (values(rng, shape, dtype) for shape in shapes)
    if kind is None:
        return q, k, v, None, settings
    seen = rng.random((len(q), *[1] * (q.ndim - 3), q.shape[-2], k.shape[-2])) < 0.7
    seen[..., 1, :] = seen[..., 2, : k.shape[-2] // 2] = False
    mask = seen if kind is bool else np.where(seen, values(rng, seen.shape, dtype), -np.inf)
    return q, k, v, mask, settings


def spread(x, q):
    return np.repeat(x, q.shape[-3] // x.shape[-3], axis=-3)


def probabilities(q, k, mask=None, is_causal=False, scale=None, enable_gqa=False):
    scores = q @ (spread(k, q) if enable_gqa else k).mT * (scale or q.shape[-1] ** -0.5)
    if is_causal:
        mask = np.tri(*scores.shape[-2:], dtype=bool)
    if mask is not None:
        scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask)
    weights = np.exp(scores)
    totals = weights.sum(-1, keepdims=True)
    return weights / np.where(totals == 0, 1, totals)


def assert_attended(out, q, k, v, mask=None, roundings=1, **settings):
    """Scores are exact to the working dtype; a flash kernel also rounds the probabilities."""
    __tracebackhide__ = True
    p = probabilities(q, k, mask, **settings)
    v = spread(v, q) if settings.get("enable_gqa") else v
    relative = roundings * unit(out.dtype) + 64 * unit(computed_in(out.dtype))
    assert_within(out, p @ v, relative * (p @ abs(v)), "output")


def on(device, dtype, *arrays):
    return [None if x is None else put(x, dtype, device) for x in arrays]


@pytest.mark.parametrize("case", CASES)
@for_dtypes(FLOATS)
def test_our_own_operators(device, case, dtype):
    *arrays, settings = make(case, dtype)
    with _engines.force("composed"):
        out = attend(*on(device, dtype, *arrays), **settings)
    assert out.dtype == dtype and (out.ndim > 4 or is_contiguous(out.transpose(0, 2, 1, 3)))
    assert_attended(out, *arrays, **settings)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("dropout", [0, 0.3])
def test_gradients_match_finite_differences(device, case, dropout):
    *arrays, mask, settings = make(case, np.float64)
    if mask is not None and mask.dtype != bool:
        arrays.append(mask)
    elif mask is not None:
        settings = settings | {"attn_mask": put(mask, bool, device)}

    def function(*inputs):
        return attend(*inputs, dropout_p=dropout, rng=tc.random.default_rng(0), **settings)

    check_gradient(function, *arrays, device=device)


@pytest.mark.parametrize(("case", "dtype"), list(zip(FLASH, HALVES * 3, strict=False)), ids=str)
@pytest.mark.parametrize("path", ["cudnn", "composed"])
def test_half_types_forward_and_backward(device, case, dtype, path):
    q, k, v, mask, settings = make(case, dtype)
    do = values(np.random.default_rng(1), q.shape, dtype)
    *inputs, given_mask, grad = on(device, dtype, q, k, v, mask, do)
    with _engines.force(path), kernels() as names:
        out, grads = with_gradients(lambda *x: attend(*x, given_mask, **settings), inputs, grad)
    assert ({"attention", "attention grad"} <= set(names)) == (out.is_cuda and path == "cudnn")
    assert_attended(out, q, k, v, mask, roundings=2, **settings)

    p, scale = probabilities(q, k, mask, **settings), settings.get("scale", q.shape[-1] ** -0.5)
    keys, dp = spread(k, q), do @ spread(v, q).mT
    ds = p * (dp - (dp * p).sum(-1, keepdims=True))
    # Flash attention gets each row's sum from the rounded output, and rounds ds and the results.
    reach = abs(ds) + p * (abs(do) * (p @ abs(spread(v, q)))).sum(-1, keepdims=True)
    for label, got, exact, magnitudes in [
        ("dq", grads[0], ds @ keys * scale, reach @ abs(keys) * scale),
        ("dk", grads[1], ds.mT @ q * scale, reach.mT @ abs(q) * scale),
        ("dv", grads[2], p.mT @ do, p.mT @ abs(do)),
    ]:
        groups = (*got.shape[:2], -1, *got.shape[2:])
        exact, magnitudes = (x.reshape(groups).sum(2) for x in (exact, magnitudes))
        assert got.dtype == dtype
        assert_within(got, exact, 3 * unit(dtype) * (magnitudes + 2**-12), label)


@for_dtypes(HALVES)
@pytest.mark.parametrize(("keys", "size"), [(1, 8), (1024, 64), (1100, 80), (77, 256), (5000, 128)])
def test_one_query_against_a_cache(device, dtype, keys, size):
    rng = np.random.default_rng(0)
    q, k, v = (values(rng, (2, *shape, size), dtype) for shape in [(6, 1), (3, keys), (2, keys)])
    inputs, ramp = on(device, dtype, q, k, v), np.arange(keys)
    for mask in (
        None,
        ramp < 5,
        ramp[None] >= keys - 3,
        ramp < 0,
        rng.random((2, 6, 1, keys)) < 0.5,
    ):
        (given,) = on(device, dtype, mask)
        with kernels() as names:
            out = attend(*inputs, given, enable_gqa=True)
        assert device == "cpu" or names == ["decoding attention"]
        assert_attended(out, q, k, v, mask, enable_gqa=True)


@pytest.mark.parametrize("is_causal", [False, True])
def test_one_query_never_reaches_cudnn(gpu, is_causal):
    q, k = (tc.ones((1, 2, tokens, 64), FLOAT16, device=gpu) for tokens in (1, 128))
    with _engines.force("cudnn"), pytest.raises(NotImplementedError, match="only one token"):
        attend(q, k, k, is_causal=is_causal)


def test_packed_projections_need_no_copy(gpu):
    packed = values(np.random.default_rng(0), (2, 128, 3, 4, 64), BFLOAT16)
    q, k, v = put(packed, BFLOAT16, gpu).transpose(2, 0, 3, 1, 4)
    grad = tc.ones((2, 128, 4, 64), BFLOAT16, device=gpu).transpose(0, 2, 1, 3)
    with _engines.force("cudnn"), kernels() as names:
        out, grads = with_gradients(lambda *x: attend(*x, is_causal=True), [q, k, v], grad)
        joined = out.transpose(0, 2, 1, 3).reshape(2, 128, 256)
    assert sorted(names) == ["attention", "attention grad"]
    assert joined.data_ptr() == out.data_ptr()
    assert_attended(out, *packed.transpose(2, 0, 3, 1, 4), roundings=2, is_causal=True)
    with _engines.force("composed"):
        _, expected = with_gradients(lambda *x: attend(*x, is_causal=True), [q, k, v], grad)
    for got, want in zip(grads, expected, strict=True):
        want = want.numpy().astype(np.float64)
        assert_within(got, want, 8 * unit(BFLOAT16) * abs(want).max())


@pytest.mark.parametrize("queries", [1, 16])
def test_any_layout_and_a_graph(device, queries):
    rng = np.random.default_rng(0)
    q, k, v = (values(rng, (1, 2, tokens, 64), FLOAT16) for tokens in (queries, 32, 32))
    query, key, value = on(device, FLOAT16, q, k, v)
    query = tc.concat([query.ravel()[:1], query.ravel()])[1:].reshape(q.shape)
    key, value = key.mT.copy().mT, tc.flip(tc.flip(value, 2).copy(), 2)
    step = tc.graph(lambda mask: attend(query, key, value, mask))
    with tc.fusion.mode("blocking"):
        for count in range(6):
            mask = np.arange(32) < 5 * count
            assert_attended(step(put(mask, bool, device)), q, k, v, mask, roundings=2)


@pytest.mark.parametrize("shape", [(5, 4), (3, 5, 4)])
def test_fewer_axes(device, shape):
    q, k, v = np.random.default_rng(0).standard_normal((3, *shape))
    mask = np.arange(5) != 2
    assert_attended(attend(*on(device, np.float64, q, k, v, mask)), q, k, v, mask)


def test_large_scores_do_not_overflow(device):
    q = tc.full((1, 1, 2, 8), 300, tc.float16, device=device)
    assert (attend(q, q, q) == 300).all()


@pytest.mark.parametrize(("batch", "queries", "keys"), [(0, 2, 3), (2, 0, 3), (2, 3, 0)])
def test_empty_tensors(device, batch, queries, keys):
    q, k = (tc.ones((batch, 2, n, 8), tc.float16, device=device) for n in (queries, keys))
    out, grads = with_gradients(attend, [q, k, k.copy()], tc.ones_like(q))
    assert [x.shape for x in (out, *grads)] == [q.shape, q.shape, k.shape, k.shape]
    assert not any(x.any() for x in (out, *grads))


def test_dropout_zeroes_its_share_and_scales_the_rest(device):
    q, v = tc.zeros((128, 8), device=device), tc.eye(128, device=device)
    rng = tc.random.default_rng(0)
    out = attend(q, q, v, dropout_p=0.25, rng=rng).numpy()
    np.testing.assert_allclose(np.unique(out), [0, 1 / 96])
    assert abs((out == 0).mean() - 0.25) < 0.02
    assert not attend(q, q, v, dropout_p=1, rng=rng).any()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"query": np.ones(8)}, ValueError, "each must be"),
        ({"query": np.ones((4, 3, 7))}, ValueError, "the same size"),
        ({"query": np.ones((8, 3, 8))}, ValueError, "pass enable_gqa=True"),
        ({"query": np.ones((6, 3, 8)), "enable_gqa": True}, ValueError, "must divide"),
        ({"value": np.ones((4, 6, 8))}, ValueError, "as many values"),
        ({"value": np.ones((4, 5, 8), "f4")}, TypeError, "value is float32"),
        ({"attn_mask": np.ones((5, 3), bool)}, ValueError, "does not broadcast"),
        ({"attn_mask": np.ones((2, 4, 3, 5), bool)}, ValueError, "does not broadcast"),
        ({"attn_mask": np.ones(5, int)}, TypeError, "must be bool"),
        ({"attn_mask": np.ones(5, bool), "is_causal": True}, ValueError, "not both"),
        ({"dropout_p": 0.1}, TypeError, "needs rng="),
        ({"dropout_p": 2}, ValueError, "between 0 and 1"),
        ({"scale": "1"}, TypeError, "scale must be a number"),
    ],
)
def test_bad_arguments(change, error, message):
    good = {"query": np.ones((4, 3, 8)), "key": np.ones((4, 5, 8)), "value": np.ones((4, 5, 8))}
    with pytest.raises(error, match=f"scaled_dot_product_attention: .*{message}"):
        attend(**good | change)


def test_without_cudnn_it_still_works_and_convolution_names_the_extra(gpu):
    output = run_script("""
        paths = tc._host.library_paths
        tc._host.library_paths = lambda name: b"" if "cudnn" in name else paths(name)
        x = tc.ones((1, 2, 4, 8), tc.float16, device="cuda")
        assert (tc.nn.scaled_dot_product_attention(x, x, x) == 1).all()
        try:
            tc.nn.conv2d(x, x)
        except tc.CudaError as error:
            print(error)
    """)
    assert "conv2d" in output and "tinycuda[cudnn]" in output


@pytest.mark.parametrize("masked", [False, True])
def test_grad_through_packed_projections(device, masked):
    rng = np.random.default_rng(0)
    packed, weights = values(rng, (2, 32, 3, 2, 64), FLOAT16), values(rng, (2, 32, 128), FLOAT16)
    mask = put(np.tri(32, k=-1, dtype=bool), bool, device) if masked else None

    def loss(x):
        out = attend(*x.transpose(2, 0, 3, 1, 4), mask, is_causal=not masked)
        return (out.transpose(0, 2, 1, 3).reshape(2, 32, 128) * put(weights, x.dtype, device)).sum()

    exact = tc.grad(loss)(put(packed, np.float64, device)).numpy()
    direction = rng.standard_normal(packed.shape)
    ahead, behind = (loss(put(packed + h * direction, np.float64, device)) for h in (1e-5, -1e-5))
    assert (ahead - behind).item() / 2e-5 == pytest.approx((exact * direction).sum(), 1e-6)
    with _engines.force("cudnn"):
        got = tc.grad(loss)(put(packed, FLOAT16, device))
    assert_within(got, exact, 4 * unit(FLOAT16) * abs(exact).max())
