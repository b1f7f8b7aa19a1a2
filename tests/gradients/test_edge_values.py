"""Gradients at knots and bounds, beside infinities and zeros, and for a function's settings."""

from fractions import Fraction

import numpy as np
import pytest

import tinycuda as tc
from support.gradients import check_gradient, sample

INF, NAN = np.inf, np.nan


@pytest.fixture(autouse=True)
def without_compiling():
    with tc.fusion.mode("off"):
        yield


def gradients(fn, *values, device, dtype=tc.float64):
    tensors = [tc.array(value, dtype, device=device) for value in values]
    found = tc.grad(lambda *xs: fn(*xs).sum(), tuple(range(len(values))))(*tensors)
    return [each.tolist() for each in found]


@pytest.mark.parametrize(
    ("x", "for_x", "for_xp", "for_fp"),
    [
        (-INF, 0, [0, 0, 0], [1, 0, 0]),
        (0, 2, [-2, 0, 0], [1, 0, 0]),
        (0.25, 2, [-1.5, -0.5, 0], [0.75, 0.25, 0]),
        (1, 3, [0, -3, 0], [0, 1, 0]),
        (3, 3, [0, 0, -3], [0, 0, 1]),
        (INF, 0, [0, 0, 0], [0, 0, 1]),
    ],
)
def test_interp_on_and_beyond_its_knots(x, for_x, for_xp, for_fp, device):
    assert gradients(tc.interp, x, [0, 1, 3], [1, 3, 9], device=device) == [for_x, for_xp, for_fp]


def test_interp_without_a_segment(device):
    one_knot = gradients(tc.interp, [0, 1, 2], [1], [5], device=device)
    assert one_knot == [[0, 0, 0], [0], [3]]
    steps = gradients(tc.interp, [-1, 0.5, 1, 2], [0, 0, 1, 1], [7, 0, 2, 9], device=device)
    assert steps == [[0, 2, 0, 0], [0, -1, -1, 0], [1, 0.5, 0.5, 2]]


def clip_in_place(x):
    y = x * 1
    return y.clip(min=0, out=y)


CLIPS = {
    "both": (lambda x: tc.clip(x, 0, 0), [0, 1, 0]),
    "min": (lambda x: tc.clip(x, min=0), [0, 1, 1]),
    "max": (lambda x: tc.clip(x, max=0), [1, 1, 0]),
    "neither": (tc.clip, [1, 1, 1]),
    "method": (lambda x: x.clip(None, tc.zeros_like(x)), [1, 1, 0]),
    "NumPy's": (lambda x: np.clip(x, 0, None), [0, 1, 1]),
    "in place": (clip_in_place, [0, 1, 1]),
    "for min": (lambda x: tc.zeros_like(x, int).clip(min=x), [0, 0, 1]),
    "for max": (lambda x: tc.zeros_like(x).clip(max=x), [1, 0, 0]),
}


@pytest.mark.parametrize("case", CLIPS)
def test_at_a_bound_clip_follows_its_input(case, device):
    fn, expected = CLIPS[case]
    assert gradients(fn, [-1, 0, 1], device=device) == [expected]


def test_a_spread_of_zero_has_slope_zero(device):
    assert gradients(tc.nanstd, [2, NAN, 2], device=device) == [[0, 0, 0]]


@pytest.mark.parametrize("order", [None, 0.5, 1, 3, INF])
def test_the_norm_of_zeros_has_slope_zero(order, device):
    (found,) = gradients(lambda x: tc.linalg.norm(x, order, 1), [[0, 0], [0, -1]], device=device)
    assert found == [[0, 0], [0, -1]]


def masked_entropy(x):
    logs = tc.log_softmax(x)
    return tc.where(x > -INF, tc.exp(logs) * logs, 0)


# Each gives one value or more for each row.
IN_LOG_SPACE = {
    "logaddexp": lambda x: tc.logaddexp(tc.logaddexp(x[:, 0], x[:, 1]), x[:, -1]),
    "logsumexp": lambda x: tc.logsumexp(x, 1),
    "softmax": lambda x: tc.softmax(x)[:, -1],
    "log of softmax": lambda x: tc.log(tc.softmax(x))[:, -1],
    "log_softmax": lambda x: tc.log_softmax(x)[:, -1],
    "entropy": masked_entropy,
}


@pytest.mark.parametrize("case", IN_LOG_SPACE)
@pytest.mark.parametrize("scale", [tc.multiply, tc.divide])
def test_masked_scores_and_rows_get_no_gradient(case, scale, device):
    """The others get what they would if the masked ones were only very unlikely."""

    def with_mask(mask):
        def fn(x, temperature):
            return IN_LOG_SPACE[case](scale(x, temperature))[1:]

        scores = [[mask] * 3, [mask, mask, 1], [0.5, mask, -1]]
        return gradients(fn, scores, 1.5, device=device)

    for found, expected in zip(with_mask(-INF), with_mask(-300), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-14, equal_nan=False)


def test_sums_of_impossible_or_certain_terms(device):
    both = gradients(tc.logaddexp, [-INF, INF, INF], [-INF, INF, 0], device=device)
    assert both == [[0, 0.5, 1], [0, 0.5, 0]]
    assert gradients(tc.logsumexp, [-INF, -INF], device=device) == [[0, 0]]


@pytest.mark.parametrize(
    "fn", [tc.positive, tc.abs, tc.square, tc.exp, tc.expm1, lambda x: x**2, lambda x: x * x]
)
def test_a_missing_value_that_is_skipped_spoils_nothing(fn, device):
    def of(data):
        return gradients(lambda w: tc.nansum(fn(w * data)), 0.5, device=device)

    assert of(tc.array([1, NAN, -2], device=device)) == of(tc.array([1.0, -2], device=device))


def test_a_zero_gradient_does_not_hide_a_pole(device):
    assert np.isnan(gradients(lambda x: tc.exp(tc.log(x)), 0, device=device))


def exact_gradient(x, weights):
    """Of the weighted sum of the running products."""
    x, later, before, gradient = [Fraction(float(each)) for each in x], [Fraction(0)], 1, []
    for weight, factor in zip(weights[::-1], [0, *x[:0:-1]], strict=True):
        later.append(weight + factor * later[-1])
    for factor, rest in zip(x, later[:0:-1], strict=True):
        gradient.append(before * rest)
        before *= factor
    return gradient


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["prod", "cumprod"])
def test_products_whose_parts_leave_the_range(name, dtype, device):
    limits, rng = np.finfo(dtype), np.random.default_rng(0)
    rows = rng.uniform(1, 2, (60, 7)) * 2.0 ** rng.choice([-0.7, 0, 0.7], (60, 7)).dot(
        limits.maxexp
    )
    rows = np.where(rng.random(rows.shape) < 0.15, 0, rows).astype(dtype)
    weights = [0] * 6 + [1] if name == "prod" else [1, 0, 2, 1, 0, 3, 0]
    scale = 1 if name == "prod" else tc.array(weights, dtype, device=device)[:, None]
    (found,) = gradients(
        lambda x: getattr(tc, name)(x, 0) * scale, rows.T, device=device, dtype=dtype
    )
    expected = [
        [float(each) if each <= float(limits.max) else INF for each in exact_gradient(row, weights)]
        for row in rows
    ]
    np.testing.assert_allclose(np.transpose(found), expected, 32 * limits.eps, limits.tiny)


@pytest.mark.parametrize(("fn", "first"), [(tc.prod, 0), (tc.cumprod, 1)])
def test_a_long_product_after_two_zeros(fn, first, device):
    assert gradients(fn, [0, 0] + [-1.4] * 5000, device=device) == [[first] + [0] * 5001]


def test_a_product_with_an_infinite_factor(device):
    assert gradients(tc.prod, [2, INF, -3], device=device) == [[-INF, -6, INF]]
    assert gradients(lambda x: x.cumprod()[:2], [2, 3, INF], device=device) == [[4, 2, 0]]


SETTINGS = {
    "pad, one constant": lambda x, c: tc.pad(x, 2, constant_values=c[0]),
    "pad, a pair": lambda x, c: tc.pad(x, 1, constant_values=(c[0], 2.0)),
    "pad, nested pairs": lambda x, c: tc.pad(x, 1, constant_values=((c[0], 1), (c[1], c[2]))),
    "pad, a matrix": lambda x, c: tc.pad(x, (1, 2), constant_values=c.reshape(2, 2)),
    "pad, from the host": lambda x, c: tc.pad(x, 1, constant_values=c[:2].cpu()),
    "pad, ramps": lambda x, c: tc.pad(x, (3, 2), "linear_ramp", end_values=c[:2]),
    "interp": lambda x, c: tc.interp(2 * x, tc.sort(c), c * c, c[0], c[1].cpu()),
    "interp, a period": lambda x, c: tc.interp(2 * x, c, c * c, period=c[0] + 4),
    "logspace": lambda x, c: tc.logspace(x[0], x[1], 3, base=c[0] + 3),
    "initial": lambda x, c: tc.nansum(x, initial=c[0]) + tc.nanmax(x, initial=c[1] + 9),
    "NumPy's initial": lambda x, c: np.sum(x, initial=c[0]) + np.max(x, initial=c[1] + 9),
    "nan_to_num": lambda x, c: tc.nan_to_num(tc.where(x > 0, NAN, x), nan=c[0]),
    "diff": lambda x, c: tc.diff(x, prepend=c[0], append=c[1]),
    "full_like": lambda x, c: tc.full_like(x, c[0]) * x,
    "normal": lambda x, c: tc.random.default_rng(0).normal(c[0], c[1] + 3, 2, device=x.device),
    "uniform": lambda x, c: tc.random.default_rng(0).uniform(c[0], c[1] + 5, 2, device=x.device),
    "quantile": lambda x, c: tc.quantile(x, tc.sigmoid(c)),
}


@pytest.mark.parametrize("case", SETTINGS)
def test_a_setting_that_is_a_tensor(case, device):
    check_gradient(SETTINGS[case], sample(2, 3), sample(4), device=device, directions=1)
