"""Ten plain programs from different fields, written without a look at how they would fuse."""

from typing import Any, TypeAlias

Array: TypeAlias = Any
Namespace: TypeAlias = Any


def nearest_airport(xp: Namespace, lat: Array, lon: Array, lats: Array, lons: Array) -> Array:
    """Geography: the haversine distance to the closest of many places."""
    north, east = xp.sin((lats - lat[:, None]) / 2), xp.sin((lons - lon[:, None]) / 2)
    chord = north**2 + xp.cos(lat)[:, None] * xp.cos(lats) * east**2
    return 12742 * xp.arcsin(xp.sqrt(xp.min(chord, axis=1)))


def gray_scott(xp: Namespace, u: Array, v: Array) -> Array:
    """Chemistry: one step of reaction and diffusion."""
    inner = v[1:-1, 1:-1]
    laplacian = v[2:, 1:-1] + v[:-2, 1:-1] + v[1:-1, 2:] + v[1:-1, :-2] - 4 * inner
    return inner + 0.08 * laplacian + u[1:-1, 1:-1] * inner**2 - 0.1 * inner


def mixture_likelihood(xp: Namespace, x: Array, means: Array, spreads: Array) -> Array:
    """Statistics: the log-density of a mixture of normal distributions."""
    parts = -0.5 * ((x[:, None] - means) / spreads) ** 2 - xp.log(spreads)
    top = xp.max(parts, axis=1, keepdims=True)
    return top[:, 0] + xp.log(xp.mean(xp.exp(parts - top), axis=1))


def neuron_currents(xp: Namespace, v: Array, m: Array, h: Array, n: Array) -> Array:
    """Biology: a step of Hodgkin and Huxley's membrane."""
    m = m + 0.01 * (
        0.1 * (v + 40) / (1 - xp.exp(-(v + 40) / 10)) * (1 - m) - 4 * xp.exp(-(v + 65) / 18) * m
    )
    h = h + 0.01 * (0.07 * xp.exp(-(v + 65) / 20) * (1 - h) - h / (1 + xp.exp(-(v + 35) / 10)))
    return v - 0.01 * (120 * m**3 * h * (v - 50) + 36 * n**4 * (v + 77) + 0.3 * (v + 54.4))


def climate_anomalies(xp: Namespace, readings: Array) -> Array:
    """Climate: each place's readings over time, in its own standard deviations."""
    anomaly = readings - xp.mean(readings, axis=0)
    return anomaly / xp.sqrt(xp.mean(anomaly**2, axis=0))


def sharpe_ratios(xp: Namespace, prices: Array) -> Array:
    """Finance: the mean of each asset's log-returns over their deviation."""
    returns = xp.log(prices[:, 1:] / prices[:, :-1]) + 0.01
    mean = xp.mean(returns, axis=1, keepdims=True)
    return mean[:, 0] / xp.sqrt(xp.mean((returns - mean) ** 2, axis=1))


def shade_sphere(xp: Namespace, rays: Array, centre: Array) -> Array:
    """Graphics: how far each ray, of three components, goes into a sphere."""
    unit = rays / xp.sqrt(xp.sum(rays * rays, axis=1, keepdims=True))
    along = xp.sum(unit * centre, axis=1)
    return xp.clip(along**2 - xp.sum(centre * centre) + 1, 0, None) * along


def tone_map(xp: Namespace, picture: Array) -> Array:
    """Photography: Reinhard's operator, and sRGB's curve."""
    luma = 0.2126 * picture[..., 0] + 0.7152 * picture[..., 1] + 0.0722 * picture[..., 2]
    key = 0.18 / xp.exp(xp.mean(xp.log(luma + 1e-4)))
    linear = picture * key / (1 + luma[..., None] * key)
    return xp.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def band_energy(xp: Namespace, signal: Array) -> Array:
    """Audio: a short filter, and the level of each frame in decibels."""
    taps = (-0.05, 0.1, 0.25, 0.4, 0.25, 0.1, -0.05)
    length = signal.shape[0] - 1024
    filtered = sum(tap * signal[k : k + length] for k, tap in enumerate(taps))
    return 4.343 * xp.log(xp.mean(filtered.reshape(-1, 1024) ** 2, axis=1))


def wave_in_3d(xp: Namespace, now: Array, before: Array, speed: Array) -> Array:
    """Seismology: one step of the wave equation in a volume."""
    i = slice(1, -1)
    around = now[2:, i, i] + now[:-2, i, i] + now[i, 2:, i] + now[i, :-2, i]
    around = around + now[i, i, 2:] + now[i, i, :-2] - 6 * now[i, i, i]
    return 2 * now[i, i, i] - before[i, i, i] + speed[i, i, i] ** 2 * around
