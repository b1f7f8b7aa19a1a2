"""Times reading one number from a GPU, as a loop's test of convergence does."""

import importlib.util
import statistics
import time
from collections.abc import Callable

import numpy as np

from benchmarks.libraries import LIBRARIES
from benchmarks.targets import at_most

TARGET_US = 10
CALLS, SAMPLES = 1000, 9


def microseconds(call: Callable[[], object]) -> float:
    def sample() -> float:
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        return (time.perf_counter() - start) / CALLS * 1e6

    return statistics.median(sample() for _ in range(SAMPLES))


def main() -> None:
    print("|library|x.item() (us)|(x + 1).item() (us)|\n|-|-|-|")
    for name in ("tinycuda", "torch", "cupy"):
        if not importlib.util.find_spec(LIBRARIES[name].module):
            continue
        library = LIBRARIES[name]("cuda")
        x = library.upload(np.ones(1, np.float32))
        alone, after_a_kernel = microseconds(x.item), microseconds(lambda x=x: (x + 1).item())
        first = at_most(alone, "", TARGET_US) if name == "tinycuda" else f"{alone:.2f}"
        print(f"|{library.title}|{first}|{after_a_kernel:.2f}|", flush=True)


if __name__ == "__main__":
    main()
