"""Many small gradients of a half type add up in float32, whichever way they arrive."""

import numpy as np
import pytest

import tinycuda as tc

COUNT = 600  # a sum of ones in bfloat16 stops at 256


def zeros_as_indices(x):
    return tc.zeros(COUNT, int, device=x.device)


def many(use):
    return lambda x: tc.concat([use(x).reshape(-1)[:1] for _ in range(COUNT)])


def between_writes(x):
    y, uses = x * 1, []
    for _ in range(COUNT // 2):
        uses += [y[:1] * 1, y[[0]]]
        y[1], y[[2]] = 0, 0
    return tc.concat(uses)


def written_everywhere(x):
    y = tc.zeros(COUNT, x.dtype, device=x.device)
    y[tc.arange(COUNT, device=x.device)] = x[0]
    return y


def image(x):
    return x[:1024].reshape(1, 32, 32)


USES = {
    "convolve": lambda x: tc.convolve(x, tc.ones_like(x[:COUNT])),
    "convolve, as the taps": lambda x: tc.convolve(tc.ones_like(x), x[:COUNT], "same"),
    "windows": lambda x: tc.sliding_window_view(x, COUNT),
    "indexed windows": lambda x: tc.sliding_window_view(x, COUNT)[list(range(COUNT))],
    "all of it many times": many(lambda x: x * 1),
    "a slice many times": many(lambda x: x[:2]),
    "an index many times": many(lambda x: x[[0]]),
    "between writes": between_writes,
    "repeated indices": lambda x: x[zeros_as_indices(x)],
    "an indexed broadcast": lambda x: tc.broadcast_to(x[:2], (3, 2))[zeros_as_indices(x)],
    "written everywhere": written_everywhere,
    "broadcast": lambda x: x[:2] + tc.ones((COUNT, 1), x.dtype, device=x.device),
    "repeat": lambda x: tc.repeat(x[:2], [COUNT, 1]),
    "tile": lambda x: tc.tile(x[:2], COUNT),
    "cumsum": tc.cumsum,
    "cumprod": tc.cumprod,
    **{
        f"pad, {mode}": lambda x, mode=mode: tc.pad(x[:2], COUNT, mode)
        for mode in ("edge", "wrap", "reflect", "mean", "linear_ramp")
    },
    "embedding": lambda x: tc.nn.embedding(zeros_as_indices(x), x[:, None]),
    "embedding many times": many(lambda x: tc.nn.embedding([0], x[:, None])),
    "max_pool2d": lambda x: tc.nn.max_pool2d(image(x), 31, 1, 15),
    "avg_pool2d": lambda x: tc.nn.avg_pool2d(image(x), 21, 1, 10),
}


@pytest.mark.parametrize("case", USES)
def test_a_sum_is_within_a_rounding_of_the_exact_one(case, device):
    gradient = tc.grad(lambda x: USES[case](x).astype(tc.float64).sum())
    with tc.fusion.mode("off"):
        found, exact = (
            gradient(tc.ones(1700, dtype, device=device)) for dtype in (tc.bfloat16, tc.float64)
        )
    assert found.dtype == tc.bfloat16
    np.testing.assert_allclose(found.astype(tc.float64), exact, float(tc.finfo(tc.bfloat16).eps))
