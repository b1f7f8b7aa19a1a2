"""Gradients against central differences in float64."""

import numpy as np

import tinycuda as tc


def sample(*shape, low=-2.0, high=2.0, seed=0):
    """Distinct values, too far apart for a step to change their order."""
    size = int(np.prod(shape))
    rng = np.random.default_rng([seed, *shape])
    spread = (rng.permutation(size) + rng.uniform(0.2, 0.8, size)) / max(size, 1)
    return (low + (high - low) * spread).reshape(shape)


def check_gradient(fn, *arrays, device="cpu", directions=3):
    """Checks the gradient of a random weighting of `fn(*tensors)` for each NumPy array.

    It compares slopes along random directions, which any wrong element changes, and so costs a few
    calls for each array whatever its size. The differences are taken on `device` too.
    """
    rng = np.random.default_rng(1)
    arrays = [np.asarray(array, np.float64) for array in arrays]

    def tensors(values):
        return [tc.array(value, device=device) for value in values]

    expected = fn(*tensors(arrays))
    weights = np.asarray(
        rng.uniform(0.5, 1.5, expected.shape) * rng.choice([-1, 1], expected.shape)
    )

    def loss(*inputs):
        output = fn(*inputs)
        return (output * tc.array(weights, device=output.device)).sum(), output

    everything = tuple(range(len(arrays)))
    gradients, output = tc.grad(loss, everything, has_aux=True)(*tensors(arrays))
    np.testing.assert_allclose(output.numpy(), expected.numpy(), rtol=1e-12, atol=1e-14)

    for i, (array, gradient) in enumerate(zip(arrays, gradients, strict=True)):
        assert (gradient.shape, gradient.dtype) == (array.shape, np.float64)
        assert gradient.device == tc.empty(0, device=device).device
        gradient = gradient.numpy()
        if len(arrays) > 1:  # a rule keeps less, and does less, for one input alone
            alone, _ = tc.grad(loss, i, has_aux=True)(*tensors(arrays))
            np.testing.assert_allclose(alone.numpy(), gradient, rtol=1e-10, atol=1e-12)
        for _ in range(directions):
            direction, step = rng.uniform(-1, 1, array.shape), 1e-6
            above, below = (
                fn(*tensors([*arrays[:i], array + shift * direction, *arrays[i + 1 :]])).numpy()
                for shift in (step, -step)
            )
            slope = ((above - below) * weights).sum() / (2 * step)
            terms = gradient * direction
            noise = 1e-8 * (1 + np.linalg.norm(above))  # rounding, over the step
            assert abs(terms.sum() - slope) <= 1e-7 * np.abs(terms).sum() + noise, (
                f"input {i}: the gradient gives a slope of {terms.sum()}, and differences {slope}"
            )
