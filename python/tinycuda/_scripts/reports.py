"""`--report`: what each line ran where, what it moved, and what would help."""

import atexit
import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tinycuda import cuda
from tinycuda._numpy import engine
from tinycuda._runtime.profiles import Profile
from tinycuda._scripts import lines
from tinycuda._scripts.lines import Line

_SEEDED = "a seed asks for NumPy's own numbers"
_SMALL = "each call is too small for the device"
# How the reasons of csrc/binding/numpy/placement.c end that go away by themselves.
_PASSING = ("worth starting", "gained so far")
_MOST_ROWS, _MOST_ADVICE = 20, 3
_LEAST_SHARE = 0.01  # of the time in all lines, for a line to matter
_LOOP_CALLS = 1000
# The compute capabilities whose float64 has half the speed of their float32, and not a thirtieth.
_FAST_AT_FLOAT64 = ((8, 0), (9, 0), (10, 0))


@dataclass
class _Tally:
    calls: int = 0
    device: float = 0
    host: float = 0
    moving: float = 0
    nbytes: int = 0
    has_float64: bool = False
    reasons: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def seconds(self) -> float:
        return self.device + self.host + self.moving

    def reason(self) -> str:
        return max(self.reasons, key=self.reasons.__getitem__, default="")


def _name_of(function: Any) -> str:
    return str(getattr(function, "__name__", "a call"))


class _Report:
    def __init__(self) -> None:
        self._tallies: defaultdict[Line, _Tally] = defaultdict(_Tally)
        self._calls: Counter[str] = Counter()
        self._starting = 0.0
        self._profile = Profile().__enter__()
        self._begun, self._process = time.perf_counter(), os.getpid()

    def observe(self, event: str, function: Any, detail: Any, seconds: float, count: int) -> None:
        """`detail` is why the host has a call, or the dtype of the device's result."""
        if event == "start":
            self._starting = seconds
            return
        tally = self._tallies[lines.current()]
        if function is None:
            tally.moving += seconds
            tally.nbytes += count
            return
        tally.calls += 1
        self._calls[event] += 1
        if event == "device":
            tally.has_float64 |= detail is not None and detail.char in "dD"
            return
        tally.host += seconds
        if getattr(function, "_is_seeded_draw", bool)():
            tally.reasons[_SEEDED] += seconds
        else:
            tally.reasons[f"{_name_of(function)}: {detail}" if detail else _SMALL] += seconds

    def _advice(self, line: Line, tally: _Tally, is_slow_at_float64: bool) -> Iterator[Any]:
        """Pairs of the seconds at stake and what to do."""
        reason = tally.reason()
        if reason == _SEEDED:
            yield tally.host, f"{line} makes seeded draws. --fast-random makes them on the device."
        elif reason == _SMALL and tally.calls >= _LOOP_CALLS:
            loop = f"{line} is in a loop over elements or small pieces ({tally.calls:,} calls)."
            yield tally.host, f"{loop} Operate on whole arrays."
        elif reason and reason != _SMALL and not reason.endswith(_PASSING):
            yield tally.host, f"{line} runs in NumPy ({reason})."
        if tally.nbytes:
            moves = f"{line} moves {tally.nbytes / 1e6:,.1f} MB."
            yield tally.moving, f"{moves} Keep the host's work on an array out of the loop over it."
        if tally.has_float64 and is_slow_at_float64:
            yield tally.device, f"{line} computes in float64, at which this card is slow."

    def _text(self, elapsed: float) -> Iterator[str]:
        device = engine.state.device
        calls = f"{self._calls['device']:,} calls on {device}" if device else "no device started"
        yield f"tinycuda: {elapsed:.3f} s, {calls}, {self._calls['host']:,} calls in NumPy"
        if device:
            yield f"Starting the device took {self._starting:.3f} s."
        least = _LEAST_SHARE * sum(tally.seconds() for tally in self._tallies.values())
        ranked = sorted(self._tallies.items(), key=lambda item: -item[1].seconds())
        rows = sorted(item for item in ranked[:_MOST_ROWS] if item[1].seconds() > least)
        width = max((len(str(line)) for line, _ in rows), default=4)
        yield f"{'line':{width}}      calls  device ms    host ms   moved MB  why NumPy took over"
        for line, x in rows:
            figures = f"{x.device * 1e3:11,.1f}{x.host * 1e3:11,.1f}{x.nbytes / 1e6:11,.1f}"
            yield f"{line!s:{width}}{x.calls:11,}{figures}  {x.reason()}".rstrip()

        is_slow = device is not None and device != "cpu"
        is_slow = is_slow and _capability(str(device)) not in _FAST_AT_FLOAT64
        advice = sorted((x for row in rows for x in self._advice(*row, is_slow)), reverse=True)
        texts = [f"- {text}" for seconds, text in advice[:_MOST_ADVICE] if seconds > least]
        yield "What would help most:"
        yield from texts or ["- Nothing in NumPy's calls stands out."]

    def finish(self) -> None:
        if os.getpid() != self._process:
            return
        elapsed = time.perf_counter() - self._begun
        engine.set_hooks(observer=None)
        self._profile.__exit__(None)
        for row in self._profile._rows():
            if row.kind == "kernel" and row.file:
                self._tallies[Line(row.file, row.line)].device += row.seconds
        sys.stdout.flush()
        print(*self._text(elapsed), sep="\n", file=sys.stderr)


def _capability(device: str) -> tuple[int, ...]:
    card = cuda.get_device_properties(device)
    return card.major, card.minor


def begin() -> None:
    report = _Report()
    engine.set_hooks(observer=report.observe)
    atexit.register(report.finish)
