"""`--check`: repeats in NumPy each call that the device takes, on copies of the same inputs."""

import atexit
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tinycuda._core import Tensor
from tinycuda._numpy import engine
from tinycuda._scripts import lines

_UNDEFINED = ("empty", "empty_like")


def _copied(value: Any, copies: dict[int, tuple[Tensor, Any]]) -> Any:
    if isinstance(value, Tensor):
        if id(value) not in copies:
            copies[id(value)] = value, np.array(value.cpu(), order="K")
        return copies[id(value)][1]
    if isinstance(value, dict):
        return {key: _copied(item, copies) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copied(item, copies) for item in value)
    return value


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    elif value is not None:
        yield value.numpy() if isinstance(value, Tensor) else np.asarray(value)


def _typical(x: Any) -> float:
    finite = np.abs(x[np.isfinite(x)])
    return float(finite.mean(dtype=np.float64)) if finite.size else 0.0


def _difference(found: Any, wanted: Any, inputs: list[Any]) -> str | None:
    """Floats must agree in half of their digits, since sums are taken in another order."""
    if (found.dtype, found.shape) != (wanted.dtype, wanted.shape):
        return f"{found.dtype}{found.shape}, and NumPy {wanted.dtype}{wanted.shape}"
    agrees = found == wanted
    if wanted.dtype.kind in "fc" and not agrees.all():
        eps = float(np.finfo(wanted.dtype).eps)
        # A sum that cancels keeps the rounding errors of its terms.
        noise = eps * sum(_typical(x) * max(x.size / wanted.size, 1) for x in inputs)
        slack = eps**0.5 * _typical(wanted) + noise
        agrees = np.isclose(found, wanted, eps**0.5, slack, equal_nan=True)
    if agrees.all():
        return None
    place = tuple(np.argwhere(~agrees)[0].tolist())
    return f"{found[place]}{f' at {place}' if place else ''}, and NumPy {wanted[place]}"


class _Check:
    def __init__(self) -> None:
        self._calls = self._differences = 0
        self._first = ""
        self._process = os.getpid()

    def _compare(self, host: Any, twin: Any, args: Any, kwargs: Any) -> Any:
        copies: dict[int, tuple[Tensor, Any]] = {}
        host_args, host_kwargs = _copied((args, kwargs), copies)
        result = twin(*args, **kwargs)
        tensors, inputs = [x for x, _ in copies.values()], [x for _, x in copies.values()]
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            try:
                wanted = host(*host_args, **host_kwargs)
                pairs = zip(_leaves((result, tensors)), _leaves((wanted, inputs)), strict=True)
                difference = next(filter(None, (_difference(*x, inputs) for x in pairs)), None)
            except Exception as error:
                difference = f"a result, and NumPy raises {error!r}"
        self._calls += 1
        if difference:
            self._differences += 1
            if not self._first:
                line = lines.current()
                self._first = str(line)
                name = getattr(host, "__name__", "a call")
                _say(f"{line} differs first: {name} gives {difference}\n    {line.text()}")
        return result

    def checked(self, host: Any, twin: Any) -> Callable[..., Any]:
        if getattr(host, "__name__", "") in _UNDEFINED or getattr(twin, "draws", False):
            return twin  # type: ignore[no-any-return]
        return lambda *args, **kwargs: self._compare(host, twin, args, kwargs)

    def finish(self) -> None:
        if os.getpid() == self._process:
            outcome = f"{self._differences:,} differ, first {self._first}" if self._first else None
            _say(f"checked {self._calls:,} calls; {outcome or 'all agree with NumPy'}")


def _say(text: str) -> None:
    print(f"tinycuda: {text}", file=sys.stderr)


def begin() -> None:
    check = _Check()
    engine.set_hooks(checker=check.checked)
    atexit.register(check.finish)
