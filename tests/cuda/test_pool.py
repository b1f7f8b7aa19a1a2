"""The memory pool, which serves both devices. A limit stands in for a full card."""

import gc
import random
import re

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.processes import run_script
from tinycuda import _core

MIB = 2**20


class Pool:
    """A device's pool, with its figures counted from when the test began."""

    def __init__(self, device):
        self.device = device
        gc.collect()
        _core._synchronize(device)
        _core._empty_cache(device)
        self.start = _core._memory_stats(device)

    def grown(self, *names):
        _core._synchronize(self.device)
        now = _core._memory_stats(self.device)
        return sum(now[name] - self.start[name] for name in names)

    @property
    def live(self):
        return self.grown("live_bytes")

    @property
    def held(self):
        return self.grown("live_bytes", "cached_bytes")

    def allow(self, nbytes):
        held = self.start["live_bytes"] + self.start["cached_bytes"]
        _core._set_memory_limit(self.device, held + nbytes)

    def take(self, nbytes, value=1):
        x = tc.full(nbytes, value, dtype=tc.uint8, device=self.device)
        _core._synchronize(self.device)
        return x


@pytest.fixture
def pool(device):
    yield Pool(device)
    _core._set_memory_limit(device, None)
    _core._empty_cache(device)


def check_filled(x, value):
    check(tc.all(x == value), np.True_, f"{x.size} bytes of {value}")


def test_figures_follow_a_block_through_its_life(pool):
    x = pool.take(24 * MIB)
    assert pool.live == 24 * MIB
    view = x[:10]
    del x
    assert pool.live == 24 * MIB
    del view
    assert pool.live == 0
    assert pool.held >= 24 * MIB
    _core._empty_cache(pool.device)
    assert pool.held == 0
    stats = _core._memory_stats(pool.device)
    assert stats["peak_bytes"] >= stats["live_bytes"] + 24 * MIB
    assert 0 < stats["free_bytes"] <= stats["total_bytes"]


def test_a_steady_loop_stops_asking_for_memory(pool):
    def step():
        for nbytes in (100, 70_000, 3 * MIB):
            x = pool.take(nbytes)
            check_filled(x + x, 2)

    for _ in range(5):
        step()
    held = pool.held
    for _ in range(20):
        step()
    assert pool.held == held


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (0, 2, 1, 3), (1, 3, 0, 2)], ids=str)
def test_blocks_split_and_merge_again(pool, order):
    pool.take(48 * MIB)
    held = pool.held
    parts = {index: pool.take(12 * MIB, index) for index in range(4)}
    assert pool.held == held
    for index in order:
        check_filled(parts.pop(index), index)
    _core._synchronize(pool.device)
    held = pool.held
    whole = pool.take(48 * MIB)
    assert pool.held == held
    check_filled(whole, 1)


def test_emptying_the_cache_spares_what_is_live(pool):
    pool.take(48 * MIB)
    first, second = pool.take(12 * MIB, 1), pool.take(12 * MIB, 2)
    del first
    _core._empty_cache(pool.device)
    other = pool.take(30 * MIB, 3)
    check_filled(second, 2)
    check_filled(other, 3)


def test_live_blocks_never_overlap(pool):
    rng = random.Random(0)
    blocks = []
    for step in range(250):
        blocks.append((pool.take(int(2 ** rng.uniform(0, 22)), step), step))
        while len(blocks) > rng.randint(10, 40):
            check_filled(*blocks.pop(rng.randrange(len(blocks))))
    while blocks:
        check_filled(*blocks.pop())
    assert pool.live == 0


def test_the_cache_is_given_up_before_memory_runs_out(pool):
    pool.allow(100 * MIB)
    parts = [pool.take(24 * MIB) for _ in range(3)]
    del parts
    whole = pool.take(80 * MIB)
    assert pool.held <= 100 * MIB
    check(whole[-1], np.uint8(1))


def test_running_out_gives_the_figures_and_the_program_goes_on(pool):
    pool.allow(100 * MIB)
    kept, spare = pool.take(30 * MIB, 7), pool.take(40 * MIB)
    with pytest.raises(tc.OutOfMemoryError) as raised:
        pool.take(50 * MIB)
    for figure in (r"50(\.0+)? MiB", "live", "cached", "free"):
        assert re.search(figure, str(raised.value))
    del spare, raised
    check(pool.take(50 * MIB, 5)[-1], np.uint8(5))
    check(kept[-1], np.uint8(7))


OPERATIONS = {
    "map": lambda x: x + 1,
    "cast": lambda x: tc.astype(x, tc.float64),
    "reshape": lambda x: tc.reshape(x.T, (-1,)),
    "concat": lambda x: tc.concat([x, x]),
    "softmax": lambda x: tc.softmax(x, axis=0),
    "matmul": lambda x: x[:, :1] @ x[:1],
    "upload": lambda x: tc.tensor(np.ones(x.shape, x.dtype), device=x.device),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operators_that_run_out_leak_nothing_and_can_be_retried(pool, name):
    x = tc.ones((2048, 2048), dtype=tc.float32, device=pool.device)
    expected = OPERATIONS[name](x).numpy()
    _core._empty_cache(pool.device)
    live = pool.live
    pool.allow(pool.held)
    hoard = []
    with pytest.raises(tc.OutOfMemoryError):
        for _ in range(8):
            hoard.append(OPERATIONS[name](x))
            _core._synchronize(pool.device)
    hoard.clear()
    _core._set_memory_limit(pool.device, None)
    assert pool.live == live
    check(OPERATIONS[name](x), expected)


def test_the_public_functions_reach_the_same_pool(gpu):
    pool = Pool(gpu)
    x = pool.take(24 * MIB)
    tc.cuda.synchronize()
    assert tc.cuda.memory_stats()["live_bytes"] == pool.start["live_bytes"] + 24 * MIB
    del x
    tc.cuda.empty_cache()
    assert pool.held == 0
    tc.cuda.set_memory_limit(MIB)
    try:
        with pytest.raises(tc.OutOfMemoryError):
            pool.take(200 * MIB)
    finally:
        tc.cuda.set_memory_limit(None)


def test_a_bypassed_pool_gives_exact_sizes_and_caches_nothing(device):
    run_script(f"""
        tc._core._bypass_pools()
        x = tc.asarray(np.ones(1001, np.float32)).to("{device}").copy()
        assert (x + 1).sum().item() == 2002
        figures = tc._core._memory_stats(x.device)
        assert (figures["live_bytes"], figures["cached_bytes"]) == (4004, 0), figures
    """)
