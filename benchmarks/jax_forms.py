"""The programs that write to arrays or draw numbers, as JAX's users write them."""

from collections.abc import Callable

from benchmarks import idioms
from benchmarks.idioms import LATTICE, WEIGHTS
from benchmarks.workloads import Array, Namespace, assign_indexed


def lattice_boltzmann(xp: Namespace, f: Array) -> Array:
    moved = [xp.roll(f[:, :, i], (cy, cx), (0, 1)) for i, (cx, cy) in enumerate(LATTICE)]
    f = xp.stack(moved, -1)
    rho = xp.sum(f, axis=2)
    ux = sum(cx * f[:, :, i] for i, (cx, _) in enumerate(LATTICE) if cx) / rho
    uy = sum(cy * f[:, :, i] for i, (_, cy) in enumerate(LATTICE) if cy) / rho
    rest = []
    for (cx, cy), w in zip(LATTICE, WEIGHTS, strict=True):
        along = cx * ux + cy * uy
        rest.append(rho * w * (1 + 3 * along + 4.5 * along**2 - 1.5 * (ux**2 + uy**2)))
    return f - (f - xp.stack(rest, -1)) / 0.6


def masked_assignment(xp: Namespace, x: Array) -> Array:
    y = 3 * x + 0.5
    y = xp.where(y < 0, 0, y)
    y = xp.where(y > 1, 1, y)
    return y * y


def masked_update(xp: Namespace, x: Array, c: Array) -> Array:
    return xp.where(xp.abs(x) < 0.7, x**2 + c, x)


def monte_carlo(xp: Namespace, scale: Array) -> Array:
    # A key that depends on the input, since the compiler could fold a constant one.
    keys = xp.random.split(xp.random.key(xp.to_index(1000 * scale[0])))
    x, y = (xp.random.uniform(key, (idioms.SAMPLES,)) for key in keys)
    return xp.mean(xp.where(x * x + y * y < 1, 4 * scale, 0 * scale))


def vorticity_with_walls(xp: Namespace, u: Array, v: Array) -> Array:
    w = xp.pad((v[1:-1, 2:] - v[1:-1, :-2]) - (u[2:, 1:-1] - u[:-2, 1:-1]), 1, mode="edge")
    return 0.5 * w * w


FORMS: dict[Callable[..., Array], Callable[..., Array]] = {
    idioms.lattice_boltzmann: lattice_boltzmann,
    idioms.masked_assignment: masked_assignment,
    idioms.masked_update: masked_update,
    idioms.monte_carlo: monte_carlo,
    idioms.vorticity_with_walls: vorticity_with_walls,
    assign_indexed: lambda xp, like, index, values: xp.zeros_like(like).at[index].set(values),
}
