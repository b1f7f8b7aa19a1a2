"""Memory runs out at every allocation in turn, in a program of each family."""

import gc
import itertools

import numpy as np
import pytest

import tinycuda as tc
from support.families import MATRIX, PROGRAMS, read
from tinycuda import _core

FOREVER = 2**62


def in_use(device):
    tc.fusion.flush()
    _core._synchronize(device)
    return tc.stats()["live_storages"], _core._memory_stats(device)["live_bytes"]


def attempt(program, x, after, count):
    """The values, unless the program raised; and whether an allocation was refused."""
    results = None
    _core._plan_refusals(after, count)
    try:
        results = program(x)
        read(results)
    except tc.OutOfMemoryError as error:
        assert "out of memory" in str(error)
    finally:
        was_refused = _core._plan_refusals(0, 0) < count
    # If only the reading failed, the pending work has been kept.
    return None if results is None else read(results), was_refused


# After one refusal, a fused group goes on unfused.
@pytest.mark.parametrize(
    ("mode", "count"), [("off", FOREVER), ("blocking", FOREVER), ("blocking", 1)], ids=str
)
@pytest.mark.parametrize("name", PROGRAMS)
def test_every_allocation_may_fail(device, name, mode, count):
    program, x = PROGRAMS[name], tc.tensor(MATRIX, device=device)
    with tc.fusion.mode("off"):
        expected = read(program(x))
    with tc.fusion.mode(mode):
        before = in_use(device)
        for after in itertools.count():
            values, was_refused = attempt(program, x, after, count)
            where = f"with allocation {after} refused"
            assert values in (None, expected), f"wrong values {where}"
            if in_use(device) > before:
                gc.collect()
            assert np.all(np.less_equal(in_use(device), before)), f"a leak {where}"
            assert np.array_equal(x.numpy(), MATRIX), f"the input changed {where}"
            if not was_refused:
                break
            assert read(program(x)) == expected, f"wrong values in the call after that {where}"
    assert after > 0 and values is not None


def fill(gpu):
    hoard, nbytes = [], 2**32
    while nbytes >= 256:
        try:
            part = tc.full(nbytes, 7, tc.uint8, device=gpu)
            tc.fusion.flush()
            hoard.append(part)
        except tc.OutOfMemoryError:
            part, nbytes = None, nbytes // 4
    return hoard


@pytest.fixture
def whole_gpu(gpu, request):
    if not request.config.getoption("--whole-gpu"):
        pytest.skip("needs --whole-gpu")
    with tc.fusion.mode("blocking"):
        yield gpu


def test_a_full_card_recovers(whole_gpu):
    gpu = whole_gpu
    x = tc.tensor(MATRIX, device=gpu)
    expected = {name: read(program(x)) for name, program in PROGRAMS.items()}
    gc.collect()
    before = in_use(gpu)
    hoard = fill(gpu)
    memory = tc.cuda.memory_stats()
    assert memory["free_bytes"] < memory["total_bytes"] / 100, memory
    for program in PROGRAMS.values():
        with pytest.raises(tc.OutOfMemoryError):
            read(program(x))
    del hoard[0]
    tc.cuda.empty_cache()
    assert {int(part[-1:].numpy()[0]) for part in hoard} == {7}

    hoard.clear()
    assert [name for name in PROGRAMS if read(PROGRAMS[name](x)) != expected[name]] == []
    gc.collect()
    assert np.all(np.less_equal(in_use(gpu), before))
    tc.cuda.empty_cache()
    assert tc.cuda.memory_stats()["free_bytes"] > memory["total_bytes"] / 2
