"""Copies between host and device. On the CPU the same calls are plain copies."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import for_dtypes
from support.inputs import LAYOUTS, embed, place, sample
from support.reductions import expect_matmul

MIB = 2**20


def noise(nbytes, seed=0):
    return np.random.default_rng(seed).bit_generator.random_raw(nbytes // 8 + 1).view("u1")[:nbytes]


def check_round_trip(values, device):
    x = tc.tensor(values, device=device)
    # Computing in between shows faults of the two directions that would cancel.
    check(~x[::-1], ~values[::-1], f"{values.nbytes} bytes")


@pytest.mark.parametrize("mebibytes", [1, 2, 4, 8, 16, 32])
def test_sizes_around_a_staging_chunk(device, mebibytes):
    values = noise(mebibytes * MIB + 4099)
    for excess in (-1, 0, 1, 4099):
        check_round_trip(values[: mebibytes * MIB + excess], device)


def test_small_sizes(device):
    for nbytes in (0, 1, 3, 255, 4096, 65_535, 65_536, 65_537, 300_001):
        check_round_trip(noise(nbytes), device)


def test_more_than_all_staging_chunks_hold(device):
    check_round_trip(noise(150 * MIB + 12_345), device)


def test_odd_addresses_on_both_sides(device):
    values = noise(9 * MIB)[3:]
    check(tc.tensor(values, device=device)[5:-1], values[5:-1])


def test_large_strided_arrays(device):
    values = noise(12 * MIB).view(np.int32).reshape(1536, 2048)
    for source in (values.T, values[::-1], values[:, 1::2]):
        x = tc.tensor(source, device=device)
        check(x, source, str(source.strides))
        check(x.T[::-1], source.T[::-1], f"view of {source.strides}")


def test_the_source_may_change_as_soon_as_the_call_returns(device):
    for nbytes in (100, 60_000, 3 * MIB, 20 * MIB):
        source = np.empty(nbytes, np.uint8)
        tensors = []
        for value in range(4):
            source.fill(value)
            tensors.append(tc.tensor(source, device=device))
        source.fill(255)
        for value, x in enumerate(tensors):
            check(x, np.full(nbytes, value, np.uint8), f"copy {value} of {nbytes} bytes")


def test_transfers_wait_for_earlier_work_on_the_same_memory(device):
    values = noise(20 * MIB).view(np.int32)
    x = place(values, device)
    for _ in range(20):
        x += 1
    result = ~x
    del x
    reusing_the_block = place(values, device)
    check(result, ~(values + 20))
    check(reusing_the_block, values)


@for_dtypes()
def test_moves_in_every_layout(device, dtype):
    for shape in [(), (0, 2), (3, 5, 7)]:
        values = sample(shape, dtype)
        for layout in LAYOUTS:
            buffer, view = embed(values, layout)
            there = view(tc.asarray(buffer)).to(device)
            check(there, values, f"{shape} {layout} there", device=device)
            check(
                place(values, device, layout).cpu(), values, f"{shape} {layout} back", device="cpu"
            )


def test_moving_to_the_same_device_does_nothing(device):
    x = tc.ones(3, device=device)
    assert x.to(device) is x
    assert x.to(x.device) is x
    assert (x.cuda() if x.is_cuda else x.cpu()) is x


def test_a_moved_tensor_is_a_copy(gpu):
    here = tc.zeros(3)
    there = here.cuda()
    back = there.cpu()
    here += 1
    there += 2
    check(here, np.full(3, 1.0), device="cpu")
    check(there, np.full(3, 2.0), device=gpu)
    check(back, np.zeros(3), device="cpu")


def test_transferred_bytes_are_counted(device):
    before = tc.stats()
    tc.tensor(np.ones(1000, np.float32), device=device).numpy()
    after = tc.stats()
    for name in ("bytes_to_device", "bytes_to_host"):
        assert after[name] - before[name] == (4000 if device == "cuda" else 0)
    assert (after["syncs"] > before["syncs"]) or device == "cpu"


def in_threads(work, count=4):
    barrier = threading.Barrier(count, timeout=60)

    def start_together(thread):
        barrier.wait()
        work(thread)

    with ThreadPoolExecutor(count) as pool:
        list(pool.map(start_together, range(count)))


def test_threads_transfer_at_once(device):
    def work(thread):
        for step, nbytes in enumerate([10 * MIB + 1, 777, 3 * MIB, 100_000, 8] * 2):
            check_round_trip(noise(nbytes, seed=100 * thread + step), device)

    in_threads(work)


def test_threads_compute_at_once(device):
    shared = sample((64, 1024), np.int32) % 5
    x = place(shared, device)

    def work(thread):
        for step in range(15):
            y, values = x + (thread + step), shared + (thread + step)
            check(tc.sum(y), values.sum(), "sum")
            check(tc.max(y, axis=0), values.max(axis=0), "max")
            floats, model = tc.astype(y[:, :32], tc.float32), values[:, :32].astype(np.float32)
            check(floats.T @ floats, expect_matmul(model.T, model), "matmul")

    in_threads(work)


@pytest.mark.parametrize("size", [1, 2, 8, 128, 129])
def test_small_reads_of_every_byte_value(gpu, size):
    """The host sees a read arrive by its bytes changing, so no value may look like none."""
    values = np.repeat(np.arange(256, dtype=np.uint8), size).reshape(256, size)
    values[::2, -1] = 7
    for table in (values, np.roll(values, size)[::-1].copy() ^ 1):
        x = tc.array(table, device=gpu)
        assert [(row + 0).tolist() for row in x] == table.tolist()
