"""Generated programs give the same bytes fused and unfused, and scripts give NumPy's values.

A Program mixes all dtypes and elementwise operators. A Script mixes all kinds of node, and
support/program_scripts.py says how to replay one.
"""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinycuda as tc
from support.processes import run_script
from support.program_scripts import LONG_EVERY, MANY_STEPS, Script, faults, modes
from support.program_steps import STEPS
from support.programs import Program, counting, sources_in
from tinycuda import _core

BATCHES = 40


def check_programs(seeds, device, run=map):
    def outcome(seed):
        return Program(seed, device).run()

    with tc.fusion.mode("off"), counting() as unfused:
        expected = list(map(outcome, seeds))
    with tc.fusion.mode("blocking"), counting() as fused:
        found = list(run(outcome, seeds))
    assert [seed for seed, a, b in zip(seeds, found, expected, strict=True) if a != b] == []
    assert unfused["fused_launches"] == 0
    assert fused["fused_launches"] >= len(seeds) / 2
    assert fused["launches"] < unfused["launches"]


def check_scripts(seeds, device, run=map, like=None):
    scripts = [Script(seed, device) for seed in seeds]
    outcomes, growth = {}, {}
    for mode in modes(like or device):
        with tc.fusion.mode(mode), counting() as growth[mode]:
            outcomes[mode] = list(run(Script.outcome, scripts))
    failures = [
        f"seed {script.seed} {script.steps}, {mode}: {found[0]}"
        for mode in outcomes
        for script, outcome, unfused in zip(scripts, outcomes[mode], outcomes["off"], strict=True)
        if (found := faults(outcome, unfused))
    ]
    assert not failures, "\n".join([*failures, "Replay: python -m support.program_scripts SEED"])
    assert growth["off"]["fused_launches"] == 0
    assert growth["blocking"]["fused_launches"] >= len(seeds) / 2


@pytest.mark.parametrize("batch", range(BATCHES))
def test_programs(device, batch):
    check_programs(range(batch, 1600 if device == "cpu" else 120, BATCHES), device)


@pytest.mark.parametrize("batch", range(2 * BATCHES))
def test_scripts(device, batch, request):
    count = 2400 if device == "cpu" else request.config.getoption("--programs")
    check_scripts(range(batch, max(count, 8 * BATCHES), 2 * BATCHES), device)


@pytest.mark.parametrize("batch", range(20))
def test_scripts_of_many_steps(device, batch):
    count = 800 if device == "cpu" else 40
    check_scripts(range(MANY_STEPS + batch, MANY_STEPS + count, 20), device)


@pytest.mark.parametrize("batch", range(4))
def test_programs_in_shuffled_tiles_and_with_late_kernels(batch):
    _core._scramble(True)
    try:
        check_programs(range(10_000 + batch, 10_300, 4), "cpu")
        check_scripts(range(200 + batch, 1400, 4), "cpu", like="cuda")
    finally:
        _core._scramble(False)


def test_programs_of_threads_that_share_the_queue(device):
    seeds = range(20_000, 20_200 if device == "cpu" else 20_012)
    with ThreadPoolExecutor(4) as pool:
        check_programs(seeds, device, pool.map)
        check_scripts(seeds, device, pool.map)


def test_the_fewest_scripts_that_a_device_runs_have_every_step():
    """No error is suppressed in a script, so a step that is drawn also runs."""
    scripts = [Script(seed, "cpu") for seed in range(8 * BATCHES)]
    assert {name for script in scripts for name in script.steps} == set(STEPS)
    for between_steps in ("with side[", "seen.append(", "flush()"):
        assert any(between_steps in script.source for script in scripts)


def test_some_scripts_overfill_the_queue():
    script = Script(LONG_EVERY, "cpu")
    with counting() as growth:
        script.run()
    assert growth["operators"] > 600


def test_one_wrong_element_is_a_fault():
    script = Script(1, "cpu")
    right = script.outcome()
    name = next(name for name in script.names if script.expected[name].size)
    script.code = f"{script.source}\n{name}[(0,) * {name}.ndim] += 1"
    assert {f"{name} is not NumPy's", f"{name} has other bits"} <= {
        *faults(script.outcome(), right)
    }


def test_rough_runs_have_values_that_round():
    results = [x for seed in range(1, 20) for x in Script(seed, "cpu").run(rough=True).values()]
    floats = [x for x in results if x.dtype.kind == "f"]
    assert sum(bool(np.any(x % 0.125)) for x in floats) > len(floats) / 2


@pytest.mark.nvrtc
@pytest.mark.parametrize("batch", range(10))
def test_the_source_of_programs_compiles(batch):
    runs = [Program(seed, "cpu").run for seed in range(batch, 20, 10)]
    runs += [Script(seed, "cpu").run for seed in range(1 + batch, 41, 10)]
    sources = {source for run in runs for source in sources_in(tc.fusion.explain(run))}
    assert sources
    for source in sources:
        assert _core._build_cubin(source, 75 if batch == 0 else 90).startswith(b"\x7fELF")


@pytest.mark.nvrtc
@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_a_deep_program_that_uses_each_value_twice_compiles(dtype):
    """It has 2**40 paths. A new process, since nothing interrupts a compiler that walks them."""

    def iterate(x):
        for _ in range(40):
            x = tc.where(x > 3, x * x, x + x)
        return x

    source = max(sources_in(tc.fusion.explain(iterate, tc.ones(5000, dtype))), key=len)
    assert run_script(f"print(tc._core._build_cubin({source!r}, 90)[1:4])") == "b'ELF'\n"


def loads_of(function, *args):
    """The types of a kernel's loads from global memory, such as "v4.u32"."""
    (source,) = sources_in(tc.fusion.explain(function, *args))
    return re.findall(r"ld\.global\.(\S+)", tc.cuda.compile(source, arch=90).ptx)


@pytest.mark.nvrtc
def test_rows_are_gathered_in_whole_vectors():
    table, rows = tc.zeros((50, 64), "float32"), tc.zeros(300, "int64")
    tc.fusion.flush()
    assert {kind[:2] for kind in loads_of(lambda: table[rows] * 2) if "64" not in kind} == {"v4"}


@pytest.mark.nvrtc
def test_a_reduction_loads_each_element_of_shifted_slices_once():
    x = tc.zeros(12, "float32")
    tc.fusion.flush()
    loads = loads_of(lambda: sum(x[k : k + 8] for k in range(5)).max())
    assert loads
    assert all(kind.startswith("v4") for kind in loads)
