"""Solves Poisson's equation on a square with zero edges, by FFT and by conjugate gradients."""

import argparse
import sys
import time
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse

import tinycuda as tc

Array: TypeAlias = Any  # tinycuda's, or NumPy's and SciPy's: the same code runs on both


def by_fft(xp: Any, load: Array) -> Array:
    """The odd extension of the load is periodic, and the stencil is diagonal for its waves."""
    n = load.shape[0]
    extended = xp.pad(load, (1, 0))
    for axis in (0, 1):
        extended = xp.concat([extended, -xp.roll(xp.flip(extended, axis), 1, axis)], axis=axis)
    waves = 4 * xp.sin(xp.pi * xp.fft.fftfreq(2 * n + 2)) ** 2
    eigenvalues = waves[:, None] + waves[: n + 2]
    eigenvalues[0, 0] = 1  # an odd function has no mean to divide
    return xp.fft.irfft2(xp.fft.rfft2(extended) / eigenvalues)[1 : n + 1, 1 : n + 1]


def by_conjugate_gradients(xp: Any, matrix: Array, load: Array) -> Array:
    residual = load.flatten()
    solution, direction = xp.zeros_like(residual), residual.copy()
    size = xp.vdot(residual, residual)
    goal = 1e-18 * float(size)
    while float(size) > goal:
        for _ in range(20):  # looking at the size waits for the GPU, so do it rarely
            image = matrix @ direction
            step = size / xp.vdot(direction, image)
            solution += step * direction
            residual -= step * image
            size, previous = xp.vdot(residual, residual), size
            direction = residual + size / previous * direction
    return solution.reshape(load.shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=511, help="inner points on a side (511)")
    n = parser.parse_args().size
    if n < 31:  # on a tiny grid, the residual can reach 0 between two looks at it
        parser.error(f"--size must be at least 31, not {n}")
    spacing = 1 / (n + 1)

    tc.set_default_device("cuda" if tc.cuda.is_available() else "cpu")
    print(f"Device: {tc.get_default_device()}. Grid: {n} x {n}")

    # The five-point stencil is exact for cubics, so the known answer has no error of its own.
    y = np.arange(1, n + 1) * spacing
    x = y[:, None]
    exact = (x - x**3) * (y - y**2)
    load = (6 * x * (y - y**2) + 2 * (x - x**3)) * spacing**2
    line = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(n, n))
    stencil = scipy.sparse.kronsum(line, line, "csr")

    ours, our_load = tc.sparse.csr_array(stencil), tc.array(load)
    for name, solve, arguments in [
        ("FFT", by_fft, (tc, our_load)),
        ("FFT", by_fft, (np, load)),
        ("Conjugate gradients", by_conjugate_gradients, (tc, ours, our_load)),
        ("Conjugate gradients", by_conjugate_gradients, (np, stencil, load)),
    ]:
        if arguments[0] is tc:  # loading libraries and compiling kernels is no part of solving
            solve(*arguments)
            tc.fusion.wait()
        start = time.perf_counter()
        solution = np.asarray(solve(*arguments))
        seconds = time.perf_counter() - start
        error = np.abs(solution - exact).max()
        print(f"{name} in {arguments[0].__name__}: {seconds:.4f} s, error {error:.1e}")
        if not error < 1e-9:
            sys.exit("That is not the known solution.")


if __name__ == "__main__":
    main()
