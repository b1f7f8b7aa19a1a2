"""More programs in those idioms, written without a look at how they would fuse."""

from typing import Any, TypeAlias

Array: TypeAlias = Any
Namespace: TypeAlias = Any


def allen_cahn_3d(xp: Namespace, phase: Array) -> Array:
    """Two steps of a phase field in a periodic box."""
    for _ in range(2):
        laplacian = -6 * phase
        for axis in range(3):
            laplacian = laplacian + xp.roll(phase, 1, axis) + xp.roll(phase, -1, axis)
        phase = phase + 0.05 * (laplacian + phase - phase**3)
    return phase


def edge_preserving_smoothing(xp: Namespace, volume: Array) -> Array:
    """A step of Perona and Malik's diffusion, with no flow through the faces."""
    p = xp.pad(volume, 1, mode="edge")
    i = slice(1, -1)
    neighbours = [p[2:, i, i], p[:-2, i, i], p[i, 2:, i], p[i, :-2, i], p[i, i, 2:], p[i, i, :-2]]
    differences = [neighbour - volume for neighbour in neighbours]
    return volume + 0.1 * sum(d / (1 + (d / 0.3) ** 2) for d in differences)


def trilinear_lookup(xp: Namespace, volume: Array, points: Array) -> Array:
    """Samples a cube of values at points of the unit cube."""
    position = points * (volume.shape[0] - 2)
    corner = xp.floor(position)
    fraction, cell = position - corner, xp.to_index(corner)
    i, j, k = cell[:, 0], cell[:, 1], cell[:, 2]
    x, y, z = fraction[:, 0], fraction[:, 1], fraction[:, 2]
    return sum(
        wx * wy * wz * volume[i + di, j + dj, k + dk]
        for di, wx in enumerate((1 - x, x))
        for dj, wy in enumerate((1 - y, y))
        for dk, wz in enumerate((1 - z, z))
    )


def shock_tube(xp: Namespace, state: Array) -> Array:
    """A step of Euler's equations with Rusanov's flux. Rows are density, momentum and energy."""
    density, momentum, energy = state[0], state[1] - 1.5, state[2] + 1
    u = xp.stack([density, momentum, energy])
    velocity = momentum / density
    pressure = 0.4 * (energy - 0.5 * momentum * velocity)
    flux = xp.stack([momentum, momentum * velocity + pressure, (energy + pressure) * velocity])
    speed = xp.abs(velocity) + xp.sqrt(1.4 * pressure / density)
    fastest = xp.maximum(speed[1:], speed[:-1])
    face = 0.5 * (flux[:, 1:] + flux[:, :-1]) - 0.5 * fastest * (u[:, 1:] - u[:, :-1])
    inner = u[:, 1:-1] - 0.2 * (face[:, 1:] - face[:, :-1])
    return xp.concatenate([inner[:, :1], inner, inner[:, -1:]], 1)


def worst_drawdown(xp: Namespace, noise: Array) -> Array:
    """The deepest fall of each random walk from its running maximum."""
    walk = xp.cumsum_along(xp.where(noise > 0, 1 + noise, noise - 1), 1)
    return xp.max(xp.running_maximum(walk, 1) - walk, axis=1)


def spring_forces(xp: Namespace, position: Array, pairs: Array, rest: Array) -> Array:
    """The force on each particle from the springs between pairs of them."""
    first, second = pairs[:, 0], pairs[:, 1]
    gap = position[second] - position[first]
    length = xp.sqrt(xp.sum(gap**2, axis=1) + 1e-9)
    pull = (40 * (length - rest) / length)[:, None] * gap
    return xp.added_at(xp.added_at(xp.zeros_like(position), first, pull), second, -pull)


def srgb_to_lab(xp: Namespace, picture: Array, to_xyz: Array) -> Array:
    """A colour transform, by way of linear light and XYZ."""
    linear = xp.where(picture > 0.04045, ((picture + 0.055) / 1.055) ** 2.4, picture / 12.92)
    xyz = linear @ to_xyz.T
    f = xp.where(xyz > 0.008856, xyz ** (1 / 3), 7.787 * xyz + 16 / 116)
    x, y, z = f[..., 0], f[..., 1], f[..., 2]
    return xp.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], -1)


def game_of_life(xp: Namespace, board: Array) -> Array:
    """Two generations on a torus."""
    for _ in range(2):
        shifts = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
        neighbours = sum(xp.roll(board, shift, (0, 1)) for shift in shifts)
        alive = (neighbours == 3) | ((board == 1) & (neighbours == 2))
        board = xp.astype(alive, board.dtype)
    return board
