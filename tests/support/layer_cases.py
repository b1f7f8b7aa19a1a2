"""Calls of tc.nn, each with float64 arguments and a reference written in NumPy."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special


class Case(NamedTuple):
    """`call(nn, *floats, *fixed)` suits tc.nn and torch.nn.functional alike."""

    call: Callable
    reference: Callable
    floats: list  # that have gradients
    fixed: tuple = ()


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape) for shape in shapes]


def standardize(x, axes, eps, centres=True):
    x = x - x.mean(axes, keepdims=True) * centres
    return x / np.sqrt((x * x).mean(axes, keepdims=True) + eps)


def pool(x, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, **average):
    """Window by window. Any further option makes it a mean."""

    def spans(extent, size, step, pad, gap):
        count = (extent + 2 * pad - gap * (size - 1) - 1) / step + 1
        starts = np.arange(math.ceil(count) if ceil_mode else math.floor(count)) * step - pad
        for start in starts[starts < extent] if ceil_mode else starts:
            taps = start + gap * np.arange(size)
            yield taps[(taps >= 0) & (taps < extent)], np.sum(taps < extent + pad)

    def reduce(rows, columns):
        window = x[..., rows[0][:, None], columns[0]]
        if not average:
            return window.max((-2, -1))
        if not average["count_include_pad"]:
            return window.mean((-2, -1))
        return window.sum((-2, -1)) / (average.get("divisor_override") or rows[1] * columns[1])

    settings = [
        np.broadcast_to(s, 2) for s in (kernel_size, stride or kernel_size, padding, dilation)
    ]
    rows, columns = (list(spans(*axis)) for axis in zip(x.shape[-2:], *settings, strict=True))
    return np.moveaxis([[reduce(r, c) for c in columns] for r in rows], (0, 1), (-2, -1))


def pooling(name, shape=(2, 3, 7, 8), **options):
    """The values are distinct even in half types, and further apart than a finite difference."""
    values = np.random.default_rng(0).random(shape).reshape(*shape[:-2], -1).argsort() / 16 - 2
    return Case(
        lambda nn, x: getattr(nn, name)(x, **options),
        lambda x: pool(x, **options),
        [values.reshape(shape)],
    )


def average(count_include_pad=True, **options):
    return pooling("avg_pool2d", count_include_pad=count_include_pad, **options)


def cross_entropy(x, target, weight=None, ignore_index=-100, reduction="mean", label_smoothing=0):
    axis = min(x.ndim - 1, 1)
    log_p = np.moveaxis(special.log_softmax(x, axis), axis, -1)
    count = log_p.shape[-1]
    weight = np.ones(count) if weight is None else weight
    if target.dtype.kind == "f":
        p, counts, total = np.moveaxis(target, axis, -1), 1, log_p.size / count
    else:
        counts = target != ignore_index
        p = (target[..., None] == np.arange(count)) & counts[..., None]
        total = (p * weight).sum()
    losses = (
        -(weight * (p * (1 - label_smoothing) + label_smoothing / count) * log_p).sum(-1) * counts
    )
    return {"none": losses, "sum": losses.sum(), "mean": losses.sum() / total}[reduction]


def loss(shape, *fixed, **options):
    return Case(
        lambda nn, *arrays: nn.cross_entropy(*arrays, **options),
        lambda *arrays: cross_entropy(*arrays, **options),
        normal(shape),
        tuple(map(np.array, fixed)),
    )


def channels(vector):
    return vector[:, None, None]


WEIGHTS = [0.5, 1.0, 2.0]
CASES = {
    "gelu": Case(lambda nn, x: nn.gelu(x), lambda x: x * special.ndtr(x), normal((3, 5))),
    "gelu by tanh": Case(
        lambda nn, x: nn.gelu(x, approximate="tanh"),
        lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
        normal((3, 5)),
    ),
    "silu": Case(lambda nn, x: nn.silu(x), lambda x: x * special.expit(x), normal((3, 5))),
    "layer_norm": Case(
        lambda nn, x, w, b: nn.layer_norm(x, (8,), w, b),
        lambda x, w, b: standardize(x, -1, 1e-5) * w + b,
        normal((2, 3, 8), 8, 8),
    ),
    "layer_norm of planes": Case(
        lambda nn, x, b: nn.layer_norm(x, (3, 4), None, b, 0.1),
        lambda x, b: standardize(x, (-2, -1), 0.1) + b,
        normal((2, 3, 4), (3, 4)),
    ),
    "layer_norm of a vector": Case(
        lambda nn, x, w: nn.layer_norm(x, (5,), w),
        lambda x, w: standardize(x, -1, 1e-5) * w,
        normal(5, 5),
    ),
    "rms_norm": Case(
        lambda nn, x, w: nn.rms_norm(x, (8,), w, 1e-6),
        lambda x, w: standardize(x, -1, 1e-6, centres=False) * w,
        normal((3, 8), 8),
    ),
    "batch_norm": Case(
        lambda nn, x, w, b, mean, var: nn.batch_norm(x, mean, var, w, b),
        lambda x, w, b, mean, var: (
            (x - channels(mean)) * channels(w / np.sqrt(var + 1e-5)) + channels(b)
        ),
        normal((2, 3, 2, 4), 3, 3),
        (np.array([0.5, -1, 2]), np.array(WEIGHTS)),
    ),
    "batch_norm in training": Case(
        lambda nn, x, w, b: nn.batch_norm(x, None, None, w, b, training=True),
        lambda x, w, b: standardize(x, (0, 2, 3), 1e-5) * channels(w) + channels(b),
        normal((2, 3, 2, 4), 3, 3),
    ),
    "batch_norm of a matrix": Case(
        lambda nn, x: nn.batch_norm(x, None, None, training=True),
        lambda x: standardize(x, 0, 1e-5),
        normal((6, 3)),
    ),
    "max_pool2d": pooling("max_pool2d", kernel_size=2),
    "max_pool2d, padded": pooling("max_pool2d", kernel_size=3, stride=2, padding=1),
    "max_pool2d, dilated": pooling(
        "max_pool2d", kernel_size=(2, 3), stride=(3, 2), padding=1, dilation=2, ceil_mode=True
    ),
    "max_pool2d, large": pooling("max_pool2d", (2, 7, 8), kernel_size=6, stride=1, padding=2),
    "avg_pool2d": average(kernel_size=2),
    "avg_pool2d, padded": average(kernel_size=3, stride=2, padding=1, ceil_mode=True),
    "avg_pool2d, inside": average(
        False, kernel_size=(3, 2), stride=(1, 3), padding=1, ceil_mode=True
    ),
    "avg_pool2d, large": average(kernel_size=(7, 5), stride=2, divisor_override=3),
    "embedding": Case(
        lambda nn, w, i: nn.embedding(i, w),
        lambda w, i: w[i],
        normal((5, 3)),
        (np.array([[4, 0], [4, 2]]),),
    ),
    "cross_entropy": loss((4, 3), [2, 0, -100, 2]),
    "cross_entropy of one": loss(3, 1, reduction="sum"),
    "cross_entropy, smoothed": loss(
        (4, 3), [2, 0, 1, 2], WEIGHTS, ignore_index=1, label_smoothing=0.2
    ),
    "cross_entropy of planes": loss((2, 3, 2), [[2, 0], [1, -100]], WEIGHTS, reduction="none"),
    "cross_entropy of probabilities": loss(
        (2, 3), [[0.25, 0.25, 0.5], [1, 0, 0]], WEIGHTS, label_smoothing=0.1
    ),
}
