"""A library's own process, which sleeps between the requests that it gets over a pipe."""

import functools
import gc
import os
import signal
import subprocess
import sys
import traceback
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import numpy as np

from benchmarks.fixtures import Fixtures
from benchmarks.libraries import LIBRARIES, environment
from benchmarks.trial import Figures, Trial
from benchmarks.workloads import Array, Input

TIMEOUT_SECONDS = 180  # torch.compile needs more than a minute for GPT-2


class Worker:
    """The parent's end. A process that dies or hangs fails its row, and is then replaced."""

    def __init__(self, library: str, device: str, folder: Path) -> None:
        self.library, self.device, self.folder = library, device, folder
        self.log = folder / f"{library}-{id(self)}.log"
        self._start()

    def ask(self, request: str, row: str = "") -> Figures:
        """Calls a method of the Server. A failure comes back as figures with an "error"."""
        if self.process.poll() is not None:
            self._start()
        try:
            self.pipe.send((request, row))
            if self.pipe.poll(TIMEOUT_SECONDS):
                figures: Figures = self.pipe.recv()
                if figures.pop("fatal", False):
                    self.close()
                return figures
            error = f"no answer in {TIMEOUT_SECONDS} s"
        except (EOFError, ConnectionError):
            code = self.process.wait()
            error = f"the process ended: {signal.strsignal(-code) if code < 0 else code}"
        self.close()
        return {"error": error, "detail": self.log.read_text(errors="replace")[-2000:]}

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.pipe.close()

    def _start(self) -> None:
        self.pipe, theirs = Pipe()
        arguments = [str(theirs.fileno()), self.library, self.device, str(self.folder)]
        with theirs, self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-X", "faulthandler", "-m", "benchmarks.worker", *arguments],
                env=os.environ | environment(self.folder),
                pass_fds=[theirs.fileno()],
                stdout=log,
                stderr=log,
            )


class Server:
    """The child's end."""

    def __init__(self, library: str, device: str, folder: Path) -> None:
        self.library = LIBRARIES[library](device)
        self.fixtures = Fixtures(folder)
        self.upload = functools.cache(self._upload)
        self.trials: dict[str, Trial] = {}
        self.touch_device()

    def touch_device(self) -> None:
        """Creates the context the first time, and raises if a fault has ruined it since."""
        self.library.finish(self.library.upload(np.ones(1, np.float32)))

    def describe(self, row: str) -> Figures:
        return {"version": self.library.version}

    def prepare(self, row: str) -> Figures:
        trial = Trial(row, self.library, self.fixtures, self.upload)
        figures = trial.warm_up()
        self.trials[row] = trial
        self.library.empty_cache()
        return figures

    def measure(self, row: str) -> Figures:
        if row not in self.trials:  # it was prepared by a process that has since died
            self.prepare(row)
        gc.disable()
        figures = self.trials[row].measure()
        self.library.empty_cache()
        return figures

    def estimate(self, row: str) -> Figures:
        """For NumPy beside a GPU, where it is the reference and no peer."""
        return Trial(row, self.library, self.fixtures, self.upload).measure(rough=True)

    def _upload(self, position: int, spec: Input) -> Array:
        array = self.library.upload(self.fixtures.input(position, spec))
        self.library.finish(array)
        return array


def failure(error: Exception) -> Figures:
    return {"error": f"{type(error).__name__}: {error}", "detail": traceback.format_exc()[-4000:]}


def serve(pipe: Connection, library: str, device: str, folder: Path) -> None:
    try:
        server = Server(library, device, folder)
    except Exception as error:
        pipe.recv()
        pipe.send(failure(error) | {"fatal": True})
        return
    while True:
        request, row = pipe.recv()
        try:
            figures = getattr(server, request)(row)
        except Exception as error:
            figures = failure(error)
            try:
                server.touch_device()
            except Exception:
                figures["fatal"] = True
        pipe.send(figures)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), sys.argv[2], sys.argv[3], Path(sys.argv[4]))
