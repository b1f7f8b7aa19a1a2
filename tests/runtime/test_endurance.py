"""What a long life asks of a process: no leaks, many threads, and a clean end."""

import contextlib
import ctypes
import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinycuda as tc
from support.processes import run_python
from tinycuda import _core
from tinycuda._gradients import levels, places

ROUNDS = 10


class Mallinfo(ctypes.Structure):
    _fields_ = [("figures", ctypes.c_size_t * 10)]


def malloc_bytes():
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Mallinfo
    figures = mallinfo().figures
    return figures[4] + figures[7]  # in mappings of their own, and in the heaps


def new_stream(device):
    return tc.cuda.Stream() if device == "cuda" else contextlib.nullcontext()


def loss(x, weight):
    hidden = tc.nn.linear(x, weight, weight[0])[[0, -1]]
    return tc.softmax(tc.concat([tc.sort(hidden), hidden.cumsum(0)])).std()


def compute(x, weight, array):
    y = tc.tanh(x @ weight + tc.asarray(array, device=x.device)) * 2
    y[[0, 0]] = 1
    y[y > 0].astype(tc.float8_e4m3fn).astype(tc.float32).sum().item()
    np.from_dlpack(tc.from_dlpack(y).cpu())
    x.__dlpack__()
    tc.grad(loss)(x, weight).numpy()
    with tc.profile():
        tc.argsort(y, axis=0).max().item()


def make_mistakes(x, weight, array):
    mistakes = [
        (ValueError, lambda: x + weight[:, :3]),
        (ValueError, lambda: tc.nn.linear(x, weight, weight)),
        (ValueError, lambda: tc.concat([x, array])),
        (TypeError, lambda: x.astype(tc.float8_e5m2) @ weight),
        (TypeError, lambda: tc.sum(x, axis=array)),
        (IndexError, lambda: x[tc.asarray([len(x)], device=x.device)].numpy()),
        (MemoryError, lambda: tc.broadcast_to(x, (2**40, *x.shape)) + 1),
        (RuntimeError, lambda: tc.grad(lambda y: (y * 2).numpy())(x)),
        (ZeroDivisionError, lambda: tc.graph(lambda y: (y + 1, 1 / 0))(x)),
    ]
    for error, mistake in mistakes:
        with pytest.raises(error):
            mistake()


def use_the_gpus_runtime(x):
    with tc.cuda.Stream() as stream:
        pinned = (x + 1).cpu(non_blocking=True)
        stream.record_event().synchronize()
    negate, spoiled = tc.graph(lambda y: -y), tc.graph(lambda y: (-y).numpy().size)
    with contextlib.suppress(RuntimeError):
        for _ in range(5):
            negate(x), spoiled(x)
    negate(pinned.cuda())


def test_operators_of_changing_sizes_leak_nothing(device, request):
    weight, array = tc.ones((8, 8), tc.float32, device=device), np.ones(8, np.float32)
    watched = [weight, array, weight.dtype, tc.Tensor, tc.Device, loss]
    rng, per_round = np.random.default_rng(0), request.config.getoption("--operators") // ROUNDS

    def run_round():
        steps, end = 0, tc.stats()["operators"] + per_round
        while tc.stats()["operators"] < end:
            x = tc.ones((int(2 ** rng.uniform(1, 10)), 8), tc.float32, device=device)
            compute(x, weight, array)
            make_mistakes(x, weight, array)
            if x.is_cuda:
                use_the_gpus_runtime(x)
            steps += 1
        return steps

    def measure():
        tc.fusion.wait()
        gc.collect()
        sys._clear_type_cache()
        # These have bounds, but a run of this length does not reach them.
        places.layout.cache_clear(), places._from_bytes.cache_clear(), levels.places.clear()
        _core._synchronize(device)
        pool = _core._memory_stats(device)
        exact = [pool["live_bytes"], tc.stats()["live_storages"], *map(sys.getrefcount, watched)]
        reserved = pool["live_bytes"] + pool["cached_bytes"]
        return exact, [sys.getallocatedblocks(), malloc_bytes(), reserved]

    rounds = [(run_round(), *measure()) for _ in range(ROUNDS)]
    steps, exact, rough = map(np.array, zip(*rounds, strict=True))
    assert (exact == exact[0]).all(), exact
    # A cache grows in some rounds, and a leak in all, by at least a block or 32 bytes a step.
    objects, nbytes, reserved = np.median(np.diff(rough, axis=0), axis=0) / steps.mean()
    assert objects < 0.5 and nbytes < 16 and reserved <= 0, (steps, rough)


def test_eight_threads_share_what_they_write(device):
    steps, streams = 40, [new_stream(device) for _ in range(3)]
    count = tc.zeros(1 << 16, tc.int32, device=device)
    rows = tc.zeros((8, 1 << 14), device=device)
    ramp = tc.arange(1 << 14, dtype=tc.float64, device=device)
    capsules = [ramp.__dlpack__()]

    def work(n):
        for step in range(steps):
            with streams[(n + step) % 3]:
                tc.add(count, 1, out=count)
                rows[n] += tc.grad(lambda x: (tc.sort(x) * n).sum())(ramp)
                assert tc.cumsum(ramp[::-1] * 0 + n)[[-1]].item() == n * len(ramp)
                capsules.append((ramp + n).__dlpack__())
                del capsules[0]  # often another thread's
            if step % 8 == n:
                _core._empty_cache(device)

    with tc.profile(), ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert set(count.tolist()) == {8 * steps}
    assert [set(row) for row in rows.tolist()] == [{n * steps} for n in range(8)]


AT_EXIT = """
import sys, threading
import numpy as np
import tinycuda as tc

x = tc.ones(1 << 20, device=sys.argv[1])
cycle = [x * 2 + 1, x.__dlpack__(), np.from_dlpack(x.cpu()), tc.from_dlpack(np.ones(9))]
cycle += [cycle, tc.from_dlpack(x + 1), tc.graph(lambda y: -y)]
for _ in range(5):
    cycle[-1](x)
tc.profile().__enter__()

def forever(work, started):
    while True:
        work()
        started.set()

for work in [
    lambda: tc.tanh(x).sum().item(),
    lambda: tc.sort(x[:99_999]).numpy(),
    lambda: tc.from_dlpack(np.ones(99_999)).to(x.device) + 1,
    lambda: tc.grad(lambda y: (y * y).sum())(x).numpy(),
]:
    threading.Thread(target=forever, args=(work, started := threading.Event()), daemon=True).start()
    assert started.wait(60)

if x.is_cuda:
    stream = tc.cuda.Stream().__enter__()
    for _ in range(20):
        y = tc.sort(x)
    cycle += [stream, y.cpu(non_blocking=True), stream.record_event()]
pending = x * 3 - 1
"""


def test_exit_amid_threads_with_everything_alive(device):
    merge_errors = "import os; os.dup2(1, 2)"
    assert run_python("-c", merge_errors + AT_EXIT, device) == ""
