"""Times how long a loop takes to reach its full speed, in a new process with an empty cache.

Each pass waits for the GPU, and nothing waits for a compiler. The clock starts at the first call.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.libraries import LIBRARIES, environment
from benchmarks.targets import at_most
from benchmarks.workloads import CALLS, PROGRAMS

ROWS = {"simple_model_1k": CALLS["simple_model_1k"], **PROGRAMS}
TARGET_SECONDS = 1
LOOP_SECONDS = 2.5  # after the first call
WINDOW, MARGIN = 9, 1.15  # full speed is a median of so many passes, this near the final one


def seconds_to_full_speed(row: str, name: str) -> float:
    library, workload, rng = LIBRARIES[name]("cuda"), ROWS[row], np.random.default_rng(0)
    first, *others = [
        library.upload(rng.uniform(x.low, x.high, x.shape).astype(x.dtype)) for x in workload.inputs
    ]
    function, ends = library.bind(workload.program), [time.perf_counter()]
    while len(ends) < 2 or ends[-1] - ends[1] < LOOP_SECONDS:
        result = first
        for _ in range(workload.chain):
            result = function(result, *others)
        library.finish(result)
        ends.append(time.perf_counter())
    passes = np.diff(ends).tolist()
    final = statistics.median(passes[-len(passes) // 10 :])
    reached = next(
        i for i in range(len(passes)) if statistics.median(passes[i : i + WINDOW]) <= MARGIN * final
    )
    return ends[reached + WINDOW // 2] - ends[0]


def in_new_process(row: str, name: str) -> float:
    with tempfile.TemporaryDirectory(prefix="tinycuda-benchmarks-") as folder:
        command = [sys.executable, "-m", __spec__.name, "--child", row, name]
        return float(subprocess.check_output(command, env=os.environ | environment(Path(folder))))


def main() -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=[*ROWS])
    parser.add_argument("--peers", nargs="*", choices=["compile", "jax"], default=["compile"])
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        return print(seconds_to_full_speed(*arguments.child))
    titles = [LIBRARIES[name].title for name in arguments.peers]
    print("|to full speed (s)|tinycuda", *titles, "\n|-|-" + "|-" * len(titles), sep="|", end="|\n")
    for row in arguments.rows:
        ours = at_most(in_new_process(row, "tinycuda"), "", TARGET_SECONDS)
        theirs = [f"{in_new_process(row, name):.2f}" for name in arguments.peers]
        print("", row, ours, *theirs, "", sep="|", flush=True)


if __name__ == "__main__":
    main()
