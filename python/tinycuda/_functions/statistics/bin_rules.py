"""Rules that choose the number of a histogram's bins. That is a size, so they wait for a GPU."""

import math
from collections.abc import Callable

import numpy as np

from tinycuda import _core
from tinycuda._common.composing import cast
from tinycuda._core import Tensor
from tinycuda._functions.sorting.ordering import searchsorted, sort
from tinycuda._functions.statistics.quantiles import percentile


def _freedman_diaconis_width(x: Tensor) -> float:
    low, high = percentile(x, [25, 75]).tolist()
    return float(2 * (high - low) * x.size ** (-1 / 3))


def _doane_count(x: Tensor) -> float:
    n = x.size
    if n < 3:
        return math.inf
    skewness = float((((x - x.mean()) / x.std()) ** 3).mean())
    error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return 1 + math.log2(n) + math.log2(1 + abs(skewness) / error)


def _stone_count(x: Tensor, first: float, last: float) -> int:
    """The count with the least cross-validated error. Each candidate has a row of edges."""
    n = x.size
    places = _core._iota(max(100, math.isqrt(n)) + 1, x.device)
    candidates = places[1:, None]
    edges = _core.where(
        places < candidates, places * ((last - first) / candidates) + first, math.inf
    )
    below = searchsorted(sort(x), edges)
    shares = (below[:, 1:] - below[:, :-1]) / n
    errors = (2 - (n + 1) * _core.square(shares).sum(1)) * places[1:]
    return int(errors.argmin()) + 1


def count_by_rule(name: str, rule: str, x: Tensor, first: float, last: float) -> int:
    """Only the values from `first` to `last` count."""
    widths: dict[str, Callable[[], float]] = {
        "auto": lambda: min(max(widths["fd"](), widths["sqrt"]() / 2), widths["sturges"]()),
        "doane": lambda: spread / _doane_count(inside),
        "fd": lambda: _freedman_diaconis_width(inside),
        "rice": lambda: spread / (2 * n ** (1 / 3)),
        "scott": lambda: (24 * math.sqrt(math.pi) / n) ** (1 / 3) * float(inside.std()),
        "sqrt": lambda: spread / math.sqrt(n),
        "stone": lambda: spread / _stone_count(inside, first, last),
        "sturges": lambda: spread / (math.log2(n) + 1),
    }
    if rule not in widths:
        raise ValueError(f"{name}: bins may be {', '.join(widths)}, but not {rule!r}")
    values = cast(_core._alias(x), np.float64)
    inside = values[(values >= first) & (values <= last)]
    n = inside.size
    spread = float(inside.max() - inside.min()) if n else 0.0
    width = widths[rule]() if spread else 0
    if not width > 0:
        return 1
    return math.ceil((last - first) / (max(width, 1) if x.dtype.kind in "iu" else width))
