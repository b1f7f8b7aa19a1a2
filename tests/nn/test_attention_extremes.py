"""Attention with huge masks and very negative scores, on whichever path a call takes by itself."""

import itertools

import ml_dtypes
import numpy as np

from support.dtypes import FLOAT16, HALVES, for_dtypes
from support.layers import kernels, put, values, with_gradients
from tinycuda.nn import scaled_dot_product_attention as attend

# Queries, keys and the head's size. cuDNN's tiles have 64 or 128 tokens.
SIZES = [
    *((64, 64, 128), (72, 72, 64), (192, 192, 64), (128, 128, 64), (130, 77, 32)),
    *((40, 200, 80), (200, 64, 64), (2, 256, 128), (1, 128, 64), (1, 72, 32)),
]


def definition(q, k, v, mask, do):
    """The output and the gradients, each with the summed magnitudes of its terms."""
    scale = q.shape[-1] ** -0.5
    scores = (q @ k.mT * scale).astype(np.float32) + mask.astype(np.float32)
    peak = scores.max(-1, keepdims=True).astype(np.float64)
    p = np.exp(scores - np.where(peak == -np.inf, 0, peak))
    p /= np.maximum(p.sum(-1, keepdims=True), 1)
    dp = do @ v.mT
    ds = p * (dp - (dp * p).sum(-1, keepdims=True)) * scale
    reach = abs(ds) + p * (abs(do) * (p @ abs(v))).sum(-1, keepdims=True) * scale
    return {
        "out": (p @ v, p @ abs(v)),
        "dq": (ds @ k, reach @ abs(k)),
        "dk": (ds.mT @ q, reach.mT @ abs(q)),
        "dv": (p.mT @ do, p.mT @ abs(do)),
    }


def faults(device, dtype, sizes, kind, score):
    """`kind` is None, "causal", bool, or the number that masks. Scores lie around `score`."""
    (queries, keys, size), rng = sizes, np.random.default_rng(0)
    q, do, k, v = (values(rng, (2, 2, n, size), dtype) for n in (queries, queries, keys, keys))
    if score:
        q[..., 0], k[..., 0] = 1, np.array(score * size**0.5, dtype)
    seen, mask = np.ones((2, 1, queries, keys), bool), None
    added = np.where(np.tri(queries, keys, dtype=bool) | (kind is None), 0, -np.inf)
    if kind not in (None, "causal"):  # the first sample is padded on the left
        seen[0, :, :5] = seen[0, ..., :5] = seen[1, ..., keys // 2 :] = False
        added = np.where(seen, 0, -np.inf if kind is bool else kind).astype(dtype)
        mask = put(seen if kind is bool else added, dtype, device)

    def function(*inputs):
        return attend(*inputs, mask, is_causal=kind == "causal")

    inputs = [put(x, dtype, device) for x in (q, k, v)]
    with kernels() as names:
        out, grads = with_gradients(function, inputs, put(do, dtype, device))
    found = dict(zip(("out", "dq", "dk", "dv"), (out, *grads), strict=True))
    expected = definition(q, k, v, added, do)
    found["untraced"], expected["untraced"] = function(*inputs), expected["out"]
    wrong = []
    for name, (exact, magnitudes) in expected.items():
        # Four roundings to bfloat16, or to float32 of a score beside float16's lowest number.
        error = abs(found[name].numpy().astype(np.float64) - exact)
        if not (error <= 2**-6 * (magnitudes + 2**-12)).all():
            wrong.append(f"{name} by {error.max():.2g}")
    suits_cudnn = mask is None or (keys % 8 == 0 and (kind is bool or dtype == FLOAT16))
    if ("attention grad" in names) != (out.is_cuda and queries > 1 and suits_cudnn):
        wrong.append("took the other path")
    return wrong


def assert_all_right(device, dtype, kinds, score):
    __tracebackhide__ = True
    report = [
        f"{sizes}, mask {kind}: {', '.join(wrong)}"
        for sizes, kind in itertools.product(SIZES, kinds)
        if (wrong := faults(device, dtype, sizes, kind, score))
    ]
    assert not report, "\n".join(report)


@for_dtypes(HALVES)
def test_all_scores_very_negative(device, dtype):
    assert_all_right(device, dtype, [None, "causal", bool, -np.inf], score=-120)


@for_dtypes(HALVES)
def test_rows_masked_by_huge_numbers(device, dtype):
    lowest = float(ml_dtypes.finfo(dtype).min)
    numbers = [-np.inf, lowest, -1e4, -500.0 if dtype == FLOAT16 else -1e9]
    assert_all_right(device, dtype, numbers, score=0)
