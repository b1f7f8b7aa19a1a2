"""The order of a run: all that is not timed goes on at once, and all that is timed goes alone."""

import contextlib
import itertools
import os
import platform
import re
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import floors, startup
from benchmarks.fixtures import Fixtures
from benchmarks.libraries import COMPILING_PEERS, PEERS
from benchmarks.trial import Figures
from benchmarks.worker import Worker, failure
from benchmarks.workloads import ONLY_OWN, PROGRAMS, STARTUP, WORKLOADS

# A shared host is slower by half for seconds on end, which would fall on one library alone.
GPU_ROUNDS = 3


def describe_host() -> str:
    # Arm's processors give no name here.
    names = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return f"{len(os.sched_getaffinity(0))} cores of {[*names, platform.machine()][0]}"


@dataclass
class Results:
    device: str
    libraries: dict[str, Figures]  # the version, or why the library did not start
    rows: dict[str, dict[str, Figures]]  # by row, then by library
    floors: Figures = field(default_factory=dict)
    host: str = field(default_factory=describe_host)

    def figure(self, row: str, library: str, name: str = "median") -> float | None:
        figures = self.rows[row].get(library, {})
        return None if "error" in figures else figures.get(name)

    def speedups(self, rows: list[str], library: str) -> list[float]:
        """tinycuda's over that library, in those of the rows that both have run."""
        return [
            theirs / ours
            for row in rows
            if row in self.rows
            and (ours := self.figure(row, "tinycuda"))
            and (theirs := self.figure(row, library))
        ]

    def workloads(self) -> list[str]:
        """Programs come first, so that they pay for whatever a library loads on first use."""
        rows = [row for row in self.rows if row in WORKLOADS]
        return sorted(rows, key=lambda row: row not in PROGRAMS)

    def failures(self) -> dict[str, str]:
        places = {"floors": self.floors} | self.libraries
        for row, libraries in self.rows.items():
            places |= {f"{row} in {name}": figures for name, figures in libraries.items()}
        return {place: figures["error"] for place, figures in places.items() if "error" in figures}


class Run:
    """Fills in `results` as it goes, so that an interrupted run keeps what it has measured."""

    def __init__(self, results: Results, folder: Path) -> None:
        self.results, self.folder, self.start = results, folder, time.monotonic()
        self.on_gpu = results.device == "cuda"
        self.rows = {
            name: [row for row in results.workloads() if WORKLOADS[row].runs_in(name)]
            for name in results.libraries
        }
        self.waiting = {name: list(rows) for name, rows in self.rows.items() if name in PEERS}
        self.crews = {name: self._crew(name) for name in results.libraries}
        self.owners: dict[tuple[str, str], Worker] = {}  # who has prepared a library's row

    def _crew(self, name: str) -> list[Worker]:
        """A peer's compiles are most of a run, so several processes share its rows."""
        wanted = len(os.sched_getaffinity(0)) // len(PEERS) if name in COMPILING_PEERS else 1
        count = max(1, min(wanted, len(self.rows[name])))
        return [Worker(name, self.results.device, self.folder) for _ in range(count)]

    def _done(self, stage: str) -> None:
        print(f"{time.monotonic() - self.start:5.1f} s  {stage}", file=sys.stderr, flush=True)

    def _ask(self, name: str, request: str, row: str) -> None:
        if "error" in self.results.libraries[name]:
            return
        figures = self.results.rows[row].setdefault(name, {})
        if "error" not in figures:
            figures |= self.owners.get((name, row), self.crews[name][0]).ask(request, row)

    def _get_ready(self, worker: Worker, references: dict[str, Future[None]]) -> None:
        name = worker.library
        self.results.libraries[name] |= worker.ask("describe")
        if name not in PEERS:
            return
        with contextlib.suppress(IndexError):  # when the crew has taken all rows
            while row := self.waiting[name].pop(0):
                wait([references[row]])
                self.owners[name, row] = worker
                self._ask(name, "prepare", row)
        self._done(f"{name}: prepare")

    def prepare(self) -> None:
        workers = [worker for crew in self.crews.values() for worker in crew]
        pool = ThreadPoolExecutor(len(workers) + 1)
        built = pool.submit(floors.build, self.folder) if self.on_gpu else None
        with Fixtures(self.folder).create(self.results.workloads()) as references:
            self._done("inputs")
            list(pool.map(self._get_ready, workers, itertools.repeat(references)))
            wait(references.values())
        pool.shutdown()
        self._done("NumPy's results")
        if built:
            try:
                built.result()
                self.results.floors |= floors.measure(self.folder)
            except Exception as error:
                self.results.floors |= failure(error)
            self._done("floors")

    def _ask_all(self, name: str, request: str) -> None:
        for row in self.rows[name]:
            self._ask(name, request, row)
        self._done(f"{name}: {request}")

    def measure(self) -> None:
        timed = [name for name in self.crews if name != "numpy" or not self.on_gpu]
        rounds = GPU_ROUNDS if self.on_gpu else 1
        for turn, name in itertools.product(range(rounds), timed):
            if turn == 0 and name not in PEERS:
                self._ask_all(name, "prepare")
            self._ask_all(name, "measure")
            if turn == rounds - 1:
                for worker in self.crews[name]:
                    worker.close()
        if "numpy" in self.crews and self.on_gpu:
            self._ask_all("numpy", "estimate")

    def measure_startup(self) -> None:
        results = self.results
        if rows := [row for row in STARTUP if row in results.rows]:
            general = [name for name in results.libraries if name not in ONLY_OWN]
            started = [name for name in general if "error" not in results.libraries[name]]
            figures = startup.measure(started, results.device, self.folder)
            results.rows |= {row: figures[row] for row in rows}
            self._done("start-up")

    def close(self) -> None:
        for name, crew in self.crews.items():
            self.waiting.get(name, []).clear()  # ends the threads that are still preparing
            for worker in crew:
                worker.close()


def run(results: Results, folder: Path) -> None:
    with contextlib.closing(Run(results, folder)) as stages:
        stages.prepare()
        stages.measure()
        stages.measure_startup()
