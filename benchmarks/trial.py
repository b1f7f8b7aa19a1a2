"""How one row is warmed up, checked and timed in one library."""

import statistics
import threading
import time
from collections.abc import Callable
from typing import Any

from benchmarks.fixtures import Fixtures
from benchmarks.libraries import Library, Tinycuda
from benchmarks.workloads import TO_DEVICE, TO_HOST, WORKLOADS, Array, Input

Figures = dict[str, Any]  # times are in seconds

WARM_CALLS = 4  # one call more than tinycuda needs to see before it compiles a program
WARM_SECONDS = 0.02  # for the clocks to rise after the device has been idle
SAMPLE_SECONDS = 0.06
MIN_SAMPLES = 3
POISON = -12345


class Trial:
    """A sample is one call, or one chain of calls, and one wait, with the result still held."""

    def __init__(
        self, row: str, library: Library, fixtures: Fixtures, upload: Callable[[int, Input], Array]
    ) -> None:
        self.row, self.library, self.fixtures = row, library, fixtures
        self.workload = WORKLOADS[row]
        self.result: Array = None
        self.medians: list[float] = []
        if row in (TO_DEVICE, TO_HOST):
            # In ordinary pageable memory, not in a mapped file.
            self.arguments = [fixtures.input(0, self.workload.inputs[0]).copy()]
            self.function = library.upload if row == TO_DEVICE else library.download
        else:
            inputs = [upload(*argument) for argument in enumerate(self.workload.inputs)]
            self.arguments = library.arguments(self.workload, inputs)
            own = self.workload.own
            self.function = (
                own[library.name](*self.arguments) if own else library.bind(self.workload.program)
            )

    def warm_up(self) -> Figures:
        """Goes from the first call to the steady state, and checks the result there."""
        library = self.library
        with library.settings(self.workload):
            library.reset_peak()
            before = library.peak_bytes()
            calls = [self._sample()]
            figures: Figures = {"first": calls[0]}
            if isinstance(library, Tinycuda):
                # The switch to fused kernels may bring new programs to light, hence twice.
                for _ in range(2):
                    calls += [self._sample() for _ in range(WARM_CALLS)]
                    calls += self._sample_during(library.xp.fusion.wait)
                # The pool will hand this block out again, and the right answer left in it
                # would hide any element that a fused kernel fails to write.
                self.result[...] = POISON % 128 if self.result.itemsize == 1 else POISON
                library.finish(self.result)
                calls.append(self._sample())
                figures |= {"longest": max(calls), "calls_to_steady": len(calls)}
            peak = library.peak_bytes()
        if peak is not None and before is not None:
            figures["peak_bytes"] = peak - before
        result, self.result = self.result, None
        self.fixtures.check(self.row, result if self.row == TO_HOST else library.download(result))
        return figures

    def measure(self, *, rough: bool = False) -> Figures:
        """The lowest median so far of a call's time. If `rough`, one slow sample is enough."""
        with self.library.settings(self.workload):
            samples = self._sample_for(WARM_SECONDS, at_least=1)
            if not (rough and samples[0] > SAMPLE_SECONDS):
                samples = self._sample_for(SAMPLE_SECONDS, at_least=MIN_SAMPLES)
        self.result = None
        self.medians.append(statistics.median(samples) / self.workload.chain)
        return {"median": min(self.medians), "rounds": self.medians, "samples": len(samples)}

    def _sample(self) -> float:
        self.result = None
        function, finish, chain = self.function, self.library.finish, range(self.workload.chain)
        result, *others = self.arguments
        if self.row == TO_HOST:
            # A new array each time, because JAX keeps the host copy of one that it has read.
            finish(result := self.library.upload(result))
            start = time.perf_counter()
            self.result = function(result)
            return time.perf_counter() - start
        start = time.perf_counter()
        for _ in chain:
            result = function(result, *others)
        finish(result)
        seconds = time.perf_counter() - start
        self.result = result
        return seconds

    def _sample_for(self, seconds: float, *, at_least: int) -> list[float]:
        samples: list[float] = []
        end = time.perf_counter() + seconds
        while len(samples) < at_least or time.perf_counter() < end:
            samples.append(self._sample())
        return samples

    def _sample_during(self, wait: Callable[[], object]) -> list[float]:
        """Keeps calling for as long as `wait` blocks, to see whether a compile holds calls up."""
        waiter = threading.Thread(target=wait)
        waiter.start()
        waiter.join(0.002)  # lets it begin to wait before there is any work that it could flush
        samples = []
        while waiter.is_alive():
            samples.append(self._sample())
        return samples
