"""Programs in the idioms of real NumPy code: rolls, pads, joins, masks, lookups, grids and draws.

`xp` has NumPy's names, and `xp.draw(n)` gives n uniform float32 numbers on the device.
"""

from typing import Any, TypeAlias

Array: TypeAlias = Any
Namespace: TypeAlias = Any

SAMPLES = 1 << 25
LATTICE = [(0, 0), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
WEIGHTS = [4 / 9, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36]


def periodic_heat(xp: Namespace, u: Array) -> Array:
    around = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
    return u + 0.1 * (around - 4 * u)


def lattice_boltzmann(xp: Namespace, f: Array) -> Array:
    moved = [xp.roll(xp.roll(f[:, :, i], cx, 1), cy, 0) for i, (cx, cy) in enumerate(LATTICE)]
    f = xp.stack(moved, -1)
    rho = xp.sum(f, axis=2)
    ux = sum(cx * f[:, :, i] for i, (cx, _) in enumerate(LATTICE) if cx) / rho
    uy = sum(cy * f[:, :, i] for i, (_, cy) in enumerate(LATTICE) if cy) / rho
    rest = xp.zeros_like(f)
    for i, ((cx, cy), w) in enumerate(zip(LATTICE, WEIGHTS, strict=True)):
        along = cx * ux + cy * uy
        rest[:, :, i] = rho * w * (1 + 3 * along + 4.5 * along**2 - 1.5 * (ux**2 + uy**2))
    return f - (f - rest) / 0.6


def padded_blur(xp: Namespace, image: Array) -> Array:
    p = xp.pad(image, 1)
    rows, columns = image.shape
    return sum(p[i : i + rows, j : j + columns] for i in range(3) for j in range(3)) / 9


def joined_features(xp: Namespace, a: Array, b: Array) -> Array:
    return xp.tanh(xp.concatenate([a * b, xp.sin(a), xp.cos(b)], 1))


def surface_normals(xp: Namespace, a: Array, b: Array) -> Array:
    n = xp.stack([a[:, j] * b[:, k] - a[:, k] * b[:, j] for j, k in ((1, 2), (2, 0), (0, 1))], -1)
    return n / xp.sqrt(xp.sum(n * n, axis=1, keepdims=True) + 1e-3)


def masked_assignment(xp: Namespace, x: Array) -> Array:
    y = 3 * x + 0.5
    y[y < 0] = 0
    y[y > 1] = 1
    return y * y


def masked_update(xp: Namespace, x: Array, c: Array) -> Array:
    z = x * 1
    inside = xp.abs(z) < 0.7
    z[inside] = z[inside] ** 2 + c[inside]
    return z


def bilinear_lookup(xp: Namespace, image: Array, x: Array, y: Array) -> Array:
    x, y = x * (image.shape[0] - 2), y * (image.shape[1] - 2)
    i, j = xp.to_index(x), xp.to_index(y)
    s, t = x - xp.floor(x), y - xp.floor(y)
    low = image[i, j] * (1 - t) + image[i, j + 1] * t
    return low * (1 - s) + (image[i + 1, j] * (1 - t) + image[i + 1, j + 1] * t) * s


def monte_carlo(xp: Namespace, scale: Array) -> Array:
    x, y = xp.draw(SAMPLES), xp.draw(SAMPLES)
    return xp.mean(xp.where(x * x + y * y < 1, 4 * scale, 0 * scale))


def field_on_grid(xp: Namespace, x: Array, y: Array) -> Array:
    gx, gy = xp.meshgrid(x, y, indexing="ij")
    return xp.sin(5 * gx) * xp.cos(3 * gy) * xp.exp(-(gx**2 + gy**2))


def pairwise_forces(xp: Namespace, position: Array) -> Array:
    gap = position[None, :, :] - position[:, None, :]
    inverse = 1 / xp.sqrt(xp.sum(gap * gap, axis=2, keepdims=True) + 0.01)
    return xp.sum(gap * inverse**3, axis=1)


def path_maximum(xp: Namespace, noise: Array) -> Array:
    return xp.max(100 * xp.exp(xp.cumsum_along(0.0002 + 0.01 * noise, 1)), axis=1)


def rigid_motion(xp: Namespace, points: Array, rotation: Array, shift: Array) -> Array:
    moved = points @ rotation.T + shift
    return moved[:, :2] / (moved[:, 2:] + 9)


def vorticity_with_walls(xp: Namespace, u: Array, v: Array) -> Array:
    w = xp.zeros_like(u)
    w[1:-1, 1:-1] = (v[1:-1, 2:] - v[1:-1, :-2]) - (u[2:, 1:-1] - u[:-2, 1:-1])
    w[0, :], w[-1, :] = w[1, :], w[-2, :]
    w[:, 0], w[:, -1] = w[:, 1], w[:, -2]
    return 0.5 * w * w
