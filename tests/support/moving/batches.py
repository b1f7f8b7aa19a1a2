"""Compares generated programs with NumPy, in a process whose arrays move all the time.

    cd tests; TINYCUDA_DEVICE=cpu python -m support.moving.batches SETTING FIRST_SEED COUNT

It stops at a program that differs and prints it, shortened. Otherwise it prints counts, as JSON.
"""

import gc
import json
import os
import sys
import time
import warnings
import zlib
from collections import Counter
from typing import NamedTuple

import numpy as np

import tinycuda as tc
import tinycuda.numpy
from support.moving.programs import generate
from support.moving.runs import Run
from tinycuda import _core
from tinycuda._numpy import engine

EAGER = {"smallest": 1, "smallest_foreign": 1, "opening": (0,) * 8}
FORCED = EAGER | {"is_forced": True}
# Operators gain on the device, and the other calls lose.
CHEAP = EAGER | {"launch": 10, "wait": 300, "move": 100, "upload_byte": 0.1, "download_byte": 0.1}


class Setting(NamedTuple):
    rates: dict
    side: int = 3
    length: int = 60
    memory_limit: int | None = None
    refuses: bool = False  # one allocation of each line, as if another program had the memory


SETTINGS = {
    "forced": Setting(FORCED),
    "by_cost": Setting(CHEAP),
    "mixed": Setting(CHEAP | {"smallest": 40, "smallest_foreign": 60}),
    "budget": Setting(FORCED | {"budget": 3000}),
    "memory_limit": Setting(FORCED, side=80, length=40, memory_limit=4 << 20),
    "refusals": Setting(FORCED, refuses=True),
}

counts = Counter()


def observe(event, function, reason, seconds, nbytes):
    counts[event] += 1
    if event != "host":
        time.sleep(0)  # as a wait for a GPU does, it lets other threads run


def outcomes_of(lines, module, refuses=False):
    run = Run(module)
    for line in lines:
        _core._plan_refusals(zlib.crc32(line.encode()) % 4, refuses)
        run.step(line)
        counts["refusal"] += refuses - _core._plan_refusals(0, 0)
    run.close()
    return run.outcomes


def explain(lines, expected, actual, refuses):
    last = next(i for i in range(len(lines)) if expected[i] != actual[i])
    got, wanted = next(x for x in zip(actual[last], expected[last], strict=False) if x[0] != x[1])
    lines = lines[: last + 1]
    for i in reversed(range(last)):
        shorter = lines[:i] + lines[i + 1 :]
        if outcomes_of(shorter, tinycuda.numpy, refuses) != outcomes_of(shorter, np):
            lines = shorter
    return "\n".join([*lines, f"In full, it gave {got}", f"and NumPy gave {wanted}"])


def main(name, first, count):
    setting = SETTINGS[name]
    warnings.simplefilter("ignore")
    sys.setswitchinterval(1e-5)
    engine.configure(**setting.rates)
    device = os.environ["TINYCUDA_DEVICE"]
    tc.ones(2, device=device).tolist()  # so that it starts with all the memory it asks for
    _core._set_memory_limit(device, setting.memory_limit)
    for seed in range(first, first + count):
        # Some shortcuts are taken only while nobody observes.
        engine.set_hooks(observer=observe if seed % 2 == 0 else None)
        lines, expected = generate(seed, setting.side, setting.length)
        actual = outcomes_of(lines, tinycuda.numpy, setting.refuses)
        if actual != expected:
            print(explain(lines, expected, actual, setting.refuses))
            sys.exit(f"To replay: python -m support.moving.batches {name} {seed} 1")
    gc.collect()
    tc.fusion.flush()
    _core._synchronize(device)
    print(json.dumps({**counts, "live_storages": tc.stats()["live_storages"]}))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
