"""Runs a NumPy script under `python` and under `python -m tinycuda run`, and compares the two.

python examples/both_ways.py examples/waves.py --size 512
"""

import subprocess
import sys
import time


def run(*arguments: str) -> tuple[str, float]:
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, *arguments], text=True)
    return output, time.perf_counter() - start


if len(sys.argv) < 2:
    sys.exit(__doc__)
wanted, plain = run(*sys.argv[1:])
found, ours = run("-m", "tinycuda", "run", *sys.argv[1:])
print(found, end="")
if found != wanted:
    sys.exit(f"Plain Python printed something else:\n{wanted}")
print(f"Both print the same. python: {plain:.2f} s; python -m tinycuda run: {ours:.2f} s")
